"""Follow each refusal's advice to the letter, and compare what is then read with the clean record."""

import re

import numpy as np
import pytest
import xarray as xr
from ruamel.yaml import YAML

from studyspec.errors import InputError
from studyspec.months import Months
from support.layouts import MONTHS, clean, dated, kelvin, load, record, save


def follow(folder, choice=0, **settings):
    """Apply the `key: value` that each refusal offers, until the store reads. No advice may come twice."""
    followed = []
    while True:
        try:
            return load(folder, **settings), followed
        except InputError as refusal:
            offers = re.findall(r"`(\w+: [^`]+)`", str(refusal))
            assert offers and offers[choice] not in followed, refusal
            followed.append(offers[choice])
            settings |= YAML(typ="safe").load(offers[choice])


def labelled(data, units):
    return data.assign(sst=data.sst.assign_attrs(units=units))


def kelvin_from(data, month):
    return labelled(data.where(data.time < month, kelvin(data)), "degC")


@pytest.fixture
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return load(folder, **clean(record(), folder)).values


SPOILED = {
    "kelvin as celsius": lambda d: labelled(kelvin(d), "degC"),
    "celsius as kelvin": lambda d: labelled(d, "K"),
    "kelvin from midway": lambda d: kelvin_from(d, MONTHS.first + 5),
    "kelvin as celsius, land as 0": lambda d: labelled(kelvin(d), "degC").fillna(0),
    "no units, land as 999": lambda d: labelled(d, "").fillna(999),
    "land as 0": lambda d: d.fillna(0),
    "land as 0 K": lambda d: kelvin(d).fillna(0),
    "land as 273.15 K": lambda d: kelvin(d.fillna(0)),
    "land as almost 0": lambda d: d.fillna(0.004),
    "land as -9.99": lambda d: d.fillna(-9.99),
    "land as a long number": lambda d: d.fillna(1.2345679e15),
    "two fill values at once": lambda d: d.fillna(xr.where(d.lat < -24, -999, 999)),
    "one fill value after another": lambda d: d.fillna(xr.where(d.time % 2, -999, -99)),
    "an impossible and a possible fill value": lambda d: d.fillna(xr.where(d.lat < -24, -999, 0)),
}


@pytest.mark.parametrize("fault", SPOILED)
def test_advice_on_values_leads_to_the_clean_record(fault, expected, tmp_path):
    field, followed = follow(tmp_path, **clean(SPOILED[fault](record()), tmp_path))
    assert followed
    np.testing.assert_allclose(field.values, expected, atol=1e-4)


@pytest.mark.parametrize("start", [{}, {"units": "K"}, {"units": "degC"}])
def test_true_units_that_change_between_files(start, expected, tmp_path):
    data = dated(kelvin_from(record(), MONTHS.first + 6))
    save(data.isel(time=slice(6)), tmp_path, "a.nc")
    save(data.isel(time=slice(6, 12)), tmp_path, "b.nc")
    field, followed = follow(tmp_path, path="*.nc", **start)
    assert followed == ["units: auto"]
    np.testing.assert_allclose(field.values, expected, atol=1e-4)


def test_one_member_with_wrong_units(expected, tmp_path):
    for name, data in {"A": record(), "B": kelvin(record()), "C": record() * 1.8 + 32}.items():
        save(dated(labelled(data, "degC")).assign_attrs(source_id=name), tmp_path, f"{name}.nc")
    assert follow(tmp_path, members="*.nc", member="B")[1] == ["units: auto"]
    with pytest.raises(InputError, match="this one of its `members`"):
        load(tmp_path, members="*.nc", member="C")
    members = {"A": {}, "B": {}, "C": {"units": "degF"}}
    for name in members:
        field = load(tmp_path, path="*.nc", members=members, units="auto", member=name)
        np.testing.assert_allclose(field.values, expected, atol=1e-4)


def test_two_spellings_of_one_unit(expected, tmp_path):
    save(dated(labelled(record(), "J m-2")).isel(time=slice(6)), tmp_path, "a.nc")
    save(dated(labelled(record(), "J/m^2")).isel(time=slice(6, 12)), tmp_path, "b.nc")
    np.testing.assert_array_equal(follow(tmp_path, path="*.nc", quantity="heat")[0].values, expected)


@pytest.mark.parametrize("choice", [0, -1])
def test_either_advice_on_holes_works(choice, expected, tmp_path):
    data = record()
    data.sst.loc[{"time": list(MONTHS)[3:6], "lat": [0, 4], "lon": [200, 204]}] = 0
    field, followed = follow(tmp_path, choice, **clean(data, tmp_path))
    assert len(followed) == 2
    np.testing.assert_array_equal(field.values[:, :8], expected[:, :8])
    assert np.nanmin(field.values[:, 8:16]) > 20


def end_stamped(data, named):
    data = dated(data, calendar="noleap", at=1.0)
    data.time.attrs |= {"bounds": "time_bound"} if named else {}
    return data


@pytest.mark.parametrize(
    ("months", "named", "sign"),
    [("2006-12..2008-11", True, "bounds that it lacks"), ("2007..2008", False, "February to a January")],
)
def test_a_stamp_that_may_end_its_month(months, named, sign, expected, tmp_path):
    settings = save(end_stamped(record(Months.parse(months)), named), tmp_path)
    with pytest.raises(InputError, match=sign):
        load(tmp_path, **settings)
    np.testing.assert_array_equal(follow(tmp_path, **settings)[0].values, expected)


def test_a_stamp_that_turns_out_to_begin_its_month(expected, tmp_path):
    data = dated(record(), bounds="time_bnds").drop_vars("time_bnds")
    field, followed = follow(tmp_path, -1, **save(data, tmp_path))
    assert followed == ["stamped_in: same_month"]
    np.testing.assert_array_equal(field.values, expected)


def test_one_day_bounds_in_a_file_that_does_not_say_it_is_monthly(expected, tmp_path):
    data = dated(record(), at=0.5, bounds="time_bnds")
    data.time_bnds[:] = data.time.values[:, None] + [-0.5, 0.5]
    field, followed = follow(tmp_path, **save(data, tmp_path))
    assert followed == ["stamped_in: same_month"]
    np.testing.assert_array_equal(field.values, expected)


@pytest.mark.parametrize("writer", [lambda data: data, kelvin])
def test_zeros_under_the_sea_floor(writer, tmp_path):
    depth = xr.DataArray([50.0, 150, 250], {"lev": [50.0, 150, 250]})
    sea = record().sst.fillna(20) - depth / 20
    sea.loc[{"lev": 250, "lat": slice(20, 40)}] = 1  # polar water, which is once all but 0 °C
    sea.loc[{"lev": 250, "lat": slice(20, 40), "time": MONTHS.last}] = 5e-5
    wet = (depth < 100) | (sea.lon > 200)
    right = load(tmp_path, **clean(sea.where(wet).mean("lev").to_dataset(name="sst"), tmp_path)).values
    stored = writer(sea.where(wet, 0).astype("f4").assign_attrs(units="degC").to_dataset(name="sst"))
    settings = clean(stored, tmp_path) | {"quantity": "heat", "depth_mean": (0, 300)}
    with pytest.raises(InputError, match=r"levels under the sea floor as 0: .*°E, 150 m deep"):
        load(tmp_path, **settings)
    np.testing.assert_allclose(follow(tmp_path, **settings)[0].values, right, atol=1e-4)
