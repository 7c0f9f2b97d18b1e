import re

import numpy as np
import pytest

from studyspec.errors import InputError
from studyspec.months import Months
from support import layouts
from support.layouts import MONTHS, as_days, clean, dated, kelvin, load, record, save


def with_units(data, units):
    return data.assign(sst=data.sst.assign_attrs(units=units))


def blanked(data, **where):
    data.sst.loc[where] = np.nan
    return data


def later(data):
    return data.assign_coords(time=data.time.copy(data=data.time.values + 365))


def patchy(data):
    return blanked(data, time=list(MONTHS)[3:6], lat=[0, 4], lon=[200, 204])


FAULTS = {
    "gap": (lambda d: dated(d.drop_isel(time=4)), "gap: it lacks 2007-11"),
    "duplicate": (lambda d: dated(d.isel(time=[*range(12), 2])), "duplicate of 2007-09"),
    "seasonal": (lambda d: dated(d.isel(time=slice(None, None, 3))), "not monthly"),
    "period": (lambda d: dated(d.isel(time=slice(10))), "2008-05 is not covered"),
    "latitudes": (lambda d: dated(d.sel(lat=slice(-20, 20))), "does not cover the domain"),
    "longitudes": (lambda d: dated(d.sel(lon=slice(130, 300))), "does not cover the domain"),
    "far side": (lambda d: dated(layouts.west_at(d, -180).sel(lon=slice(-100, 150))), "does not cover"),
    "curvilinear": (lambda d: layouts.two_dimensional(dated(d.sel(lon=slice(130, 300)))), "does not cover"),
    "coarse": (lambda d: dated(d.isel(lon=slice(None, None, 9))), "too coarse"),
    "ambiguous": (lambda d: dated(d.assign(skin=d.sst)), "`variable` to one of: sst, skin"),
    "kelvin as celsius": (lambda d: dated(with_units(kelvin(d), "degC")), "2007-07 .* `units: auto`"),
    "celsius as kelvin": (lambda d: dated(with_units(d, "K")), "2007-07 .* `units: auto`"),
    "metres": (lambda d: dated(with_units(d, "m")), "no temperature"),
    "land as 0": (lambda d: dated(d.fillna(0)), "stores land as 0"),
    "land as 0 K": (lambda d: dated(kelvin(d).fillna(0)), "stores land as 0"),
    "land as 273.15 K": (lambda d: dated(kelvin(d.fillna(0))), "stores land as 0"),
    "undeclared fill": (lambda d: dated(d.fillna(-999)), r"missing_values: \[-999\]"),
    "mild fill": (lambda d: dated(d.fillna(-9.99)), r"missing_values: \[-9.99\]"),
    "dropout": (lambda d: dated(d.where((d.time != MONTHS.last) | (d.lon != 200), 0)), "0 °C in 2008-06"),
    "stale bounds": (lambda d: dated(d, bounds="time_bnds").pipe(later), "its bounds say 2007-07"),
    "patchy": (lambda d: dated(patchy(d)), "missing in 3 of 12 months, first in 2007-10"),
    "empty month": (lambda d: dated(blanked(d, time=MONTHS.last)), "no value in the domain in 2008-06"),
    "half a month": (lambda d: dated(blanked(d, time=MONTHS.last, lat=slice(0, 40))), "ocean in 2008-06"),
    "zero month": (lambda d: dated(d.where(d.time != MONTHS.last, 0)), "only zeros in 2008-06"),
    "first day": (lambda d: as_days(d).drop_isel(time=31), "only part of 2007-08"),
    "middle day": (lambda d: as_days(d).drop_isel(time=40), "only part of 2007-08"),
    "last day": (lambda d: as_days(d).drop_isel(time=-1), "only part of 2008-06"),
    "day twice": (lambda d: as_days(d).isel(time=[*range(366), 40]), "duplicate of 2007-08"),
    "undated": (lambda d: d, "cannot be dated"),
    "no time": (lambda d: d.isel(time=0, drop=True), "no time axis"),
    "ensemble": (lambda d: dated(d).expand_dims(number=3), "dimension number of length 3"),
    "levels": (lambda d: dated(d).expand_dims(depth=[5.0, 15.0]), "depth_mean"),
    "unstructured": (lambda d: dated(d).stack(cell=["lat", "lon"]).reset_index("cell"), "unstructured"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_refused_with_its_file_and_cause(fault, tmp_path):
    spoil, cause = FAULTS[fault]
    with pytest.raises(InputError, match=f"^{re.escape(str(tmp_path / 'sst.nc'))} .*{cause}"):
        load(tmp_path, **save(spoil(record()), tmp_path))


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        ("ambiguous", {"variable": "sst"}),
        ("kelvin as celsius", {"units": "K"}),
        ("metres", {"units": "degC"}),
    ],
)
def test_the_advised_fix_gives_the_clean_values(fault, fix, tmp_path):
    expected = load(tmp_path, **clean(record(), tmp_path)).values
    fixed = load(tmp_path, **save(FAULTS[fault][0](record()), tmp_path), **fix)
    np.testing.assert_allclose(fixed.values, expected, atol=1e-4)


