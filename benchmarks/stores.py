"""Time reading large synthetic archives, against the plain xarray script. That script needs dask.

    python benchmarks/stores.py

It writes up to 3 GB at a time to a temporary folder. Each reading runs in a fresh process, three times;
the median is shown, without the time to import.
"""

import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import SOLE_MEMBER, StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months
from studyspec.runtime.sources.read import read

FIRST = 1980 * 12
QUARTER_DEGREE = {"lat": np.linspace(90, -90, 721), "lon": np.arange(1440) / 4}
DEEP = [238, 262, 303, 366, 459, 584, 747, 949, 1193, 1479, 1807, 2174, 2579, 3016, 3483, 3972, 4478]
GODAS = {
    "level": np.array([*range(5, 226, 10), *DEEP], float),
    "lat": np.linspace(-74.5, 64.5, 418),
    "lon": np.arange(360) + 0.5,
}
UNITS = {"time": "days since 1980-01-01", "level": "m", "lat": "degrees_north", "lon": "degrees_east"}


def write(path, axes, months, dtype="f4", **storage):
    axes = {"time": np.array(months) * 30.0} | axes
    noise = np.random.default_rng(0).normal(0, 0.3, [len(axis) for axis in axes.values()][1:])
    field = (300 - axes["lat"][:, None] ** 2 / 330 + noise).round(2).astype(np.float32)
    with netCDF4.Dataset(path, "w") as file:
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
            file[name].units = UNITS[name]
        file["time"].calendar = "360_day"
        variable = file.createVariable("temperature", dtype, list(axes), fill_value=-32767, **storage)
        variable.setncatts(
            {"units": "K"} | ({"scale_factor": 1e-3, "add_offset": 290.0} if dtype == "i2" else {})
        )
        for index, month in enumerate(months):
            variable[index] = field + month % 7 / 4


def packed(folder):
    write(folder / "sst.nc", QUARTER_DEGREE, range(480), "i2")
    return 480, {}


def compressed(folder):
    write(folder / "sst.nc", QUARTER_DEGREE, range(480), zlib=True, complevel=1, chunksizes=(1, 361, 720))
    return 480, {}


def levels(folder):
    for year in range(10):
        write(folder / f"pottmp.{1980 + year}.nc", GODAS, range(12 * year, 12 * year + 12))
    return 120, {"quantity": "heat", "depth_mean": (0, 300)}


def with_studyspec(folder, count, settings):
    source = Source("benchmark", StoreSpec(path="*.nc", **settings), folder)
    return read(source, SOLE_MEMBER, Months(FIRST, FIRST + count - 1), Grid()).values


def with_xarray(folder, count, settings):
    field = xr.open_mfdataset(sorted(folder.glob("*.nc"))).temperature.isel(time=slice(count))
    field = field.sel(lat=slice(-31, 31) if settings else slice(31, -31), lon=slice(119, 281))
    if settings:
        edges = np.clip([0, *(GODAS["level"][:-1] + GODAS["level"][1:]) / 2, 5000], 0, 300)
        thickness = xr.DataArray(np.diff(edges)[:26], dims="level")
        field = field.isel(level=slice(26)).weighted(thickness).mean("level")
    return field.interp(lat=Grid().latitudes(), lon=Grid().longitudes()).values - 273.15


def timed(reader, *arguments):
    if reader is with_xarray:
        import dask.array  # noqa: F401
        import scipy.interpolate  # noqa: F401
    start = time.perf_counter()
    values = reader(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - start, peak, values


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(reader, folder, count, settings):
    seconds, peaks, values = zip(
        *(apart(timed, reader, folder, count, settings) for _ in range(3)), strict=True
    )
    print(f"  {reader.__name__:15} {count:4} months {statistics.median(seconds):6.2f} s {max(peaks):6.0f} MB")
    return values[0]


def main():
    for archive in (packed, compressed, levels):
        with tempfile.TemporaryDirectory() as name:
            print(archive.__name__)
            count, settings = apart(archive, Path(name))
            measure(with_studyspec, Path(name), count // 10, settings)
            ours, plain = (measure(way, Path(name), count, settings) for way in (with_studyspec, with_xarray))
            print(f"  largest difference {np.abs(ours - plain).max():.1e} °C", flush=True)


if __name__ == "__main__":
    main()
