"""A member's files as one series of monthly fields."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months, month_name
from studyspec.runtime.sources.field_reader import Cropper, FieldReader
from studyspec.runtime.sources.indices.store import stated_by_series
from studyspec.runtime.sources.layout import find_layout
from studyspec.runtime.sources.locate import file_stamp
from studyspec.runtime.sources.members import label, member_files
from studyspec.runtime.sources.opening import Unreadable, is_table, opened
from studyspec.runtime.sources.plausibility import PlausibilityCheck
from studyspec.runtime.sources.regrid.crop import Crop
from studyspec.runtime.sources.timeline import TimeStep, schedule, steps_of
from studyspec.runtime.sources.values import CELSIUS, Decoder, Values, is_temperature

_last_dated: dict[object, list[TimeStep]] = {}


@dataclass(frozen=True)
class CroppedFields:
    steps: Sequence[TimeStep]
    values: Values
    """By step and point of the crop."""
    crop: Crop


def units_of(source: Source) -> str:
    """The units of the values as read, from metadata alone. Empty if no file is at hand to state them."""
    spec = source.spec
    if spec.series:
        shared, *others = set(units_by_series(source).values())
        return "" if others else shared
    if spec.simulator or spec.quantity == "sst":
        return CELSIUS
    try:
        member, files = next(iter(member_files(source).items()))
        with opened(files[0]) as dataset:
            return Decoder.of(dataset, find_layout(dataset, spec).variable, spec.for_member(member)).units
    except InputError:
        return ""


def units_by_series(source: Source) -> dict[str, str]:
    """The same for each series of a store."""
    if source.spec.simulator:
        return dict.fromkeys(source.spec.series, CELSIUS)
    try:
        stated = stated_by_series(source)
    except InputError:
        return dict.fromkeys(source.spec.series, "")
    return {name: CELSIUS if is_temperature(units) else units for name, units in stated.items()}


def all_steps(files: Sequence[str], spec: StoreSpec) -> list[TimeStep]:
    steps = []
    for file in files:
        if is_table(file):
            raise InputError(f"{file} is a table, which holds no maps. Name its columns in `series`.")
        with opened(file) as dataset:
            steps += steps_of(find_layout(dataset, spec), file, spec)
    return steps


def _known_steps(files: Sequence[str], spec: StoreSpec) -> list[TimeStep]:
    """Each split needs the dates of every file, of perhaps thousands. A Zarr folder has no such stamp."""
    if not all(Path(file).is_file() for file in files):
        return all_steps(files, spec)
    if (key := (spec.model_dump_json(), *files, *map(file_stamp, files))) not in _last_dated:
        _last_dated.clear()
        _last_dated[key] = all_steps(files, spec)
    return _last_dated[key]


def monthly_maps(
    files: Sequence[str], spec: StoreSpec, months: Months, grid: Grid
) -> Iterator[CroppedFields]:
    """The months in order, a few at a time, with finer steps averaged."""
    steps = schedule(_known_steps(files, spec), months, label(files))
    maps = _maps(steps, spec, months, grid)
    return maps if len(steps) == len(months) else _monthly_means(maps)


def _monthly_means(maps: Iterator[CroppedFields]) -> Iterator[CroppedFields]:
    singly = (
        CroppedFields([step], some.values[at, None], some.crop)
        for some in maps
        for at, step in enumerate(some.steps)
    )
    return (_mean(month) for _, month in groupby(singly, lambda one: one.steps[0].month))


def _mean(maps: Iterator[CroppedFields]) -> CroppedFields:
    first = next(maps)
    total, count = first.values, 1
    for other in maps:
        total, count = np.add(total, other.values, dtype=np.float64), count + 1
    return replace(first, values=(total / count).astype(np.float32))


def _maps(steps: list[TimeStep], spec: StoreSpec, months: Months, grid: Grid) -> Iterator[CroppedFields]:
    cropper, first, floor = Cropper(grid, spec.regrid), None, None
    for file, run in groupby(steps, lambda step: step.file):
        with opened(file) as dataset:
            layout = find_layout(dataset, spec)
            reader = FieldReader(layout, cropper(layout), spec)
            if first is None:
                first, plausibility = reader, PlausibilityCheck(reader, file, months)
            _check_alike(reader, first, steps[0].file)
            for fields in reader.fields(list(run)):
                plausibility.add(fields, reader)
                values = fields.values[:, 0]
                if len(reader.thickness) > 1:
                    values, waters = reader.depth_mean(fields.values)
                    for step, water in zip(fields.steps, waters, strict=True):
                        floor = water if floor is None else _check_floor(water, floor, step, reader)
                yield CroppedFields(fields.steps, values, first.crop)
    plausibility.finish()


def _check_alike(reader: FieldReader, first: FieldReader, first_file: str) -> None:
    if reader.decoder.units != first.decoder.units:
        raise Unreadable(
            f"states the units {reader.decoder.stated!r}, and {first_file} states {first.decoder.stated!r}. "
            f"If they mean the same, set `units: {first.decoder.stated or reader.decoder.stated!r}`. "
            "Otherwise convert one of them."
        )
    models = {str(one.layout.dataset.attrs.get("source_id", "")) for one in (reader, first)} - {""}
    differences = {
        "grid": reader.crop is not first.crop and not reader.crop.same_points(first.crop),
        "kind of value (anomaly or absolute)": reader.decoder.anomaly != first.decoder.anomaly,
        "levels": list(reader.thickness.values()) != list(first.thickness.values()),
        "source_id": len(models) > 1,
    }
    for what, differs in differences.items():
        if differs:
            raise Unreadable(f"differs from {first_file} in its {what}. Narrow the `path` to one product.")


def _check_floor(water: Values, floor: Values, step: TimeStep, reader: FieldReader) -> Values:
    """A level that goes missing would silently turn the mean into one over other depths."""
    if (moved := (water != floor) & (water > 0) & (floor > 0)).any():
        masked = " If `missing_values` also matches real water, mark the sea floor as missing in the file."
        raise Unreadable(
            f"has other levels missing in {month_name(step.month)} than in the months before it, at "
            f"{reader.crop.place(int(moved.argmax()))}. "
            f"Get the file again.{masked if reader.decoder.spec.missing_values else ''}"
        )
    return np.maximum(water, floor)
