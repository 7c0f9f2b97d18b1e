"""Building a store from files, to normalized coefficients on disk, beside the plain xarray script."""

import resource
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import xarray as xr

from benchmarks.archives import ARCHIVES, FIRST, Archive
from benchmarks.measuring import Effort, Row, apart, footprint, growth, peak_gigabytes, race, speedup
from studyspec.language.schema.domain import Domain, Grid
from studyspec.language.schema.stores import SOLE_MEMBER, StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months
from studyspec.runtime.representations.wavelets import DTCWTForward
from studyspec.runtime.sources.read import read
from studyspec.runtime.stores.arrays import Array, read_array
from support.steps import Steps


def with_studyspec(archive: Archive, count: int) -> Array:
    settings = {"quantity": "heat", "depth_mean": (0, 300)} if "level" in archive.axes else {}
    source = Source("benchmark", StoreSpec(path="*.nc", **settings), archive.written())
    months = Months(FIRST, FIRST + count - 1)
    values = read(source, SOLE_MEMBER, months, Grid()).values
    with TemporaryDirectory() as folder:
        store = Steps(Path(folder), Domain()).store({SOLE_MEMBER: values}, months)
        return np.array(read_array(store.train, SOLE_MEMBER, "anomalies"))


def with_xarray(archive: Archive, count: int) -> Array:
    with xr.open_mfdataset(sorted(archive.written().glob("*.nc"))) as files:
        field = regridded(files.temperature.isel(time=slice(count))).load()
    by_month = field.groupby("time.month")
    anomalies = (by_month - by_month.mean()).fillna(0).values.astype(np.float32)
    low, highs = DTCWTForward(J=3)(torch.from_numpy(anomalies)[:, None])
    bands = [low[..., None], *(high.movedim(2, 4).flatten(-2) for high in highs)]
    normalized = [(band - band.mean((0, 1, 2, 3))) / band.std((0, 1, 2, 3)) for band in bands]
    with TemporaryDirectory() as folder:
        np.savez(Path(folder, "store.npz"), anomalies, *normalized)
    return anomalies.reshape(count, -1)


def regridded(field: xr.DataArray) -> xr.DataArray:
    northward = field.lat[0] < field.lat[-1]
    field = field.sel(lat=slice(-31, 31) if northward else slice(31, -31), lon=slice(119, 281))
    if "level" in field.dims:
        levels = field.level.values
        thickness = np.diff(np.clip([0, *(levels[:-1] + levels[1:]) / 2, 5000], 0, 300))
        weights = xr.DataArray(thickness[thickness > 0], dims="level")
        field = field.isel(level=slice(len(weights))).weighted(weights).mean("level")
    return field.interp(lat=Grid().latitudes(), lon=Grid().longitudes())


def with_peak(build, archive: Archive) -> tuple[Array, float]:
    return build(archive, archive.months), peak_gigabytes(resource.getrusage(resource.RUSAGE_SELF))


def timings(archive: Archive, effort: Effort) -> list[float]:
    tenth = partial(with_studyspec, archive, max(12, archive.months // 10))
    tenth(), with_xarray(archive, 12)  # both import more on their first call
    return race(
        effort, *(partial(way, archive, archive.months) for way in (with_studyspec, with_xarray)), tenth
    )


def rows(effort: Effort) -> Iterator[Row]:
    for label, whole in ARCHIVES.items():
        archive = replace(whole, months=whole.months // effort.shrink)
        archive.written()
        (found, our_peak), (expected, peak) = (
            apart(with_peak, way, archive) for way in (with_studyspec, with_xarray)
        )
        np.testing.assert_allclose(found, expected, atol=1e-3)
        ours, theirs, tenth = apart(timings, archive, effort)
        name = f"Store, {label}, {archive.months} months"
        yield speedup(name, ours, theirs, "xarray script", target=2)
        yield growth(f"{name}: growth", ours, tenth, f"{max(12, archive.months // 10)} months", limit=12)
        yield footprint(f"{name}: peak memory", our_peak, limit=1.5, other=f"{peak:.2f} GB, xarray script")
