"""Gridded forecasts in climpred's convention: `init`, `lead` and an optional `member`."""

from pathlib import Path

import numpy as np
import xarray as xr

from studyspec.language.schema.domain import Grid
from studyspec.months import month_name, month_number
from studyspec.plan.settings import OutsideSettings
from studyspec.runtime.sources.opening import Unreadable, failing_as, opened
from studyspec.runtime.sources.regrid import rectilinear
from studyspec.runtime.stores.arrays import Array

_SPELLINGS = {"latitude": "lat", "longitude": "lon"}
_DIMENSIONS = ("init", "lead", "lat", "lon")


def read_gridded(file: Path, settings: OutsideSettings) -> tuple[Array, Array, Array]:
    """Ascending inits, the leads, and the ensemble mean as (init, lead, cell) on the study's grid."""
    with opened(str(file)) as raw:
        with failing_as("cannot be decoded"):
            coder = xr.coders.CFDatetimeCoder(use_cftime=True)
            dataset = xr.decode_cf(raw, decode_times=coder, decode_timedelta=False)
        dataset = dataset.rename({old: new for old, new in _SPELLINGS.items() if old in dataset.dims})
        field = _variable(dataset, settings.variable)
        inits = _inits(field)
        values = _ensemble_means(field, settings.domain)
        order = np.argsort(inits)
        return inits[order], _leads(field), values[order]


def exported_from(file: Path) -> list[str]:
    """The checkpoints that `forecast` names in its own files."""
    with opened(str(file)) as dataset:
        return str(dataset.attrs.get("checkpoint_sha256", "")).split()


def _variable(dataset: xr.Dataset, name: str | None) -> xr.DataArray:
    fit = [
        str(key) for key, one in dataset.data_vars.items() if set(one.dims) - {"member"} == set(_DIMENSIONS)
    ]
    if not fit:
        raise Unreadable("has no variable with the dimensions init, lead, lat, lon and, optionally, member.")
    if name not in fit and (name or len(fit) > 1):
        raise Unreadable(f"has the forecasts {', '.join(fit)}. Name one as `variable`.")
    if missing := [dimension for dimension in _DIMENSIONS if dimension not in dataset.coords]:
        raise Unreadable(f"gives no values for its dimension {missing[0]}. Add that coordinate.")
    return dataset[name or fit[0]]


def _inits(field: xr.DataArray) -> Array:
    if field["init"].dtype.kind != "O":
        raise Unreadable(
            "has an `init` that is not a date. Give it CF units, such as `days since 1980-01-01`."
        )
    inits = [month_number(date.year, date.month) for date in field["init"].to_numpy()]
    if repeated := [month for month in inits if inits.count(month) > 1]:
        raise Unreadable(
            f"has several inits in {month_name(repeated[0])}. Keep one a month, or use `member`."
        )
    return np.array(inits)


def _leads(field: xr.DataArray) -> Array:
    units = str(field["lead"].attrs.get("units", "months"))
    if not units.lower().startswith("month"):
        raise Unreadable(f"counts its leads in {units}. They must be months.")
    return field["lead"].to_numpy().astype(float)


def _ensemble_means(field: xr.DataArray, grid: Grid) -> Array:
    """One init at a time, so that a large ensemble is never in memory."""
    lat, lon = (np.round(field[name].to_numpy().astype(float), 4) for name in ("lat", "lon"))
    crop = rectilinear.crop(lat, lon, grid, "bilinear")
    field = field if "member" in field.dims else field.expand_dims("member")
    values = []
    for position in range(field.sizes["init"]):
        maps = field.isel(init=position).mean("member").transpose("lead", "lat", "lon").to_numpy()
        points = maps[:, crop.rows][:, :, crop.columns].reshape(len(maps), -1)[:, crop.used]
        values.append([crop.regrid(lead) for lead in points])
    return np.array(values)
