"""The steps that make a store: its fit, and each split's part. Both hold one member at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from studyspec.errors import InputError
from studyspec.hashing import Json
from studyspec.language.schema.domain import Grid
from studyspec.months import Months, month_name
from studyspec.plan.settings import FitSettings, PartSettings
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array, read_array, read_member, write_member
from studyspec.runtime.stores.fitted import Fitted, fit_member
from studyspec.runtime.stores.quantiles import pooled_quantiles
from studyspec.runtime.stores.series import check_holdout
from studyspec.runtime.stores.wavelets import Wavelets


def fit_store(job: Job[FitSettings]) -> Json:
    wavelets = Wavelets(*job.settings.grid.grid)
    match = _quantiles_to_match(job, wavelets) if job.inputs.get("match") else None
    ocean_cells = {}
    for position, (member, values) in enumerate(job.fields):
        with _blaming(job.label, member):
            fitted = fit_member(values.reshape(len(values), -1), job.settings, wavelets, match)
        write_member(job.out, position, fitted.arrays())
        ocean_cells[member] = int(fitted.ocean.sum())
    return _summary(job.settings.months, ocean_cells)


def build_part(job: Job[PartSettings]) -> Json:
    (fit,), grid, months = job.inputs["fit"], job.settings.grid, job.settings.months
    wavelets = Wavelets(*grid.grid)
    ocean_cells = {}
    for position, (member, maps) in enumerate(job.fields):
        with _blaming(job.label, member):
            if member not in fit.summary["members"]:
                raise InputError("it has no train months. Give every split the same members.")
            fitted, values = Fitted(**read_member(fit, member)), maps.reshape(len(maps), -1)
            check_complete(values, fitted.ocean, months, grid)
        anomalies = fitted.anomalies(values, months, grid)
        coefficients = fitted.coefficients(anomalies, wavelets)
        write_member(job.out, position, {"anomalies": anomalies, "coefficients": coefficients})
        ocean_cells[member] = int(fitted.ocean.sum())
        job.progress(position + 1, len(fit.summary["members"]))
    return _summary(months, ocean_cells)


def _quantiles_to_match(job: Job[FitSettings], wavelets: Wavelets) -> Array:
    (part,), holdout = job.inputs["match"], job.settings.match_holdout
    check_holdout(holdout, part.summary["members"])
    members = [member for member in part.summary["members"] if member not in holdout]
    return pooled_quantiles((read_array(part, m, "coefficients") for m in members), wavelets.channel.numpy())


def check_complete(values: Array, ocean: Array, months: Months, grid: Grid) -> None:
    missing = ocean & ~np.isfinite(values)
    if missing.any():
        month, cell = divmod(int(missing.argmax()), len(ocean))
        row, column = divmod(cell, grid.grid[1])
        raise InputError(
            f"{missing.sum()} values are missing where the train months have ocean, first in "
            f"{month_name(months.first + month)} at latitude {grid.latitudes()[row]:.4g}, longitude "
            f"{grid.longitudes()[column]:.4g}. Fill the gaps, or mask those cells in every month."
        )


@contextmanager
def _blaming(label: str, member: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{label}, member {member}: {error}") from None


def _summary(months: Months, ocean_cells: dict[str, int]) -> Json:
    return {"members": list(ocean_cells), "months": str(months), "ocean_cells": ocean_cells}
