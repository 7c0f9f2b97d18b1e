from pathlib import Path

import numpy as np
import pytest

from studyspec.language.schema.domain import EQUATOR, NINO34, Grid
from studyspec.months import Months
from support.layouts import load


def simulated(months, quantity="sst", member="a", grid=None, **simulator):
    settings = {"simulator": {"members": ["a", "b"], **simulator}, "quantity": quantity}
    return load(Path(), Months.parse(months), grid, member, **settings)


def index(values, box):
    rows, columns = Grid().cells(box)
    years = np.nanmean(values[:, rows][:, :, columns], axis=(1, 2)).reshape(-1, 12)
    return (years - years.mean(0)).ravel()


def skill(target, *predictors):
    """A linear forecast's correlation at leads 3–14, from 12 months, on the half that did not fit it."""
    issued = np.arange(11, len(target) - 14)[:, None]
    past = np.hstack([series[issued - np.arange(12)] for series in predictors])
    future, half = target[issued + np.arange(3, 15)], len(issued) // 2
    forecast = past[half:] @ np.linalg.lstsq(past[:half], future[:half])[0]
    return np.mean([np.corrcoef(pair)[0, 1] for pair in zip(forecast.T, future[half:].T, strict=True)])


@pytest.mark.parametrize(
    ("whole", "part"), [("0001..0030", "0009-11..0010-02"), ("2470..2500", "2499..2499")]
)
def test_a_month_does_not_depend_on_the_range(whole, part):
    within = Months.parse(part).within(Months.parse(whole))
    np.testing.assert_array_equal(simulated(whole).values[within], simulated(part).values)


def test_shift_delays_the_field():
    np.testing.assert_array_equal(
        simulated("0002..0003", shift=18).values, simulated("0000-07..0002-06").values
    )


def test_member_seed_quantity_and_shift_each_change_values_and_digest():
    changes = [{}, {"member": "b"}, {"seed": 1}, {"quantity": "heat"}, {"shift": 1}]
    fields = [simulated("2000..2000", **change) for change in changes]
    assert len({field.digest for field in fields}) == len({field.values.tobytes() for field in fields}) == 5


def test_a_member_does_not_depend_on_its_fellows():
    alone, together = simulated("2000..2000", members=["a"]), simulated("2000..2000")
    assert alone.digest == together.digest
    np.testing.assert_array_equal(alone.values, together.values)


@pytest.mark.parametrize("member", ["a", "b"])
def test_enso_is_realistic_and_heat_foretells_it(member):
    sst, heat = (simulated("1701..2000", quantity, member).values for quantity in ("sst", "heat"))
    nino, volume = index(sst, NINO34), index(heat, EQUATOR)
    assert 0.6 < nino.std() < 1.2
    assert nino[11::12].std() > 1.2 * nino[3::12].std()
    assert skill(nino, nino, volume) > skill(nino, nino) + 0.15


def test_any_domain_has_fixed_land_and_plausible_seas():
    values = simulated("2000..2009", grid=Grid(lat=(-80, 80), lon=(-180, 180), grid=(16, 32))).values
    land = np.isnan(values)
    assert values.shape == (120, 16, 32) and values.dtype == np.float32
    assert (land == land[0]).all() and 0.1 < land.mean() < 0.5
    assert np.nanmin(values) > -8 and np.nanmax(values) < 35
