"""The linear inverse model: the leading EOFs of the last month, advanced by one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load_file, save

from studyspec.audit.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.hashing import Json, file_digest
from studyspec.language.schema.domain import Domain
from studyspec.plan.settings import LimSettings
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.modes import leading_modes
from studyspec.runtime.stores.regions import cell_areas
from studyspec.runtime.stores.series import Series, of_split, open_stores, side_by_side

MAX_RANK = 30
_FILE = "lim.safetensors"


@dataclass(frozen=True)
class LinearInverseModel:
    encoder: Array  # cell, mode
    propagator: Array  # mode, mode: a row of amplitudes times this is next month's
    patterns: Array  # mode, cell

    @classmethod
    def load(cls, artifact: Artifact) -> "LinearInverseModel":
        return cls(**load_file(artifact.path(_FILE)))

    def propagators(self, horizon: int) -> Array:
        """(lead, mode, mode)."""
        return np.stack([np.linalg.matrix_power(self.propagator, lead + 1) for lead in range(horizon)])


def fit_lim(job: Job[LimSettings]) -> Json:
    domain = job.settings.domain
    series = of_split(side_by_side(open_stores(job.inputs, "train")[:1]), "train", job.settings.holdout)
    rank = _best_rank(series, domain)
    modes, roots = _modes(series, domain, rank), np.sqrt(cell_areas(domain))
    encoder = (modes * roots).T
    model = LinearInverseModel(encoder, _propagator(_amplitudes(series, encoder)), modes / roots)
    (job.out / _FILE).write_bytes(save({name: np.ascontiguousarray(a) for name, a in vars(model).items()}))
    checkpoint = {"step": 0, "file": _FILE, "sha256": file_digest(job.out / _FILE)}
    return {"rank": len(modes), "checkpoints": {"best": checkpoint, "last": checkpoint}}


def _best_rank(series: Sequence[Series], domain: Domain) -> int:
    """Fit on the first three quarters of the months, and take the rank that forecasts the rest best."""
    quarter = len(series[0].months) // 4
    early, late = [one.before_tail(quarter) for one in series], [one.tail(quarter) for one in series]
    encoder = (_modes(early, domain, MAX_RANK) * np.sqrt(cell_areas(domain))).T
    fitting, checking = _amplitudes(early, encoder), _amplitudes(late, encoder)
    ranks = range(1, encoder.shape[1] + 1)
    return min(ranks, key=lambda rank: _error(_propagator(fitting[..., :rank]), checking, domain.horizon))


def _modes(series: Sequence[Series], domain: Domain, count: int) -> Array:
    modes = leading_modes((one.anomalies() * np.sqrt(cell_areas(domain)) for one in series), count)
    if not len(modes):
        raise InputError("`lim` cannot be fitted: the target's anomalies are all zero. Check its variable.")
    return modes


def _amplitudes(series: Sequence[Series], encoder: Array) -> Array:
    """(member, month, mode)."""
    return np.stack([one.anomalies() @ encoder for one in series])


def _propagator(amplitudes: Array) -> Array:
    """The Yule-Walker estimate, whose forecasts always decay."""
    same = np.einsum("nti,ntj->ij", amplitudes, amplitudes)
    lagged = np.einsum("nti,ntj->ij", amplitudes[:, :-1], amplitudes[:, 1:])
    return np.linalg.solve(same, lagged)


def _error(propagator: Array, amplitudes: Array, horizon: int) -> float:
    """The field's squared error over all leads, less the part that no rank changes."""
    forecast = truth = amplitudes[..., : len(propagator)]
    error = 0.0
    for _ in range(horizon):
        forecast, truth = forecast[:, :-1] @ propagator, truth[:, 1:]
        error += float(((forecast - truth) ** 2 - truth**2).sum())
    return error