def test_patchy_cells_can_be_filled_or_made_land(tmp_path):
    land = np.isnan(load(tmp_path, **clean(record(), tmp_path)).values)
    clean(patchy(record()), tmp_path)
    np.testing.assert_array_equal(np.isnan(load(tmp_path, path="sst.nc", missing_tolerance=0.3).values), land)
    grown = np.isnan(load(tmp_path, path="sst.nc", missing_as_land=True).values)
    assert (grown == grown[0]).all() and grown.sum() > land.sum()


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4"])
@pytest.mark.parametrize("unlimited", [[], ["time"]])
@pytest.mark.parametrize("lost", [8, 30_000])
def test_a_truncated_file_is_refused(format, unlimited, lost, tmp_path):
    settings = save(dated(record()), tmp_path, format=format, unlimited_dims=unlimited)
    (tmp_path / "sst.nc").write_bytes((tmp_path / "sst.nc").read_bytes()[:-lost])
    with pytest.raises(InputError, match="truncated"):
        load(tmp_path, **settings)


def test_a_truncated_gzip_file_is_refused(tmp_path):
    settings = layouts.hadisst(record(), tmp_path)
    (tmp_path / "sst.nc.gz").write_bytes((tmp_path / "sst.nc.gz").read_bytes()[:-500])
    with pytest.raises(InputError, match="truncated"):
        load(tmp_path, **settings)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "truncated"), (b"GRIB...", "GRIB"), (b"PK\x03\x04", "zip"), (b"<html>", "NetCDF")],
)
def test_another_kind_of_file_is_named(content, cause, tmp_path):
    (tmp_path / "sst.nc").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load(tmp_path, path="sst.nc")


def test_a_lost_zarr_chunk_is_refused(tmp_path):
    settings = layouts.zarr_v2(record(), tmp_path)
    (tmp_path / "tos.zarr/tos/1.0.0").unlink()
    with pytest.raises(InputError, match="no value in the domain in 2007-12"):
        load(tmp_path, **settings)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize(
    ("options", "encoding", "chunk"),
    [
        ({"zarr_format": 2}, {"_FillValue": None}, "1.1.2"),
        (
            {"zarr_format": 3},
            {"dtype": "i2", "scale_factor": 0.01, "add_offset": 25, "_FillValue": -32768},
            "c/1/1/2",
        ),
        ({"zarr_format": 3}, {"fill_value": 25}, "c/0/1/1"),
    ],
)
def test_a_lost_zarr_chunk_that_would_read_as_data_is_refused(options, encoding, chunk, server, tmp_path):
    encoding = {"sst": encoding | {"chunks": (5, 10, 30)}}
    dated(record()).to_zarr(server.folder / "sst.zarr", encoding=encoding, consolidated=True, **options)
    load(server.folder, path="sst.zarr")
    (server.folder / "sst.zarr/sst" / chunk).unlink()
    for path in ("sst.zarr", f"{server.url}/sst.zarr"):
        with pytest.raises(InputError, match=f"lost the chunk sst/{chunk}, which is needed for 2007-07"):
            load(server.folder, path=path)


def test_zarr_chunks_of_land_may_be_left_out(tmp_path):
    def read(data, name, fill, keep=False, **settings):
        encoding = {"sst": {"chunks": (12, 2, 2), "fill_value": fill}}
        dated(data).to_zarr(tmp_path / name, encoding=encoding, consolidated=False, write_empty_chunks=keep)
        return load(tmp_path, path=name, **settings).digest

    data = record(step=8)
    assert read(data, "a", np.nan) == read(data.fillna(0), "b", 0, missing_values=[0])
    with pytest.raises(InputError, match="write_empty_chunks=True"):
        read(data.fillna(20), "c", 20)
    read(data.fillna(20), "d", 20, keep=True)


def test_overlapping_files_are_both_named(tmp_path):
    save(dated(record()), tmp_path, "a.nc")
    save(dated(record(Months(MONTHS.last, MONTHS.last)), at=0.5), tmp_path, "b.nc")
    with pytest.raises(InputError, match=r"a\.nc and .*b\.nc hold a duplicate of 2008-06"):
        load(tmp_path, path="*.nc")


def test_files_on_different_grids_are_refused(tmp_path):
    save(dated(record()).isel(time=slice(6)), tmp_path, "a.nc")
    save(dated(record(step=3)).isel(time=slice(6, 12)), tmp_path, "b.nc")
    with pytest.raises(InputError, match=r"b\.nc differs from .*a\.nc in its grid"):
        load(tmp_path, path="*.nc")
