import shutil

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid
from studyspec.months import Months
from studyspec.runtime.sources.read import members
from support import layouts
from support.layouts import MONTHS, clean, dated, load, record, save, source

CALENDARS = [
    "standard",
    "proleptic_gregorian",
    "julian",
    "noleap",
    "365_day",
    "all_leap",
    "366_day",
    "360_day",
]
DOMAINS = [Grid(), Grid(lon=(-60, 20)), Grid(lon=(0, 360)), Grid(lat=(-10, 30), lon=(300, 400), grid=(8, 16))]


@pytest.mark.parametrize("writer", layouts.WRITERS)
def test_each_archive_layout_reads_like_the_clean_file(writer, tmp_path, tmp_path_factory):
    other = tmp_path_factory.mktemp("clean")
    expected = load(other, **clean(record(), other)).values
    np.testing.assert_allclose(load(tmp_path, **writer(record(), tmp_path)).values, expected, atol=1e-3)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    changes=st.lists(st.sampled_from([layouts.kelvin, layouts.north_first]), unique=True),
    west=st.sampled_from([0, -180, 20, -280, 200]),
    curvilinear=st.booleans(),
    order=st.permutations(range(3)),
    calendar=st.sampled_from(CALENDARS),
    units=st.sampled_from(
        ["days since 1850-1-1", "hours since 0001-01-01", "seconds since 2030-06-15 12:00"]
    ),
    stamp=st.sampled_from([(0.0, None), (0.5, None), (0.99, None), (1.0, "time_bnds")]),
    cut=st.integers(1, 11),
    backwards=st.booleans(),
    grid=st.sampled_from(DOMAINS),
)
@pytest.mark.slow
def test_mixed_layouts_read_alike(
    tmp_path_factory, changes, west, curvilinear, order, calendar, units, stamp, cut, backwards, grid
):
    folder, data = tmp_path_factory.mktemp("mixed"), record()
    expected = load(folder, grid=grid, **clean(data, folder)).values
    for change in changes:
        data = change(data)
    data = layouts.west_at(dated(data, units, calendar, *stamp), west)
    data["sst"] = data.sst.transpose(*(data.sst.dims[axis] for axis in order))
    data = layouts.two_dimensional(data) if curvilinear else data
    data = data.isel(time=slice(None, None, -1 if backwards else 1))
    save(data.isel(time=slice(cut)), folder, "part1.nc")
    save(data.isel(time=slice(cut, None)), folder, "part0.nc")
    np.testing.assert_allclose(load(folder, grid=grid, path="part*.nc").values, expected, atol=1e-4)


def test_digest_ignores_place_splitting_direction_and_other_months(tmp_path):
    first = load(tmp_path, **clean(record(), tmp_path)).digest
    moved = tmp_path / "moved [1]"
    moved.mkdir()
    shutil.copy(tmp_path / "sst.nc", moved)
    longer = record(Months(MONTHS.first - 2, MONTHS.last + 3))
    longer.sst.loc[{"lon": 40}] += 1
    assert load(moved, path="*.nc").digest == first
    assert load(moved, **layouts.ersst_ncei(longer, moved)).digest == first
    assert load(moved, **layouts.hadisst(longer, moved)).digest == first


def test_digest_follows_a_value_and_the_settings(tmp_path):
    data = record()
    digests = {load(tmp_path, **clean(data, tmp_path)).digest}
    digests.add(load(tmp_path, path="sst.nc", regrid="conservative").digest)
    digests.add(load(tmp_path, path="sst.nc", grid=Grid(grid=(8, 16))).digest)
    data.sst.loc[{"time": MONTHS.last, "lat": 0, "lon": 200}] += 0.01
    digests.add(load(tmp_path, **clean(data, tmp_path)).digest)
    assert len(digests) == 4


def test_bounds_may_have_their_own_units(tmp_path):
    expected = load(tmp_path, **clean(record(), tmp_path)).digest
    data = dated(record(), "days since 2007-08-01", at=1.0)
    edges = dated(record(), "hours since 2007-07-01", bounds="edges").edges.values
    data["time_bnds"] = ("time", "nv"), edges, {"units": "hours since 2007-07-01"}
    assert load(tmp_path, **save(data, tmp_path)).digest == expected


def nemo(data, block, placeholder):
    """The record on a 2-D grid, with a block of land that has no positions."""
    data = layouts.two_dimensional(dated(data.where(~block)))
    block = block.transpose("lat", "lon").values
    return data.assign_coords(
        {name: data[name].where(~block, placeholder) for name in ("latitude", "longitude")}
    )


@pytest.mark.parametrize("placeholder", [np.nan, 0, -1])
@pytest.mark.parametrize("regrid", ["bilinear", "conservative"])
def test_land_blocks_without_positions_are_land(placeholder, regrid, tmp_path):
    data = record()
    land, block = ((abs(data.lat) < 30 - inset) & (abs(data.lon - 200) < 46 - inset) for inset in (0, 4))
    data = data.where(~land)
    expected = load(tmp_path, regrid=regrid, **save(layouts.two_dimensional(dated(data)), tmp_path)).values
    found = load(tmp_path, regrid=regrid, **save(nemo(data, block, placeholder), tmp_path)).values
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_land_block_does_not_excuse_a_domain_that_is_not_covered(tmp_path):
    data = record().sel(lon=slice(0, 260))
    block = (data.lat < -16) & (abs(data.lon - 136) < 10)
    with pytest.raises(InputError, match="does not cover the domain"):
        load(tmp_path, **save(nemo(data, block, 0), tmp_path))


