"""A synthetic record in a NetCDF file, which the product must treat as observed."""

import numpy as np
import xarray as xr

from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import Simulator
from studyspec.months import Months, month_name
from studyspec.runtime.sources.simulator.fields import simulate

RECORD = Months.parse("1985..2018")
PACIFIC = Grid(lat=(-32, 32), lon=(110, 290), grid=(16, 24))


def write_ocean(path, *, scrambled=None, quantity="sst", seed=0, months=RECORD, grid=PACIFIC):
    """`scrambled` names months whose values are replaced by plausible noise."""
    values = simulate(Simulator(seed=seed), quantity, "main", months, grid)
    if scrambled:
        part = Months.parse(scrambled).within(months)
        values[part] += np.random.default_rng(0).normal(0, 0.5, values[part].shape).astype(np.float32)
    coordinates = {
        "time": np.array([f"{month_name(month)}-15" for month in months], "datetime64[ns]"),
        "lat": ("lat", grid.latitudes(), {"units": "degrees_north"}),
        "lon": ("lon", grid.longitudes(), {"units": "degrees_east"}),
    }
    xr.Dataset({quantity: (("time", "lat", "lon"), values, {"units": "degC"})}, coordinates).to_netcdf(path)
