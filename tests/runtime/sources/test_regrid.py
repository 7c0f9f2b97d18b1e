import numpy as np
import pytest
import xarray as xr
from scipy.interpolate import RegularGridInterpolator

from studyspec.language.schema.domain import Grid
from studyspec.months import Months
from support.layouts import MONTHS, clean, load, record, two_dimensional

MONTH = Months(MONTHS.first, MONTHS.first)


def centres(grid):
    return np.meshgrid(grid.latitudes(), grid.longitudes(), indexing="ij")


def test_bilinear_renormalizes_over_the_ocean_like_scipy(tmp_path):
    data = record(MONTH)
    sst = data.sst.values[0].astype(float)
    total, weight = (
        RegularGridInterpolator((data.lat, data.lon), part)(tuple(centres(Grid())))
        for part in (np.nan_to_num(sst), np.isfinite(sst) * 1.0)
    )
    expected = total / np.where(weight < 0.5, np.nan, weight)
    assert ((weight > 0.5) & (weight < 0.99)).any()
    np.testing.assert_allclose(load(tmp_path, MONTH, **clean(data, tmp_path)).values[0], expected, atol=1e-5)


@pytest.mark.parametrize(("describe", "tolerance"), [(lambda data: data, 1e-5), (two_dimensional, 0.02)])
def test_conservative_is_the_mean_by_area(describe, tolerance, tmp_path):
    grid = Grid(lat=(-20, 60), lon=(-40, 40), grid=(8, 8))
    lat, lon = np.arange(-29, 70, 2.0), np.arange(-179, 180, 2.0)
    sst = np.random.default_rng(0).uniform(15, 25, (1, len(lat), len(lon)))
    data = xr.Dataset({"sst": (("time", "lat", "lon"), sst)}, {"time": list(MONTH), "lat": lat, "lon": lon})
    inside = data.sst.sel(lat=slice(*grid.lat), lon=slice(*grid.lon))
    area = np.cos(np.radians(inside.lat)) * xr.ones_like(inside)
    expected = (inside * area).coarsen(lat=5, lon=5).sum() / area.coarsen(lat=5, lon=5).sum()
    field = load(tmp_path, MONTH, grid, regrid="conservative", **clean(describe(data), tmp_path))
    np.testing.assert_allclose(field.values, expected, atol=tolerance)


@pytest.mark.parametrize("halo", [0, 2])
def test_a_bent_grid_with_its_seam_in_the_domain_recovers_a_smooth_field(halo, tmp_path):
    def truth(lat, lon):
        return 25 + lat / 10 + 3 * np.sin(np.radians(lon))

    y, x = np.meshgrid(np.arange(-50, 51, 2.0), 200 + np.arange(0, 360 + 2 * halo, 2.0), indexing="ij")
    lat, lon = y + 6 * np.sin(np.radians(2 * x)), (x + y / 3 + 180) % 360 - 180
    position = {"nav_lat": (("y", "x"), lat), "nav_lon": (("y", "x"), lon), "time": list(MONTH)}
    data = xr.Dataset({"tos": (("time", "y", "x"), truth(lat, lon)[None])}, position)
    values = load(tmp_path, MONTH, **clean(data, tmp_path)).values[0]
    np.testing.assert_allclose(values, truth(*centres(Grid())), atol=1e-3)
