"""One clean record, and writers that imitate how the archives would lay it out.

A writer takes the record and a folder, and returns the settings of a store that reads what it wrote.
"""

import gzip

import cftime
import numpy as np
import xarray as xr

from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import SOLE_MEMBER, StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months
from studyspec.runtime.sources.ocean import fill_gaps
from studyspec.runtime.sources.read import read

MONTHS = Months.parse("2007-07..2008-06")
GODAS_LEVELS = np.array([*range(5, 226, 10), 238, 262, 303, 366, 459, 584, 747, 949], float)
GODAS_LEVELS = np.append(GODAS_LEVELS, [1193, 1479, 1807, 2174, 2579, 3016, 3483, 3972, 4478])


def source(folder, **settings):
    return Source("ocean", StoreSpec(**settings), folder)


def load(folder, months=MONTHS, grid=None, member=SOLE_MEMBER, **settings):
    field = read(source(folder, **settings), member, months, grid or Grid())
    fill_gaps(field.values)
    return field


def record(months=MONTHS, step=4.0, seed=0):
    """Synthetic SST round the tropics, with an island. Its `time` holds month numbers."""
    lat, lon = np.arange(-36, 36.1, step), np.arange(0, 360, step)
    noise = np.array([np.random.default_rng([seed, m]).normal(0, 0.5, (len(lat), len(lon))) for m in months])
    sst = 28 - (lat[:, None] + 5) ** 2 / 150 + 2 * np.sin(np.radians(lon)) + noise
    sst[:, (lat[:, None] < -12) & (abs(lon - 136) < 14)] = np.nan
    field = ("time", "lat", "lon"), sst.round(2).astype(np.float32), {"units": "degC"}
    position = {
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    return xr.Dataset({"sst": field}, position | {"time": list(months)})


def dated(data, units="days since 1800-01-01", calendar="standard", at=0.0, bounds=None, dtype=float):
    """Give a record a CF time axis, stamped this share of the way through each month."""
    starts = [
        [cftime.datetime(m // 12, m % 12 + 1, 1, calendar=calendar) for m in (n, n + 1)]
        for n in data.time.values
    ]
    edges = cftime.date2num(starts, units, calendar).astype(float)
    stamps = (edges[:, 0] + at * (edges[:, 1] - edges[:, 0])).astype(dtype)
    data = data.assign_coords(time=("time", stamps, {"units": units, "calendar": calendar}))
    if bounds:
        data[bounds] = ("time", "nv"), edges
        data.time.attrs["bounds"] = bounds
    return data


def kelvin(data):
    return data.assign(sst=(data.sst + 273.15).assign_attrs(units="K"))


def north_first(data):
    return data.isel(lat=slice(None, None, -1))


def west_at(data, west):
    return data.assign_coords(lon=((data.lon - west) % 360 + west).assign_attrs(data.lon.attrs)).sortby("lon")


def two_dimensional(data):
    """The same points, described as an ocean model would."""
    lat, lon = xr.broadcast(data.lat, data.lon)
    position = {
        "latitude": (("j", "i"), lat.values, lat.attrs),
        "longitude": (("j", "i"), lon.values, lon.attrs),
    }
    return data.drop_vars(["lat", "lon"]).rename_dims(lat="j", lon="i").assign_coords(position)


def save(data, folder, name="sst.nc", **options):
    data.to_netcdf(folder / name, **options)
    return {"path": name}


def clean(data, folder):
    return save(dated(data), folder)


def _era5(data):
    return north_first(kelvin(data)).rename(lat="latitude", lon="longitude")


def era5_old(data, folder):
    """Packed integers, with the last months under a second `expver`."""
    data = _era5(dated(data, "hours since 1900-01-01 00:00:00.0", "gregorian", dtype=np.int32))
    final = data.time < data.time[-2]
    data = xr.concat(
        [data.where(final), data.where(~final)], xr.DataArray([1, 5], dims="expver", name="expver")
    )
    representation = {"dtype": "int16", "scale_factor": 5e-4, "add_offset": 293.0, "_FillValue": -32767}
    return save(data.transpose("time", ...), folder, encoding={"sst": representation}, format="NETCDF3_64BIT")


def era5_new(data, folder):
    data = _era5(dated(data, "seconds since 1970-01-01", "proleptic_gregorian", dtype=np.int64))
    data = data.assign_coords(number=0, expver=("time", ["0001"] * data.sizes["time"]))
    return save(data.rename(time="valid_time"), folder, encoding={"sst": {"zlib": True}})


def era5_date(data, folder):
    digits = data.time.values // 12 * 10000 + (data.time.values % 12 + 1) * 100 + 1
    return save(_era5(data).assign_coords(time=digits).rename(time="date"), folder)


def ersst_psl(data, folder):
    encoding = {"sst": {"missing_value": np.float32(-9.96921e36), "_FillValue": None}}
    return save(north_first(dated(data, bounds="time_bnds")), folder, encoding=encoding)


def ersst_ncei(data, folder):
    """A file a month, with a second variable, one level, and a calendar that changes in 2008."""
    data = data.assign(sst=data.sst.assign_attrs(standard_name="sea_surface_temperature"))
    data = data.assign(ssta=(data.sst - 25).drop_attrs().assign_attrs(units="degree_C")).expand_dims(
        lev=[0.0], axis=1
    )
    for month in data.time.values:
        old, new = ("minutes since 1854-01-01 00:00", "360_day"), ("days since 1854-01-15", "gregorian", 0.46)
        one = dated(data.sel(time=[month]), *(old if month < 2008 * 12 else new))
        save(
            one,
            folder,
            f"ersst.v5.{month // 12}{month % 12 + 1:02d}.nc",
            encoding={"sst": {"_FillValue": -999}},
        )
    return {"path": "ersst.v5.*.nc"}


def hadisst(data, folder):
    """Gzip, longitudes from −180, and the ice flag on every other month's land."""
    data = data.assign(sst=data.sst.fillna(xr.where(data.time % 2, -1000, np.nan)).astype(np.float32))
    data.sst.attrs["units"] = "C"
    data = north_first(west_at(dated(data, "days since 1870-1-1", at=0.5, dtype=np.float32), -180))
    save(data, folder, encoding={"sst": {"_FillValue": -1e30}}, format="NETCDF3_CLASSIC")
    (folder / "sst.nc.gz").write_bytes(gzip.compress((folder / "sst.nc").read_bytes(), 1))
    (folder / "sst.nc").unlink()
    return {"path": "sst.nc.gz"}


def cobe(data, folder):
    """Months before the reference date."""
    data = north_first(dated(data, "days since 2091-1-1 00:00:00"))
    return save(data, folder, encoding={"sst": {"missing_value": np.float32(1e20), "_FillValue": None}})


def godas(data, folder):
    """Yearly files in kelvin, whose top 300 m have the record's temperature."""
    depth = xr.DataArray(
        GODAS_LEVELS[:28], dims="level", name="level", attrs={"units": "m", "positive": "down"}
    )
    column = kelvin(data).sst.expand_dims(level=depth.values, axis=1).assign_coords(level=depth)
    column = column.where(depth < 310, 277).astype(np.float32).assign_attrs(units="K")
    for year, part in column.to_dataset(name="pottmp").groupby(column.time // 12):
        save(dated(part.assign(date=part.time * 1)), folder, f"pottmp.{year}.nc")
    return {"path": "pottmp.*.nc", "quantity": "heat", "depth_mean": (0, 300)}


def cmip6(data):
    data = dated(data, "days since 0001-01-01", "noleap", at=0.5, bounds="time_bnds").rename(sst="tos")
    data.tos.encoding["_FillValue"] = np.float32(1e20)
    return data


def cmip6_native(data, folder):
    return save(two_dimensional(west_at(cmip6(data), -280)), folder)


def month_end(data, folder):
    return save(dated(data, calendar="360_day", at=1.0, bounds="time_bound"), folder)


def one_day_bounds(data, folder):
    """As IITM-ESM."""
    data = dated(data, at=0.5, bounds="time_bnds").assign_attrs(frequency="mon")
    data.time_bnds[:] = data.time.values[:, None] + [-0.5, 0.5]
    return save(data, folder)


def guessed_bounds(data, folder):
    """Stamps on the first of the month, and bounds halfway between them."""
    data = dated(data, bounds="time_bnds")
    stamps = np.pad(data.time.values, 1, "reflect", reflect_type="odd")
    edges = (stamps[:-1] + stamps[1:]) / 2
    data.time_bnds[:] = np.column_stack([edges[:-1], edges[1:]])
    return save(data, folder)


def months_since(data, folder):
    time = "time", data.time.values - 1960 * 12 + 0.5, {"units": "months since 1960-01-01", "calendar": "360"}
    return save(
        data.assign_coords(time=time).transpose("lon", "time", "lat").rename(time="T", lat="Y", lon="X"),
        folder,
    )


def as_days(data):
    """Each month's days, which swing about its mean."""
    edges = dated(data, bounds="edges").edges.values.astype(int)
    lengths = edges[:, 1] - edges[:, 0]
    swing = np.concatenate([np.linspace(-1, 1, length, dtype=np.float32) for length in lengths])
    days = data.isel(time=np.repeat(np.arange(len(lengths)), lengths))
    days = days.assign(sst=days.sst.copy(data=days.sst.values + swing[:, None, None]))
    return days.assign_coords(
        time=("time", np.arange(edges[0, 0], edges[-1, 1]), {"units": "days since 1800-01-01"})
    )


def daily(data, folder):
    days = as_days(data)
    save(days.isel(time=slice(45)), folder, "b.nc")
    save(days.isel(time=slice(45, None)), folder, "a.nc")
    return {"path": "*.nc"}


def zarr_v2(data, folder):
    cmip6(data).to_zarr(folder / "tos.zarr", zarr_format=2, encoding={"tos": {"chunks": (5, 999, 999)}})
    return {"path": "tos.zarr"}


def zarr_v3(data, folder):
    dated(data).to_zarr(folder / "sst.zarr", zarr_format=3, consolidated=False)
    return {"path": "sst.zarr"}


WRITERS = (
    *(era5_old, era5_new, era5_date, ersst_psl, ersst_ncei, hadisst, cobe, godas),
    *(cmip6_native, month_end, months_since, daily, zarr_v2, zarr_v3),
    *(one_day_bounds, guessed_bounds),
)
