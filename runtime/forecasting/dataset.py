"""The CF dataset that every forecast leaves in."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from studyspec.language.schema.domain import Domain
from studyspec.runtime.stores.arrays import Array
from studyspec.version import VERSION

_SERIES = ("member", "init", "lead")


def with_units(forecasts: xr.Dataset, units: str) -> xr.Dataset:
    for variable in forecasts.data_vars.values() if units else ():
        variable.attrs["units"] = units
    return forecasts


def forecast_dataset(
    quantity: str, fields: Array | None, indices: Mapping[str, Array], issued: Sequence[str], domain: Domain
) -> xr.Dataset:
    """From (seed, window, lead, ...) anomalies. `init` is the last observed month, and lead 1 the next."""
    variables = {
        name: (_SERIES, values, {"long_name": f"{name} anomaly"}) for name, values in indices.items()
    }
    dataset = xr.Dataset(variables)
    if fields is not None:
        dataset[quantity] = (*_SERIES, "lat", "lon"), fields, {"long_name": f"{quantity} anomaly"}
    inits, leads = np.array(issued, "datetime64[M]"), np.arange(1, domain.horizon + 1)
    dataset = dataset.assign_coords(
        member=("member", np.arange(1, dataset.sizes["member"] + 1), {"standard_name": "realization"}),
        init=("init", inits.astype("datetime64[s]"), {"standard_name": "forecast_reference_time"}),
        lead=("lead", leads, {"standard_name": "forecast_period", "units": "months"}),
        valid_time=(
            ("init", "lead"),
            (inits[:, None] + leads).astype("datetime64[s]"),
            {"standard_name": "time"},
        ),
        lat=("lat", domain.latitudes(), {"standard_name": "latitude", "units": "degrees_north"}),
        lon=("lon", domain.longitudes(), {"standard_name": "longitude", "units": "degrees_east"}),
    )
    for coordinate in dataset.coords.values():
        coordinate.encoding["_FillValue"] = None  # CF forbids missing values in a coordinate
    return dataset.assign_attrs(
        Conventions="CF-1.10",
        source=f"studyspec {VERSION}",
        comment="init is the last observed month, and lead 1 the month after it.",
    )
