"""Outside forecasts on the study's own grid and leads, and the step that imports them."""

from math import prod

import numpy as np
from numpy.lib import format as npy
from safetensors.numpy import load_file

from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.forecasts import ForecastContents
from studyspec.months import month_name, parse_month
from studyspec.plan.settings import OutsideSettings
from studyspec.plan.summaries import Checkpoint, OutsideSummary
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.fitted import Fitted
from studyspec.runtime.stores.regions import nearest_known

_FILE = "hindcasts.npy"
COAST_CELLS = 2
"""A cell that the file has as land takes the nearest forecast, if one is at most this far."""


class Hindcasts:
    def __init__(self, artifact: Artifact) -> None:
        summary = artifact.summary(OutsideSummary)
        self.index = summary.index or artifact.settings(OutsideSettings).index
        self.issued = np.array(list(map(parse_month, summary.issued)), int)
        self.groups: list[int] = np.unique(summary.models, return_inverse=True)[1].tolist()
        """Each realization's model."""
        self._path = artifact.path(summary.best.file)
        self.shape = self._values().shape

    def of(self, issued: Array) -> Array:
        """(window, realization, lead, point), with NaN for whatever is absent."""
        found, held = (
            np.full((len(issued), *self.shape[1:]), np.nan, np.float32),
            np.isin(issued, self.issued),
        )
        found[held] = self._values()[np.searchsorted(self.issued, issued[held])]
        return found

    def _values(self) -> Array:
        """Mapped anew each time, so that a large ensemble never gathers in memory."""
        if self._path.name == _FILE:
            return np.asarray(np.load(self._path, mmap_mode="r"))
        means = load_file(self._path)["values"]  # as workspace format 1 kept them
        return means.reshape(len(means), 1, means.shape[1], -1)


def import_hindcasts(job: Job[OutsideSettings]) -> OutsideSummary:
    from studyspec.runtime.sources.archives import open_archive

    assert job.file
    settings, domain, path = job.settings, job.settings.domain, job.out / _FILE
    contents = ForecastContents(**{key: getattr(settings, key) for key in ForecastContents.model_fields})
    ocean = next((Fitted.read(fit).ocean for fit in job.inputs.get("fit", ())), np.zeros(1, bool))
    with open_archive(
        job.file, settings.convention, contents, settings.index, domain, domain.horizon
    ) as archive:
        shape = (
            len(archive.issued),
            len(archive.models),
            domain.horizon,
            prod(domain.grid) if archive.gridded else 1,
        )
        leads, filled = np.zeros((shape[0], domain.horizon), bool), np.zeros(shape[-1], bool)
        with path.open("wb") as file:
            npy.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
            for start, values in enumerate(archive.forecasts()):
                values = values.astype("<f4")
                filled |= _fill_coast(values, domain) if archive.gridded else False
                leads[start] = ~np.isnan(values).all(axis=(0, 2))
                if archive.gridded:
                    _check_ocean(
                        values, ocean, domain, f"{job.file}, issued {month_name(archive.issued[start])},"
                    )
                file.write(values.tobytes())
                job.progress(start + 1, shape[0])
        notes = list(archive.notes)
    if archive.gridded and (count := (filled & ocean).sum()):
        notes.append(
            f"It has no value in {count} of the truth's ocean cells, which took the nearest forecast."
        )
    names = list(map(month_name, archive.issued))
    return OutsideSummary(
        issued=tuple(names),
        incomplete=tuple(
            name for name, own in zip(names, leads, strict=True) if (own != leads.any(axis=0)).any()
        ),
        index=None if archive.gridded else settings.index or "nino34",
        models=archive.models,
        stated_base=archive.base and str(archive.base),
        notes=tuple(notes),
        exported_from=archive.exported_from,
        checkpoints=Checkpoint.sole(path),
    )


def _fill_coast(values: Array, grid: Grid) -> Array:
    """In place, for (realization, lead, cell). Returns the cells that were filled in some map."""
    maps, filled = values.reshape(-1, values.shape[-1]), np.zeros(values.shape[-1], bool)
    alike: dict[bytes, list[int]] = {}
    for row, known in enumerate(~np.isnan(maps)):
        alike.setdefault(known.tobytes(), []).append(row)
    for mask, rows in alike.items():
        if (known := np.frombuffer(mask, bool)).any() and not known.all():
            nearest, distances = nearest_known(known, grid)
            gaps = ~known & (distances <= COAST_CELLS)
            maps[np.ix_(rows, gaps)] = maps[np.ix_(rows, nearest[gaps])]
            filled |= gaps
    return filled


def _check_ocean(values: Array, ocean: Array, grid: Grid, where: str) -> None:
    missing = np.isnan(values)
    if (gaps := (missing & ocean)[~missing.all(axis=-1)].any(axis=0)).any():
        raise InputError(
            f"{where} has no forecast within {COAST_CELLS} cells of {gaps.sum()} of the truth's ocean "
            f"cells, such as {grid.place(int(gaps.argmax()))}. Choose a `domain` that it covers, or give "
            "its index as a table."
        )
