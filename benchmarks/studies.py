"""What the benchmarks of whole studies share: a NetCDF record, a fresh folder, and `plan`'s estimates."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np
import xarray as xr

from benchmarks import ROOT
from benchmarks.measuring import Row, duration, estimate
from benchmarks.processes import Program, Usage, studyspec
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import SOLE_MEMBER, StoreSpec
from studyspec.months import Months, month_name
from studyspec.runtime.sources.simulator.fields import simulate

FOLDER = ROOT / "build" / "bench"
SECONDS = {"s": 1, "min": 60, "h": 3600}


def record(degrees: int, months: Months) -> Path:
    """A global file of the simulator's temperatures. Call it apart, since it raises the peak memory."""
    path = FOLDER / f"sst-{degrees}-degrees-{len(months)}-months.nc"
    if not path.exists():
        grid = Grid(lat=(-90, 90), lon=(0, 360), grid=(180 // degrees, 360 // degrees))
        values = simulate(StoreSpec(simulator={}).simulator, "sst", SOLE_MEMBER, months, grid)
        time = np.array(list(map(month_name, months)), "datetime64[ns]")
        axes = {"time": time, "lat": grid.latitudes(), "lon": grid.longitudes()}
        FOLDER.mkdir(parents=True, exist_ok=True)
        xr.DataArray(values, axes, name="sst", attrs={"units": "degC"}).to_netcdf(path.with_suffix(".draft"))
        path.with_suffix(".draft").rename(path)
    return path


def fresh(name: str, spec: str) -> Path:
    """A folder with that spec and no workspace. It is left in place, for a look at the results."""
    folder = FOLDER / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "study.yaml").write_text(spec)
    return folder


def execute(name: str, spec: str, program: Program = studyspec) -> tuple[Path, Usage]:
    folder = fresh(name, spec)
    return folder, program(folder, "execute", "--device", "cpu")


def query(folder: Path, sql: str) -> list[tuple]:
    with duckdb.connect(next((folder / "workspace").glob("*.duckdb")), read_only=True) as database:
        return database.sql(sql).fetchall()


def estimates(name: str, spec: str, usage: Usage) -> Iterator[Row]:
    """What `plan` says before anything has run, beside what `execute` took."""
    output = studyspec(fresh("plan", spec), "plan", "--device", "cpu").output
    time, unit, memory = re.search(r"Estimated time: ([\d.]+) (\w+).* memory: ([\d.]+) GB", output).groups()
    yield estimate(f"{name}: estimated time", usage.seconds, float(time) * SECONDS[unit], duration)
    yield estimate(f"{name}: estimated memory", usage.gigabytes, float(memory), "{:.2f} GB".format)
