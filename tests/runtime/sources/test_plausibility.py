import numpy as np
import pytest
import xarray as xr

from studyspec.errors import InputError
from studyspec.months import Months
from support.layouts import MONTHS, as_days, clean, dated, load, record, save

SPOT = {"time": MONTHS.first + 7, "lat": -4, "lon": 200}
WHERE = r"sst\.nc holds .* in 2008-02 at 4°S 200°E"


def packed(data, folder, low, high):
    """As 16-bit integers that span these values. Others wrap round."""
    scale, offset = (high - low) / 65534, (high + low) / 2
    numbers = ((data.sst - offset) / scale).round().fillna(-32768).astype(np.int64).astype(np.int16)
    attributes = {"scale_factor": scale, "add_offset": offset, "missing_value": np.int16(-32768)}
    return clean(data.assign(sst=numbers.assign_attrs(data.sst.attrs | attributes)), folder)


def calm(units="degC", factor=1.0):
    """Values below 29 but for one at `SPOT`, all times the factor."""
    data = 28 + 0.1 * np.sin(record())
    data.sst.loc[{"lat": -4, "lon": 200}] = 28.9
    data.sst.loc[SPOT] = 29.1
    return data.assign(sst=(data.sst * factor).assign_attrs(units=units))


@pytest.mark.parametrize(
    ("units", "quantity", "factor", "low"),
    [("degC", "sst", 1, -1.8), ("degC", "sst", 1, 26), ("m", "ssh", 0.01, 26), ("J m-2", "heat", 1e9, 20)],
)
def test_wrapped_integers_are_refused_in_any_units_and_any_range(units, quantity, factor, low, tmp_path):
    data = calm(units, factor)
    with pytest.raises(InputError, match=f"{WHERE}.* wrapped round"):
        load(tmp_path, quantity=quantity, **packed(data, tmp_path, low * factor, 29 * factor))
    load(tmp_path, quantity=quantity, **packed(data, tmp_path, low * factor, 29.1 * factor))


def test_a_wrap_at_one_level_is_not_lost_in_the_depth_mean(tmp_path):
    depth = xr.DataArray(np.arange(5.0, 300, 10), dims="lev").assign_coords(lev=lambda z: z)
    data = calm()
    data["sst"] = (data.sst - (depth - 5) / 20).assign_attrs(units="degC")
    with pytest.raises(InputError, match=f"{WHERE}, 5 m deep.* wrapped round"):
        load(tmp_path, quantity="heat", depth_mean=(0, 300), **packed(data, tmp_path, 12, 29))


@pytest.mark.parametrize("draw", ["normal", "exponential", "uniform"])
def test_a_rough_field_that_fills_its_packing_is_no_wrap(draw, tmp_path):
    data = record()
    values = getattr(np.random.default_rng(0), draw)(size=data.sst.shape)
    data["sst"] = data.sst.copy(data=values).assign_attrs(units="mm")
    load(tmp_path, quantity="rain", **packed(data, tmp_path, values.min(), values.max()))


@pytest.mark.parametrize(("value", "cause"), [(-1.5, "No sea changes"), (0, "No sea changes"), (77, "")])
def test_an_impossible_jump_or_value_names_file_month_and_place(value, cause, tmp_path):
    data = record()
    data.sst.loc[SPOT] = value
    with pytest.raises(InputError, match=f"{WHERE}.*{cause}"):
        load(tmp_path, **clean(data, tmp_path))


def test_a_bad_first_month_is_the_one_blamed(tmp_path):
    data = record()
    data.sst.loc[SPOT] = -1.5
    with pytest.raises(InputError, match=f"{WHERE}.* one step later"):
        load(tmp_path, Months(SPOT["time"], MONTHS.last), **clean(data, tmp_path))


def test_one_bad_day_is_not_lost_in_the_monthly_mean(tmp_path):
    days = as_days(record())
    days.sst.loc[{"time": days.time[220], "lat": -4, "lon": 200}] = 0
    with pytest.raises(InputError, match=WHERE):
        load(tmp_path, **save(days, tmp_path))


def test_a_lake_may_cool_to_exactly_zero(tmp_path):
    data = record().fillna(20)
    lake = [25, 24, 20, 14, 8, 4, 1, 0, 2, 7, 14, 21]
    data.sst[:] = np.reshape(lake, (12, 1, 1))
    data.sst.loc[{"lon": slice(0, 180)}] += 1
    np.testing.assert_allclose(
        load(tmp_path, **save(dated(data), tmp_path)).values[:, 0, -1], lake, atol=1e-5
    )
