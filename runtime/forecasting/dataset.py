"""The CF dataset that every forecast leaves in."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from studyspec import __version__
from studyspec.language.schema.domain import Domain
from studyspec.runtime.stores.arrays import Array

_TEMPERATURES = ("sst", "heat")
_SERIES = ("member", "init", "lead")


def forecast_dataset(
    quantity: str, fields: Array | None, indices: Mapping[str, Array], issued: Sequence[str], domain: Domain
) -> xr.Dataset:
    """From (seed, window, lead, ...) anomalies. `init` is the last observed month, and lead 1 the next."""
    units = {"units": "degC"} if quantity in _TEMPERATURES else {}
    variables = {
        name: (_SERIES, values, {"long_name": f"{name} anomaly"} | units) for name, values in indices.items()
    }
    dataset = xr.Dataset(variables)
    if fields is not None:
        dataset[quantity] = (*_SERIES, "lat", "lon"), fields, {"long_name": f"{quantity} anomaly"} | units
    inits, leads = np.array(issued, "datetime64[M]"), np.arange(1, domain.horizon + 1)
    return dataset.assign_coords(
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
    ).assign_attrs(
        Conventions="CF-1.10",
        source=f"studyspec {__version__}",
        comment="init is the last observed month, and lead 1 the month after it.",
    )
