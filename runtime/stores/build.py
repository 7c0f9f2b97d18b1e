"""The steps that make a store: its fit, and each split's part. Both hold one member at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid
from studyspec.months import Months, month_name
from studyspec.plan.settings import FitSettings, PartSettings
from studyspec.plan.summaries import StoreSummary
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array, write_member
from studyspec.runtime.stores.fitted import Fitted, fit_member
from studyspec.runtime.stores.folds import values_to_fit


def fit_store(job: Job[FitSettings]) -> StoreSummary:
    ocean_cells = {}
    records = job.inputs.get("record")
    for position, (member, values) in enumerate(
        [values_to_fit(records, job.settings)] if records else job.fields
    ):
        with _blaming(job.label, member):
            fitted = fit_member(values.reshape(len(values), -1), job.settings)
        write_member(job.out, position, fitted.arrays())
        ocean_cells[member] = int(fitted.ocean.sum())
    return StoreSummary(
        members=tuple(ocean_cells),
        months=job.settings.months,
        ocean_cells=ocean_cells,
        units=job.units,
        series_units=job.series_units,
    )


def build_part(job: Job[PartSettings]) -> StoreSummary:
    (fit,), grid, months = job.inputs["fit"], job.settings.grid, job.settings.months
    ocean_cells = {}
    for position, (member, maps) in enumerate(job.fields):
        fitted = fit_for(maps, member, fit, months, job.label)
        write_member(
            job.out, position, {"anomalies": fitted.anomalies(maps.reshape(len(maps), -1), months, grid)}
        )
        ocean_cells[member] = int(fitted.ocean.sum())
        job.progress(position + 1, len(fit.summary(StoreSummary).members))
    return StoreSummary(members=tuple(ocean_cells), months=months, ocean_cells=ocean_cells)


def fit_for(maps: Array, member: str, fit: Artifact, months: Months, label: str) -> Fitted:
    """The member's fit, once it is known to suit these (month, row, column) values. It shows none of them."""
    with _blaming(label, member):
        if member not in fit.summary(StoreSummary).members:
            raise InputError("it has no train months. Give every split the same members.")
        fitted = Fitted.read(fit, member)
        _check_complete(maps.reshape(len(maps), -1), fitted.ocean, months, fit.settings(FitSettings).grid)
    return fitted


def _check_complete(values: Array, ocean: Array, months: Months, grid: Grid) -> None:
    missing = ocean & ~np.isfinite(values)
    if missing.any():
        month, cell = divmod(int(missing.argmax()), len(ocean))
        raise InputError(
            f"{missing.sum()} values are missing where the train months have ocean, first in "
            f"{month_name(months.first + month)} at {grid.place(cell)}. "
            "Fill the gaps, or mask those cells in every month."
        )


@contextmanager
def _blaming(label: str, member: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{label}, member {member}: {error}") from None
