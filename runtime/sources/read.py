"""A store's monthly fields on the study's grid, or its series side by side."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studyspec.errors import InputError
from studyspec.hashing import canonical, digest
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months
from studyspec.runtime.sources import locate, simulator
from studyspec.runtime.sources.indices.store import monthly_series, series_files
from studyspec.runtime.sources.members import label, member_files
from studyspec.runtime.sources.ocean import MissingCounts, settle_mask
from studyspec.runtime.sources.series import monthly_maps
from studyspec.runtime.sources.simulator.fields import simulate, simulate_series


@dataclass(frozen=True)
class Field:
    values: NDArray[np.float32]
    """Month, row from the south, column from the west. Temperatures are in °C, and land is NaN."""
    digest: str
    """Depends on these months' values in the domain and on the settings, but on no path or file layout."""


def members(source: Source) -> tuple[str, ...]:
    """The sorted members. A single field has one, `SOLE_MEMBER`."""
    files = series_files if source.spec.series else member_files
    return source.spec.member_names() or tuple(sorted(files(source)))


def read(source: Source, member: str, months: Months, grid: Grid) -> Field:
    """Read these months and no others. An ocean cell keeps its few gaps.

    Raises:
        InputError: if the data is absent or unfit, naming the file, the month and the fix.
    """
    spec = source.spec
    if member not in (known := members(source)):
        raise InputError(f"Store {source.name} has no member {member}. It has {', '.join(known)}.")
    if spec.series:
        return _read_series(source, member, months, grid.series)
    if not spec.simulator:
        return read_files(member_files(source)[member], spec.for_member(member), months, grid)
    settings = [simulator.VERSION, spec.simulator.seed, spec.simulator.shift, spec.quantity == "sst", member]
    values = simulate(spec.simulator, spec.quantity, member, months, grid)
    return Field(values, digest([settings, _request(months, grid)]))


def _read_series(source: Source, member: str, months: Months, names: Sequence[str]) -> Field:
    if source.spec.simulator:
        numbers = [list(source.spec.series).index(name) for name in names]
        values = simulate_series(source.spec.simulator, member, months, numbers)
        settings = [simulator.VERSION, source.spec.simulator.seed, source.spec.simulator.shift, member]
        return Field(values[:, None], digest([settings, str(months), numbers]))
    values = monthly_series(source, member, months, names)
    request = canonical([locate.VERSION, str(months), len(names)]).encode()
    return Field(values[:, None], hashlib.sha256(request + _bytes(values)).hexdigest())


def read_files(files: Sequence[str], spec: StoreSpec, months: Months, grid: Grid) -> Field:
    settings = spec.model_dump(mode="json", include=locate.RESULT_SETTINGS)
    content = hashlib.sha256(canonical([locate.VERSION, settings, _request(months, grid)]).encode())
    values = np.empty((len(months), *grid.grid), np.float32)
    for found in monthly_maps(files, spec, months, grid):
        own = Months(found.steps[0].month, found.steps[-1].month)
        if own.first == months.first:
            missing = MissingCounts(found.crop, months)
            content.update(_bytes(found.crop.lat) + _bytes(found.crop.lon))
        content.update(_bytes(found.values))
        used = found.values.take(found.crop.used, axis=1)
        missing.add(used, (step.file for step in found.steps))
        values[own.within(months)] = found.crop.regrid(used.T.copy()).T.reshape(-1, *grid.grid)
    missing.check(spec)
    settle_mask(values, spec)
    if np.isnan(values).all(axis=(1, 2)).any():
        raise InputError(f"{label(files)} has no ocean cell in the domain in {months}. Check `domain`.")
    return Field(values, content.hexdigest())


def _request(months: Months, grid: Grid) -> list[Any]:
    return [str(months), [float(edge) for edge in (*grid.lat, *grid.lon)], grid.grid]


def _bytes(values: NDArray[np.floating]) -> bytes:
    """One spelling of each value: NaN has many, and zero two."""
    spelled = values.astype("<f4")
    spelled += 0
    spelled[np.isnan(spelled)] = np.nan
    return spelled.tobytes()
