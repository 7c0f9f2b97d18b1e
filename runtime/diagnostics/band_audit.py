"""Does the loss go where the index's variance is? Each wavelet band's share of both."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from studyspec.errors import InputError
from studyspec.language.schema.models import EarthformerSpec
from studyspec.language.schema.runs import BANDS, Protocol
from studyspec.plan.settings import BandAuditSettings, ModelSettings
from studyspec.plan.summaries import DiagnosticSummary
from studyspec.runtime.diagnostics.table import rows
from studyspec.runtime.evaluation.network import DeviceWindows
from studyspec.runtime.evaluation.windows import Windows
from studyspec.runtime.job import Job
from studyspec.runtime.models.determinism import deterministic
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.base import Representation
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import nino34_region
from studyspec.runtime.stores.series import of_split, open_stores, side_by_side


@deterministic()
def band_audit(job: Job[BandAuditSettings]) -> DiagnosticSummary:
    """Its value is the highpasses' share of the loss, less their share of the index's variance."""
    domain, stores = job.settings.domain, open_stores(job.inputs, "train")
    region, series = (
        nino34_region(domain, "A band audit"),
        of_split(side_by_side(stores), "train", job.settings.holdout),
    )
    # Without a run, persistence: the loss that a zeroed head starts from.
    models: Sequence[Predictor | None] = [
        Predictor.trained(run, job.inputs, job.device) for run in job.inputs.get("model", ())
    ] or [None]
    wavelets = ModelSettings(
        domain=domain, model=EarthformerSpec(type="earthformer"), protocol=Protocol(), seed=0
    )
    codec = Codec.of(wavelets, job.inputs, job.device)
    variances, errors = np.zeros(len(BANDS)), np.zeros((len(models), len(BANDS)))
    for done, one in enumerate(series, start=1):
        member = DeviceWindows(Windows(one, domain), codec)
        variances += _isolated_variances(member, region)
        errors += [_squared_errors(member, model) for model in models]
        job.progress(done, len(series))
    if not variances.any():
        raise InputError(f"{job.label}: Niño-3.4 never varies in the train months. Check the store.")
    variance, loss = _shares(variances), _shares(errors).mean(axis=0)
    return DiagnosticSummary(
        value=float(np.clip(loss[1:].sum() - variance[1:].sum(), 0, 1)),
        rows=(*rows("share", "index_variance", BANDS, variance), *rows("share", "loss", BANDS, loss)),
    )


def _isolated_variances(member: DeviceWindows, region: int) -> list[float]:
    """The index's variance when the field is rebuilt from one band alone."""
    raw, wavelets = member.data.coefficients[:, 0] * member.scale, member.codec.seen
    fields = (wavelets.synthesize(raw * inside) for inside in _bands(wavelets))
    return [float((field.double() @ member.weights[region]).var()) for field in fields]


def _squared_errors(member: DeviceWindows, model: Predictor | None) -> list[float]:
    total = torch.zeros_like(member.scale, dtype=torch.float64)
    for batch in member.batches():
        total += member.forecast(model, batch)[1].square().sum((0, 1))
    return [float(total[inside].sum()) for inside in _bands(member.codec.seen)]


def _bands(wavelets: Representation) -> list[Tensor]:
    return [wavelets.band == band for band in range(len(BANDS))]


def _shares(amounts: Array) -> Array:
    return np.asarray(amounts / amounts.sum(axis=-1, keepdims=True))
