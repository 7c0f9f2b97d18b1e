"""Synthetic files in the place of the data that the manual's reader must bring."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from studyspec.language.schema.domain import Grid
from studyspec.months import Months
from support.ocean import write_ocean

OBSERVED = Months.parse("1980..2020")
WORLD = Grid(lat=(-60, 60), lon=(0, 360), grid=(24, 72))


def write_plume(folder):
    """Damped persistence with noise, in the layout of the IRI plume."""
    write_ocean(folder / "sst.nc", months=OBSERVED)
    box = xr.load_dataarray(folder / "sst.nc").sel(lat=slice(-5, 5), lon=slice(190, 240)).mean(["lat", "lon"])
    index = (box.groupby("time.month") - box.groupby("time.month").mean()).to_series()["2002":]
    random = np.random.default_rng(0)
    rows = [
        (f"{month:%Y-%m}", lead, kind, f"model {kind}", value * 0.9**lead + random.normal(0, 0.1))
        for month, value in index.items()
        for lead in range(2, 11)
        for kind in "DS"
    ]
    table = pd.DataFrame(rows, columns=["init", "lead", "kind", "model", "nino34"])
    table.to_csv(folder / "plume.csv", index=False)


def write_benchmark_data(folder):
    for name in ("global", "cmip6"):
        (folder / "data" / name).mkdir(parents=True)
    write_ocean(folder / "data/global/sst.mnmean.nc", months=OBSERVED, grid=WORLD)
    write_ocean(folder / "data/global/sshg.1980.nc", months=OBSERVED, grid=WORLD, quantity="ssh")
    write_ocean(model := folder / "data/cmip6/model.nc", months=Months.parse("1850..2014"), seed=1)
    xr.load_dataset(model).assign_attrs(source_id="synthetic").to_netcdf(model)


def copy_published(folder):
    derived = shutil.ignore_patterns("artifacts", "cache", "reports", "results.duckdb")
    shutil.copytree(Path(__file__).parents[2] / "published", folder / "published", ignore=derived)