def test_other_months_are_never_loaded(tmp_path):
    settings = layouts.zarr_v2(record(), tmp_path)
    (tmp_path / "tos.zarr/tos/1.0.0").write_bytes(b"sealed")
    assert len(load(tmp_path, Months(MONTHS.first, MONTHS.first + 4), **settings).values) == 5
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path, Months(MONTHS.first, MONTHS.first + 5), **settings)


def test_other_months_are_never_judged(tmp_path):
    data = record(Months(MONTHS.first, MONTHS.last + 4))
    data.sst[-4:] = 1e6
    data = data.isel(time=[*range(12), 13, 13, 15])
    assert np.nanmax(load(tmp_path, **clean(data, tmp_path)).values) < 35


def test_a_glob_groups_files_by_source_id(tmp_path):
    for name, model, seed, part in [
        ("1", "B", 1, slice(6)),
        ("2", "A", 2, slice(12)),
        ("3", "B", 1, slice(6, 12)),
    ]:
        save(dated(record(seed=seed)).isel(time=part).assign_attrs(source_id=model), tmp_path, f"m{name}.nc")
    expected = load(tmp_path, **clean(record(seed=1), tmp_path)).digest
    assert members(source(tmp_path, members="m*.nc")) == ("A", "B")
    assert load(tmp_path, member="B", members="m*.nc").digest == expected
    assert load(tmp_path, member="B", path="m*.nc", members={"B": {}}).digest == expected
    assert load(tmp_path, member="C", members={"C": {"path": "m[13].nc"}}).digest == expected
    with pytest.raises(InputError, match="no file has the source_id Z"):
        load(tmp_path, member="Z", path="m*.nc", members={"Z": {}})
    with pytest.raises(InputError, match="has no `source_id`"):
        members(source(tmp_path, members="*.nc"))


@pytest.mark.parametrize("writer", [layouts.zarr_v2, layouts.zarr_v3, layouts.hadisst])
def test_a_remote_path_reads_like_a_local_one(writer, server, tmp_path):
    path = writer(record(), server.folder)["path"]
    assert load(tmp_path, path=f"{server.url}/{path}").digest == load(server.folder, path=path).digest


def test_remote_zarr_goes_through_the_proxy(server, tmp_path, monkeypatch):
    path = layouts.zarr_v2(record(), server.folder)["path"]
    monkeypatch.setenv("http_proxy", server.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    load(tmp_path, path=f"{server.url}/{path}")
    assert server.requests and all(request.startswith("http://") for request in server.requests)


def test_a_rare_hole_is_filled_from_its_own_month(tmp_path):
    months = Months.parse("2000..2009")
    data = record(months)
    signal = xr.DataArray(np.random.default_rng(0).normal(size=120).astype(np.float32), dims="time")
    data["sst"] = (data.sst[0].drop_vars("time") + signal).assign_attrs(units="degC").transpose("time", ...)
    whole = load(tmp_path, months, **clean(data, tmp_path)).values
    data.sst.loc[{"time": months.first + 50, "lat": [0, 4], "lon": [200, 204]}] = np.nan
    field = load(tmp_path, months, **clean(data, tmp_path))
    assert not np.array_equal(field.values, whole, equal_nan=True)
    np.testing.assert_array_equal(np.isnan(field.values), np.isnan(whole))
    np.testing.assert_allclose(field.values, whole, atol=1)


@pytest.mark.parametrize(
    ("units", "name", "convert", "offset"),
    [
        ("degF", "sst", lambda c: c * 1.8 + 32, 0),
        ("", "sst", lambda c: c + 273.15, 0),
        ("degrees Celsius", "sst", lambda c: c, 0),
        ("K", "sst_anomaly", lambda c: c - 25, -25),
    ],
)
def test_temperatures_come_in_celsius(tmp_path, units, name, convert, offset):
    data = record()
    expected = load(tmp_path, **clean(data, tmp_path)).values + offset
    data = convert(data.sst).assign_attrs(units=units).to_dataset(name=name)
    np.testing.assert_allclose(load(tmp_path, **clean(data, tmp_path)).values, expected, atol=1e-4)


@pytest.mark.parametrize("planted", [28.0, np.nan, 0.0, 49.5, 300.0])
def test_values_and_refusals_do_not_depend_on_how_many_steps_are_taken_at_once(
    tmp_path, monkeypatch, planted
):
    data = record()
    data.sst[8:, 9, 50] = planted
    settings, outcomes = clean(data, tmp_path), set()
    for size in (1, 3000, 10**6):
        monkeypatch.setattr("studyspec.runtime.sources.field_reader._BATCH_VALUES", size)
        try:
            field = load(tmp_path, **settings)
            outcomes.add((field.digest, field.values.tobytes()))
        except InputError as error:
            outcomes.add(str(error))
    (outcome,) = outcomes
    assert isinstance(outcome, str) == (planted != 28)


def test_a_files_dates_are_read_again_once_it_changes(tmp_path):
    load(tmp_path, **clean(record(), tmp_path))
    later = Months(MONTHS.first + 12, MONTHS.last + 24)
    assert len(load(tmp_path, later, **clean(record(later), tmp_path)).values) == len(later)
