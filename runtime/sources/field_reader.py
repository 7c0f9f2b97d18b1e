"""One file's steps, cropped, decoded and averaged over depth, a bounded block at a time."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import StoreSpec
from studyspec.months import Months, month_name
from studyspec.runtime.sources.depth import levels, thickness
from studyspec.runtime.sources.layout import VERSIONS, Layout
from studyspec.runtime.sources.opening import Unreadable, failing_as
from studyspec.runtime.sources.regrid import rectilinear
from studyspec.runtime.sources.regrid.crop import Crop, Degrees, Indices
from studyspec.runtime.sources.timeline import TimeStep
from studyspec.runtime.sources.values import Decoder, Values

_BLOCK_VALUES, _LARGEST_BLOCK_VALUES = 8_000_000, 64_000_000
_BATCH_VALUES = 1 << 17  # keeps the work on a few steps in the processor's cache


class Fields(NamedTuple):
    steps: Sequence[TimeStep]
    values: Values
    """By step, level and point of the crop."""


def positions(layout: Layout) -> tuple[Degrees, Degrees]:
    """Latitudes and longitudes, rounded so that single and double precision agree."""
    lat, lon = (np.round(layout.numbers(name), 4) for name in (layout.lat, layout.lon))
    if layout.curvilinear:
        lon = lon.T if layout.dims(layout.lon) != layout.plane else lon
        lat = np.where((np.abs(lat) <= 90.001) & np.isfinite(lon), lat, np.nan)
    usable = (
        np.isfinite(lat).any()
        if layout.curvilinear
        else np.all(np.abs(lat) <= 90.001) and np.isfinite(lon).all()
    )
    if not usable or lat.ndim != lon.ndim or not lat.size * lon.size:
        raise Unreadable(f"has impossible positions in {layout.lat} and {layout.lon}. They must be degrees.")
    return lat, lon


class Cropper:
    """Crops files to one grid. The files of a series share their coordinates, so it keeps the last crop."""

    def __init__(self, grid: Grid, method: str) -> None:
        self._grid, self._method = grid, method
        self._last: tuple[tuple[bytes, ...], Crop] | None = None

    def __call__(self, layout: Layout) -> Crop:
        lat, lon = positions(layout)
        key = lat.tobytes(), lon.tobytes()
        if self._last is None or self._last[0] != key:
            if layout.curvilinear:
                from studyspec.runtime.sources.regrid.curvilinear import crop  # imports scipy.spatial
            else:
                crop = rectilinear.crop
            self._last = key, crop(lat, lon, self._grid, self._method)
        return self._last[1]


class FieldReader:
    def __init__(self, layout: Layout, crop: Crop, spec: StoreSpec) -> None:
        self.layout, self.crop = layout, crop
        self.decoder = Decoder.of(layout.dataset, layout.variable, spec)
        self.thickness = thickness(layout, spec.depth_mean)
        self._levels = np.array(list(self.thickness))
        self._depths = levels(layout)[self._levels] if len(self._levels) > 1 else None
        self._wanted: dict[Hashable, Indices] = dict.fromkeys(layout.dims(layout.depth), self._levels)
        self._wanted |= dict(zip(layout.plane, (crop.rows, crop.columns), strict=True))
        self._box = {dim: slice(int(at.min()), int(at.max()) + 1) for dim, at in self._wanted.items()}

    def blocks(self, steps: Sequence[TimeStep]) -> Iterator[list[TimeStep]]:
        """Runs of steps that fit in memory, cut where the file's chunks end so that each is unpacked once."""
        field, time = self.layout.field, self.layout.dims(self.layout.time)
        size = int(np.prod([box.stop - box.start for box in self._box.values()]))
        chunk = field.encoding.get("preferred_chunks", {}).get(time[0], 1) if time else 1
        chunk = min(chunk, max(1, _LARGEST_BLOCK_VALUES // size))
        length = chunk * max(1, _BLOCK_VALUES // (size * chunk))
        return (list(run) for _, run in groupby(steps, lambda step: step.position // length))

    def fields(self, steps: Sequence[TimeStep]) -> Iterator[Fields]:
        """A few steps at a time, so that a coarse grid's time is not spent on each step's calls."""
        for block in self.blocks(steps):
            raw = self._load(block)
            size = max(1, _BATCH_VALUES // raw[0].size)
            for batch in (slice(first, first + size) for first in range(0, len(block), size)):
                yield Fields(block[batch], self._merged(raw[batch], block[batch]))

    def place(self, level: int, point: int) -> str:
        depth = "" if self._depths is None else f", {self._depths[level]:g} m deep"
        return self.crop.place(point) + depth

    def check_chunks(self, loaded: Sequence[TimeStep]) -> None:
        """Zarr reads a lost chunk as the array's fill value, which must not pass for data."""
        store, variable = self.layout.dataset.encoding.get("zarr_store"), self.layout.variable
        if not (store and (absent := store.absent_chunks(variable))):
            return
        with failing_as("cannot be read"):
            fill = store.fill_value(variable)
        if not self.decoder.means_missing(fill):
            months = Months(loaded[0].month, loaded[-1].month)
            raise Unreadable(
                f"has lost the chunk {absent[0]}, which is needed for {months}. "
                f"Get the store again. If chunks that hold only {fill:g} were left out on purpose, "
                "write it with `write_empty_chunks=True`."
            )

    def _load(self, steps: list[TimeStep]) -> NDArray[Any]:
        """Stored numbers, as (step, version, level, row, column) over the box around the crop."""
        layout, at = self.layout, [step.position for step in steps]
        (time,), (depth,) = layout.dims(layout.time) or ["_step"], layout.dims(layout.depth) or ["_level"]
        order = [time, VERSIONS, depth, *layout.plane]
        index: dict[Hashable, Any] = {dim: 0 for dim in layout.field.dims if dim not in order} | self._box
        index[time] = slice(at[0], at[-1] + 1) if at == list(range(at[0], at[-1] + 1)) else at
        with failing_as(f"cannot be read from {month_name(steps[0].month)} on"):
            block = layout.field.isel(index, missing_dims="ignore").load()
        self.check_chunks(steps)
        absent = [axis for axis, dim in enumerate(order) if dim not in block.dims]
        return np.expand_dims(block.transpose(*order, missing_dims="ignore").values, absent)

    def _merged(self, raw: NDArray[Any], steps: Sequence[TimeStep]) -> Values:
        """Each step's values, from the first version that has any."""
        for axis, at in zip((2, 3, 4), (self._levels, self.crop.rows, self.crop.columns), strict=True):
            if np.any(np.diff(at) != 1):
                raw = raw.take(at - at.min(), axis)
        months = np.array([step.month for step in steps])
        first, *others = raw.reshape(*raw.shape[:3], -1).swapaxes(0, 1)
        values = self.decoder(first, months, self.place)
        for version in others:
            empty = np.isnan(values).all(axis=(1, 2))
            values[empty] = self.decoder(version[empty], months[empty], self.place)
        return values

    def depth_mean(self, values: Values) -> tuple[Values, Values]:
        """The mean over the water that there is, and its metres. A shallow sea counts down to its floor."""
        total, water = np.zeros((2, *values[:, 0].shape), np.float32)
        for level, metres in zip(values.swapaxes(0, 1), self.thickness.values(), strict=True):
            wet = ~np.isnan(level)
            np.add(total, level * np.float32(metres), out=total, where=wet)
            np.add(water, np.float32(metres), out=water, where=wet)
        return np.divide(total, water, out=np.full_like(total, np.nan), where=water > 0), water
