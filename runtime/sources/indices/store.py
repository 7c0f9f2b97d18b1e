"""A member's series, month by month, from all the files that hold them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from studyspec.errors import InputError
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months, month_name
from studyspec.runtime.sources.codes import doubt, find_codes
from studyspec.runtime.sources.indices.column import Column, SeriesFile
from studyspec.runtime.sources.indices.netcdf import netcdf_series
from studyspec.runtime.sources.indices.table import table_series
from studyspec.runtime.sources.locate import file_stamp, listing
from studyspec.runtime.sources.members import check_count, label, member_files
from studyspec.runtime.sources.names import listed, named, plain
from studyspec.runtime.sources.opening import is_table
from studyspec.runtime.sources.timeline import TimeStep, schedule
from studyspec.runtime.sources.values import Values, in_celsius, is_temperature

_schedule = lru_cache(maxsize=16)(schedule)
"""The series and members of a file mostly share their steps."""


def series_file(file: str, spec: StoreSpec) -> SeriesFile:
    return _series_file(file, file_stamp(file), spec.variable, spec.member_dimension, spec.stamped_in)


@lru_cache(maxsize=512)
def _series_file(
    file: str, stamp: object, sheet: str | None, across: str | None, stamped_in: str | None
) -> SeriesFile:
    spec = StoreSpec.model_validate({"variable": sheet, "member_dimension": across, "stamped_in": stamped_in})
    return (table_series if is_table(file) else netcdf_series)(file, spec)


def series_files(source: Source) -> dict[str, list[str]]:
    """Each member's files. With `member_dimension`, a `members` mapping picks among its labels."""
    if not source.spec.member_dimension:
        return member_files(source)
    files = defaultdict(list)
    for file in dict.fromkeys(file for group in listing(source).values() for file in group):
        for member in series_file(file, source.spec).members:
            files[member].append(file)
    wanted = source.spec.member_names() or tuple(files)
    if absent := [member for member in wanted if member not in files]:
        raise InputError(f"Store {source.name} has no member {absent[0]}. Its files have {listed(files)}.")
    check_count(source, wanted)
    return {member: files[member] for member in wanted}


def stated_by_series(source: Source) -> dict[str, str]:
    member, files = next(iter(series_files(source).items()))
    spec = source.spec.for_member(member)
    return {name: _units(*next(iter(_holders(files, spec, name).items())), spec) for name in spec.series}


def monthly_series(source: Source, member: str, months: Months, names: Sequence[str]) -> Values:
    """As (month, series), with finer steps averaged."""
    files, spec = series_files(source)[member], source.spec.for_member(member)
    return np.column_stack([_monthly(_holders(files, spec, name), spec, member, months) for name in names])


def usable_steps(files: Sequence[str], spec: StoreSpec, name: str, member: str) -> list[TimeStep]:
    """The steps at which a series has a value."""
    steps = []
    for file, own in _holders(files, spec, name).items():
        column = series_file(file, spec).column(own, member)
        unusable = np.logical_or.reduce(list(_faults(column, spec).values())).tolist()
        steps += [step for step in column.steps if not unusable[step.position]]
    if not steps:
        raise InputError(f"{label(files)} has no value of `{spec.series[name]}`. Remove that series.")
    return steps


def _holders(files: Sequence[str], spec: StoreSpec, name: str) -> dict[str, str]:
    """The files that hold a series, each with its own name for it."""
    wanted, held = spec.series[name], {file: series_file(file, spec) for file in files}
    found = {file: own for file, one in held.items() if (own := named(wanted, list(one.units)))}
    if not found and len(spec.series) == 1:
        found = {file: own for file, one in held.items() if one.unnamed for own in one.units}
    if found:
        return found
    known = [own for one in held.values() for own in one.units]
    if alike := [own for own in known if plain(wanted) in (plain(own), plain(own.rpartition(" ")[2]))]:
        raise InputError(f"{label(files)} has several series `{wanted}`. Choose one of: {listed(alike)}.")
    raise InputError(f"{label(files)} has no series `{wanted}`. In `series`, choose from: {listed(known)}.")


def _units(file: str, own: str, spec: StoreSpec) -> str:
    return spec.units or series_file(file, spec).units[own]


def _monthly(held: dict[str, str], spec: StoreSpec, member: str, months: Months) -> Values:
    columns = {file: series_file(file, spec).column(own, member) for file, own in held.items()}
    steps = _schedule(sum((column.steps for column in columns.values()), ()), months, label(list(held)))
    units = {file: _units(file, held[file], spec) for file in dict.fromkeys(step.file for step in steps)}
    if len({is_temperature(stated) or stated for stated in units.values()}) > 1:
        raise InputError(
            f"{label(list(units))} states the units {listed(map(repr, units.values()))} for one series. "
            "If they mean the same, set `units`. Otherwise convert the files."
        )
    whose = f" of {member}" if spec.member_dimension else ""
    parts = [
        in_celsius(_values(columns[file], list(run), spec, f"`{held[file]}`{whose}"), units[file])
        for file, run in groupby(steps, lambda step: step.file)
    ]
    month = np.array([step.month for step in steps]) - months.first
    return np.asarray(np.bincount(month, np.concatenate(parts)) / np.bincount(month), np.float32)


def _values(column: Column, steps: list[TimeStep], spec: StoreSpec, series: str) -> Values:
    """Nothing is filled: a series has no neighbours to estimate from."""
    positions = np.array([step.position for step in steps])
    column.check(positions)
    for fault, at in _faults(column, spec).items():
        for step in (steps[number] for number in np.flatnonzero(at[positions])):
            raise InputError(
                f"{column.where(step.position)}: {series} {fault.format(month_name(step.month))}"
            )
    return column.values.take(positions)


def _faults(column: Column, spec: StoreSpec) -> dict[str, NDArray[np.bool_]]:
    """The positions that have no usable value, under messages with a place for the month."""
    codes = find_codes(column.values, (*spec.missing_values, *column.missing_values), column.resolution)
    advice = "Fill it in, or change the months."
    found = {f"has no value in {{}}. {advice}": np.isnan(column.values)}
    for code, (at, meaning) in codes.items():
        if meaning == "missing":
            found[f"has no value in {{}}, only the code {code:g}. {advice}"] = at
        elif meaning == "doubtful":
            found[f"is doubtful in {{}}. {doubt(code)}"] = at
    return found
