"""The steps of a hindcast's data. A source is read once into records, and each fold takes its months there.

A record keeps its gaps, since filling them from other months would let a fold see beyond its own.
"""

from collections.abc import Sequence

import numpy as np

from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.language.schema.domain import Domain
from studyspec.months import Months
from studyspec.plan.settings import AnomalySettings, FitSettings, RecordSettings
from studyspec.plan.steps import Reading
from studyspec.plan.summaries import StoreSummary
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array, read_array, write_member
from studyspec.runtime.stores.fitted import Fitted, base_months, fitted_months
from studyspec.runtime.stores.regions import region_weights


def read_record(job: Job[RecordSettings]) -> StoreSummary:
    ((member, maps),) = job.fields
    write_member(job.out, 0, {"values": maps.reshape(len(maps), -1)})
    cells = {member: int(np.isfinite(maps).any(axis=0).sum())}
    return StoreSummary(
        members=(member,),
        months=job.settings.months,
        ocean_cells=cells,
        units=job.units,
        series_units=job.series_units,
    )


def values_to_fit(records: Sequence[Artifact], settings: FitSettings) -> tuple[str, Array]:
    """The member and its (month, cell) values. A gap, or a month that is left out, gets its season's mean."""
    hull = settings.months.hull(settings.climatology)
    member, values, ocean = joined_records(records, hull)
    values[~np.isin(list(hull), np.union1d(fitted_months(settings), base_months(settings)))] = np.nan
    for season in (values[month::12] for month in range(12)):
        usual = np.nansum(season, axis=0) / np.maximum(np.isfinite(season).sum(axis=0), 1)
        np.copyto(season, usual, where=np.isnan(season))
    return member, np.where(ocean, values, np.float32("nan"))


def build_anomalies(job: Job[AnomalySettings]) -> StoreSummary:
    (fit,), months, without = job.inputs["fit"], job.settings.months, job.settings.without
    (member, values, _), fitted = joined_records(job.inputs["record"], months), Fitted.read(fit)
    for left_out in without:
        values[left_out.within(months)] = fitted.expected(left_out)
    write_member(job.out, 0, {"anomalies": fitted.anomalies(values, months, job.settings.grid)})
    cells = {member: int(fitted.ocean.sum())}
    return StoreSummary(members=(member,), months=months, without=without, ocean_cells=cells)


def check_ocean(first: Array, later: Array, reading: Reading, scored_on: Sequence[Domain]) -> None:
    """Of two records' (month, row, column) values. It shows none of them."""
    ocean, still = (np.isfinite(maps).any(axis=0) for maps in (first, later))
    if (lost := ocean & ~still).any():
        raise InputError(
            f"The store `{reading.source.name}`: {lost.sum()} cells are missing in {reading.months} where "
            f"earlier months have ocean, such as {reading.grid.place(int(lost.argmax()))}. "
            "Fill the gaps, or mask those cells in every month."
        )
    for domain in scored_on:
        region_weights(domain, ocean.ravel())


def joined_records(records: Sequence[Artifact], months: Months) -> tuple[str, Array, Array]:
    """The member, its values, and the cells that are ocean in every record."""
    (member,) = records[0].summary(StoreSummary).members
    found = {record.summary(StoreSummary).months: read_array(record, member, "values") for record in records}
    ocean = np.logical_and.reduce([np.isfinite(values).any(axis=0) for values in found.values()])
    joined = np.full((len(months), len(ocean)), np.nan, np.float32)
    for held, values in found.items():
        if shared := held.overlap(months):
            joined[shared.within(months)] = values[shared.within(held)]
    return member, joined, ocean
