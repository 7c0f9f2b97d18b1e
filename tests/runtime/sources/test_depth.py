import numpy as np
import pytest
import xarray as xr

from studyspec.errors import InputError
from support.layouts import GODAS_LEVELS, clean, load, record

EDGES = np.array([0, 40, 100, 250, 400, 1000.0])
LEVELS = (EDGES[:-1] + EDGES[1:]) / 2


def ocean(levels, profile, units="m"):
    data = record(step=12).fillna(20)
    column = xr.DataArray(profile, {"lev": ("lev", levels, {"units": units})}, "lev")
    return (xr.zeros_like(data.sst) + column).assign_attrs(units="degC").to_dataset(name="thetao")


def mean(data, folder, depths=(0, 300)):
    return load(folder, quantity="heat", depth_mean=depths, **clean(data, folder)).values


def test_the_mean_on_godas_levels_matches_an_analytic_profile(tmp_path):
    data = ocean(GODAS_LEVELS, 4 + 24 * np.exp(-GODAS_LEVELS / 200))
    exact = 4 + 24 * 200 / 300 * (1 - np.exp(-300 / 200))
    np.testing.assert_allclose(mean(data, tmp_path), exact, atol=0.02)


@pytest.mark.parametrize(
    ("levels", "units", "bounds"),
    [(1, "m", 1), (100, "centimeters", 100), (100, "cm", 1), (-1, "meters", -1)],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_bounds_weigh_the_layers_with_a_partial_last_one(levels, units, bounds, direction, tmp_path):
    data = ocean(LEVELS * levels, [28.0, 24, 16, 10, 4], units)
    data["lev_bnds"] = ("lev", "d2"), np.column_stack([EDGES[:-1], EDGES[1:]]) * bounds
    expected = (28 * 40 + 24 * 60 + 16 * 150 + 10 * 50) / 300
    np.testing.assert_allclose(
        mean(data.isel(lev=slice(None, None, direction)), tmp_path), expected, rtol=1e-6
    )


def test_a_shallow_sea_counts_down_to_its_floor(tmp_path):
    data = ocean([50.0, 150, 250], [28.0, 20, 12])
    data.thetao.loc[{"lev": 250, "lat": slice(0, 40)}] = np.nan
    values = mean(data, tmp_path)
    np.testing.assert_allclose(values[:, -1], 24)
    np.testing.assert_allclose(values[:, 0], 20)


def test_levels_that_stop_short_are_refused(tmp_path):
    levels = GODAS_LEVELS[GODAS_LEVELS <= 300]
    with pytest.raises(InputError, match="do not fill 0 to 300 m"):
        mean(ocean(levels, 25 - levels / 20), tmp_path)


def test_a_level_that_goes_missing_is_refused(tmp_path):
    data = ocean([50.0, 150, 250], [28.0, 20, 12])
    data.thetao[{"time": 3, "lev": 1}] = np.nan
    with pytest.raises(InputError, match="levels missing in 2007-10"):
        mean(data, tmp_path)


def test_a_surface_field_has_no_depth_mean(tmp_path):
    with pytest.raises(InputError, match="no depth axis"):
        mean(record(), tmp_path)
