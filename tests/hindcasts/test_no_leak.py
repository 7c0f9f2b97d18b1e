"""What a fold may not see changes no bit of it, and what it may see does."""

import numpy as np
import pytest
import xarray as xr

from support.cli import Folder
from support.hindcasts import BLOCKED, NETWORK, ROLLING, hindcast
from support.ocean import write_ocean

FITTED = ", detrend: quadratic, climatology: {years: 6}"


def run_on(path, splits, scrambled=None):
    """The record has gaps in the Niño-3.4 box, since filling one must not reach into other months either."""
    path.mkdir()
    write_ocean(path / "sst.nc", scrambled=scrambled)
    record = xr.load_dataset(path / "sst.nc")
    record["sst"][[200, 256, 270], 6:10, 13:17] = np.nan
    record.to_netcdf(path / "sst.nc")
    folder = hindcast(Folder(path), splits, NETWORK, f"{FITTED}, missing_tolerance: 0.05")
    folder.edit("zero, lim]", "lim, seasonal_lim, damped_persistence]")
    folder.run("execute")
    return folder


def forecasts(folder, run):
    folder.run("forecast", "study.yaml", run, "--split", "validation")
    return xr.load_dataset(folder.path / "forecast.nc", decode_timedelta=False)["sst"]


@pytest.mark.usefixtures("first_page_only")
@pytest.mark.parametrize("month", ["2007-05", pytest.param("2008-01", marks=pytest.mark.slow)])
def test_a_rolling_forecast_does_not_depend_on_any_month_after_its_issue(tmp_path, month):
    """One month follows a fold's first issue, and the other lies inside a fold."""
    clean, changed = run_on(tmp_path / "clean", ROLLING), run_on(tmp_path / month, ROLLING, f"{month}..2018")
    for run in ("net", "lim", "seasonal_lim", "persistence"):
        before, after = forecasts(clean, run), forecasts(changed, run)
        earlier = before["init"] < np.datetime64(month)
        assert earlier.any() and not earlier.all()
        assert before[:, earlier].values.tobytes() == after[:, earlier].values.tobytes()
        assert not before[:, ~earlier][:, 0].equals(after[:, ~earlier][:, 0])


@pytest.mark.usefixtures("first_page_only")
@pytest.mark.slow
def test_a_blocked_fit_does_not_depend_on_the_months_that_it_leaves_out(tmp_path):
    """Fold 2 is issued in 2002-04..2006-03. Its last target is 2006-07, and the gap is three months."""
    query = (
        "SELECT fold, list(sha256 ORDER BY run, selector) AS hashes FROM checkpoints GROUP BY fold ORDER BY 1"
    )
    clean, left_out, one_more = (
        run_on(tmp_path / name, BLOCKED, months).sql(query)
        for name, months in [("a", None), ("b", "2002-05..2006-10"), ("c", "2002-05..2006-11")]
    )
    assert [ours == theirs for ours, theirs in zip(clean, left_out, strict=True)] == [False, True, False]
    assert set(clean[1]["hashes"]).isdisjoint(one_more[1]["hashes"])
