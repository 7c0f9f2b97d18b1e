"""The step that turns a part's anomalies into normalized wavelet coefficients."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from studyspec.audit.storage.artifacts import Artifact
from studyspec.plan.settings import WaveletSettings
from studyspec.plan.summaries import StoreSummary
from studyspec.runtime.job import Job
from studyspec.runtime.representations.quantiles import channel_quantiles, map_quantiles, pooled_quantiles
from studyspec.runtime.representations.wavelets import Wavelets
from studyspec.runtime.stores.arrays import Array, read_array, read_member, write_member
from studyspec.runtime.stores.series import check_holdout


@dataclass(frozen=True)
class Normalization:
    """Each channel's, from one member's train months."""

    mean: Array
    scale: Array
    quantiles: Array | None = None

    @classmethod
    def read(cls, wavelets: Artifact, member: str) -> "Normalization":
        return cls(**read_member(wavelets, member, cls))

    @classmethod
    def fit(cls, raw: Array, channel: Array, match: Array | None) -> "Normalization":
        samples = (raw[:, channel == number].astype(np.float64) for number in np.unique(channel))
        mean, deviation = np.array([(sample.mean(), sample.std()) for sample in samples], np.float32).T
        plain = cls(mean, np.where(deviation > 0, deviation, np.float32(1)))
        if match is None:
            return plain
        return replace(plain, quantiles=np.stack([channel_quantiles(plain(raw, channel), channel), match]))

    def __call__(self, raw: Array, channel: Array) -> Array:
        values: Array = (raw - self.mean[channel]) / self.scale[channel]
        return values if self.quantiles is None else map_quantiles(values, channel, *self.quantiles)


def build_wavelets(job: Job[WaveletSettings]) -> StoreSummary:
    (part,), train, wavelets = job.inputs["part"], job.inputs.get("train"), Wavelets(*job.settings.grid.grid)
    summary, channel = part.summary(StoreSummary), wavelets.channel.numpy()
    match = _quantiles_to_match(job, channel) if job.inputs.get("match") else None
    kept = ~np.isin(list(summary.months), [month for left_out in summary.without for month in left_out])
    for position, member in enumerate(summary.members):
        raw = wavelets.analyze(torch.from_numpy(read_array(part, member, "anomalies"))).numpy()
        normalize = (
            Normalization.read(train[0], member) if train else Normalization.fit(raw[kept], channel, match)
        )
        fitted = {name: array for name, array in vars(normalize).items() if array is not None}
        write_member(job.out, position, fitted | {"coefficients": normalize(raw, channel)})
        job.progress(position + 1, len(summary.members))
    return summary


def coefficients_like(train: Artifact, member: str, anomalies: Array) -> Array:
    """Of further months, normalized as the train months were."""
    wavelets = Wavelets(*train.settings(WaveletSettings).grid.grid)
    return Normalization.read(train, member)(
        wavelets.analyze(torch.from_numpy(anomalies)).numpy(), wavelets.channel.numpy()
    )


def _quantiles_to_match(job: Job[WaveletSettings], channel: Array) -> Array:
    (other,), holdout = job.inputs["match"], job.settings.match_holdout
    members = other.summary(StoreSummary).members
    check_holdout(holdout, members)
    return pooled_quantiles(
        (read_array(other, m, "coefficients") for m in members if m not in holdout), channel
    )
