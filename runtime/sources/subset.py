"""A local copy of what a study needs from a remote store: its domain, months and levels, undecoded."""

import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import StoreSpec
from studyspec.runtime.sources.depth import levels
from studyspec.runtime.sources.field_reader import Cropper, FieldReader
from studyspec.runtime.sources.layout import find_layout
from studyspec.runtime.sources.opening import StorageError, failing_as, opened
from studyspec.runtime.sources.read import read_files
from studyspec.runtime.sources.timeline import schedule, steps_of
from studyspec.runtime.sources.transfer import RETRIES


def copy_domain(
    address: str, folder: Path, spec: StoreSpec, grid: Grid, progress: Callable[[int, int], None]
) -> None:
    """Fill a new folder with NetCDF files, and refuse what `read` would refuse."""
    assert spec.months is not None
    folder.mkdir()
    for attempt in range(RETRIES + 1):
        try:
            _copy(address, folder, spec, grid, progress)
            break
        except StorageError:
            if attempt == RETRIES:
                raise
            time.sleep(attempt + 1)
    files = sorted(str(file) for file in folder.iterdir())
    try:
        read_files(files, spec, spec.months, grid)
    except InputError as fault:
        raise InputError(str(fault).replace(str(folder), address.rstrip("/"))) from None


def _copy(
    address: str, folder: Path, spec: StoreSpec, grid: Grid, progress: Callable[[int, int], None]
) -> None:
    assert spec.months is not None
    with opened(address) as dataset:
        layout = find_layout(dataset, spec)
        steps = schedule(steps_of(layout, address, spec), spec.months, address)
        reader = FieldReader(layout, Cropper(grid, spec.regrid)(layout), spec)
        part, done = _part(reader), 0
        for block in reader.blocks(steps):
            path, done = folder / f"{done:06d}.nc", done + len(block)
            if not path.exists():  # an earlier attempt may have got this far
                when = {dim: [step.position for step in block] for dim in layout.dims(layout.time)}
                with failing_as("cannot be read"):
                    piece = part.isel(when).load()
                reader.check_chunks(block)
                _write(piece, path)
            progress(done, len(steps))


def _part(reader: FieldReader) -> xr.Dataset:
    layout = reader.layout
    axes = [name for name in (layout.time, layout.depth) if name]
    bounds = [found[0] for name in axes if (found := layout.bounds(name))]
    index: dict[Hashable, Any] = {
        dim: np.unique(at)
        for dim, at in zip(layout.plane, (reader.crop.rows, reader.crop.columns), strict=True)
    }
    if layout.depth and reader.layout.dataset.variables[layout.depth].size > 1:
        # The level below the last sets that one's thickness, where there are no bounds.
        order = np.argsort(levels(layout)).tolist()
        index[layout.dims(layout.depth)[0]] = sorted(order[: order.index(list(reader.thickness)[-1]) + 2])
    return layout.dataset[[layout.variable, layout.lat, layout.lon, *axes, *bounds]].isel(index)


def _write(piece: xr.Dataset, path: Path) -> None:
    piece = piece.drop_encoding()
    holders: list[xr.Dataset | xr.Variable] = [piece, *piece.variables.values()]
    for holder in holders:  # Zarr allows any JSON as an attribute; NetCDF does not
        holder.attrs = {
            key: value
            for key, value in holder.attrs.items()
            if np.asarray(value, object).ndim < 2 and np.asarray(value).dtype.kind in "iufU"
            if not key.startswith("_NC")
        }
    piece.to_netcdf(path, engine="netcdf4")
