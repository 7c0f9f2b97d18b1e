"""Outside forecasts on the study's own terms, and the step that imports them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.hashing import file_digest
from studyspec.language.schema.forecasts import Convention
from studyspec.months import month_name
from studyspec.plan.settings import OutsideSettings
from studyspec.plan.summaries import Checkpoint, OutsideSummary
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.fitted import Fitted

_FILE = "hindcasts.safetensors"
_LARGEST_ANOMALY = 10  # times the train months' deviation, as a root mean square


@dataclass(frozen=True)
class Hindcasts:
    issued: Array
    """The last month that each forecast saw, ascending."""
    values: Array
    """(forecast, lead, cell), or (forecast, lead) for an index."""

    @classmethod
    def load(cls, artifact: Artifact) -> "Hindcasts":
        return cls(**load_file(artifact.path(_FILE)))

    def of(self, issued: Iterable[int]) -> Array:
        return self.values[np.searchsorted(self.issued, list(issued))]


def import_hindcasts(job: Job[OutsideSettings]) -> OutsideSummary:
    from studyspec.runtime.outside.gridded import exported_from, read_gridded
    from studyspec.runtime.outside.table import read_table

    assert job.file
    (fit,), settings = job.inputs["fit"], job.settings
    fitted = Fitted.read(fit)
    inits, leads, values = (read_table if settings.index else read_gridded)(job.file, settings)
    values = values[:, _lead_positions(leads, settings, job.file)]
    values = values if settings.index else np.where(fitted.ocean, values, 0)
    whole = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    issued = inits - (settings.convention.init == "first_forecast")
    _check_anomalies(values[whole], fitted, job.file)
    arrays = {"issued": issued[whole].astype(np.int64), "values": values[whole].astype(np.float32)}
    (job.out / _FILE).write_bytes(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))
    checkpoint = Checkpoint(step=0, file=_FILE, sha256=file_digest(job.out / _FILE))
    return OutsideSummary(
        issued=tuple(map(month_name, issued[whole].tolist())),
        incomplete=tuple(map(month_name, issued[~whole].tolist())),
        exported_from=() if settings.index else tuple(exported_from(job.file)),
        checkpoints={"best": checkpoint, "last": checkpoint},
    )


def _lead_positions(leads: Array, settings: OutsideSettings, file: Path) -> list[int]:
    convention: Convention = settings.convention
    known, wanted = leads.tolist(), [convention.first_lead + k for k in range(settings.domain.horizon)]
    if missing := [lead for lead in wanted if lead not in known]:
        raise InputError(
            f"{file} has leads {min(known):g} to {max(known):g} and lacks lead {missing[0]:g}. With "
            f"`first_lead: {convention.first_lead:g}`, a horizon of {len(wanted)} needs {wanted[0]:g} to "
            f"{wanted[-1]:g}. Correct `first_lead`, or shorten `domain.horizon`."
        )
    return [known.index(lead) for lead in wanted]


def _check_anomalies(values: Array, fitted: Fitted, file: Path) -> None:
    size = float(np.sqrt(np.mean(values**2))) if values.size else 0
    if size > _LARGEST_ANOMALY * float(fitted.deviation[0]):
        raise InputError(
            f"{file} does not hold anomalies: its values are about {size:.3g} in size, and the observed "
            f"anomalies {fitted.deviation[0]:.2g}. Subtract the climatology, and use the target's units."
        )
