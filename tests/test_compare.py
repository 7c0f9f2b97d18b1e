"""`studyspec.compare`, on synthetic arrays and on what `execute` scored."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from pytest import approx

from studyspec import InputError, compare
from support.cli import FROM_FILE, HEADER
from support.ocean import write_ocean

LEADS = np.arange(1, 15)


def numbers(found):
    return found.candidate_value, found.reference_value, found.delta, found.low, found.high


def dates(count, **options):
    return xr.date_range("1990-01-01", periods=count, freq="MS", **options)


@pytest.fixture
def series():
    values = np.convolve(np.random.default_rng(0).normal(size=145), np.ones(12) / 12**0.5, "valid")
    return xr.DataArray(values, {"time": dates(134)})


@pytest.fixture
def observed(series):
    return xr.DataArray(series.values[np.arange(120)[:, None] + LEADS], {"init": dates(120), "lead": LEADS})


@pytest.fixture
def runs(observed):
    """Five members with small errors, and one with large errors."""
    noise = xr.DataArray(np.random.default_rng(1).normal(size=(6, 120, 14)), dims=("member", "init", "lead"))
    return observed + noise[:5], observed + 2 * noise[5]


def test_it_gives_the_numbers_of_execute(folder, first_page_only, remembered_steps):
    write_ocean(folder.path / "sst.nc")
    look = "{reference: persistence, candidates: [lim], diagnostics: [nino34_corr, nino34_rmse, nino34_mae]}"
    folder.write(HEADER, FROM_FILE, f"consultations:\n  first: {look}\n")
    folder.run("execute")
    exports = []
    for run in ("lim", "persistence"):
        folder.run("forecast", "study.yaml", run, "--split", "validation")
        exports.append(xr.load_dataset(folder.path / "forecast.nc", decode_timedelta=False)["nino34"])
    query = "SELECT nino34_observed FROM window_stats WHERE run = 'lim' AND split = 'validation'"
    truth = np.reshape(folder.column(f"{query} ORDER BY issued, lead"), exports[0].shape)
    for ours, theirs in ("corr", "nino34_corr"), ("rmse", "nino34_rmse"), ("crps", "nino34_mae"):
        (row,) = folder.sql(f"FROM comparisons WHERE metric = '{theirs}'")
        found = compare(*exports, exports[0].copy(data=truth), metric=ours)
        stated = [row[name] for name in ("candidate_value", "reference_value", "delta", "low", "high")]
        assert (numbers(found), found.verdict) == (approx(stated, rel=1e-8), row["verdict"])


def test_it_never_imports_torch_and_the_package_loads_no_arrays():
    script = """import sys, studyspec
assert "numpy" not in sys.modules
import numpy as np, xarray as xr, studyspec.compare
labels = {"init": xr.date_range("2000", periods=40, freq="MS"), "lead": [1, 2, 3]}
assert studyspec.compare(*(xr.DataArray(v, labels) for v in np.random.rand(3, 40, 3))).verdict
assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_each_metric_follows_its_definition(runs, observed):
    members, mean = runs[0], runs[0].mean("member")
    pairwise = abs(members - members.rename(member="other")).sum(["member", "other"]) / (2 * 5 * 4)
    by_lead = xr.corr(mean, observed, "init")
    for options, expected in [
        ({}, by_lead.sel(lead=slice(3, 14)).mean()),
        ({"leads": (6, 9)}, by_lead.sel(lead=slice(6, 9)).mean()),
        ({"metric": "rmse"}, ((mean - observed) ** 2).mean() ** 0.5),
        ({"metric": "crps"}, (abs(members - observed).mean("member") - pairwise).mean()),
    ]:
        found = compare(*runs, observed, **options)
        assert (found.candidate_value, found.verdict) == (approx(float(expected)), "better")
    assert found.reference_value == approx(float(abs(runs[1] - observed).mean()))
    assert compare(*runs, observed, "crps", level=0.99).high > found.high


def test_order_calendar_and_a_series_of_observations_change_nothing(runs, observed, series):
    candidate = runs[0].assign_coords(init=dates(120, calendar="360_day", use_cftime=True)).T[::-1, ::-1]
    mid_month = series.assign_coords(time=series["time"] + np.timedelta64(14, "D"))
    assert numbers(compare(candidate, runs[1], mid_month)) == approx(numbers(compare(*runs, observed)))


def test_only_shared_and_whole_starts_count(runs, observed, series):
    reference = runs[1][10:].copy()
    reference[0, 5] = reference[1, 0] = np.nan  # lead 1 does not count
    found = compare(runs[0], reference, series[:-2])
    assert (found.starts[0], len(found.starts)) == ("1990-12", 107)
    assert found.incomplete == ("1990-11", "1999-11", "1999-12")
    assert numbers(found) == approx(numbers(compare(*runs, observed[11:-2])))


@pytest.mark.parametrize("metric", ["corr", "crps"])
def test_members_that_are_padding_do_not_count(runs, observed, metric):
    padded = runs[0].pad(member=(1, 2))
    assert numbers(compare(padded, runs[1], observed, metric)) == approx(
        numbers(compare(*runs, observed, metric))
    )


def test_few_starts_warn_unless_they_are_years_apart(runs, observed):
    assert compare(*runs, observed[::12], "rmse").verdict == "better"
    with pytest.warns(UserWarning, match="10 starts are too few"):
        compare(*runs, observed[:10])


def test_a_constant_forecast_has_no_correlation(runs, observed):
    found = compare(0 * observed, runs[1], observed)
    assert found.delta is found.low is found.verdict is None


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: a.values, "`reference` must be an xarray DataArray, not ndarray"),
        (lambda a: a.rename(init="start"), "`reference` must have the dimensions `init` and `lead`"),
        (lambda a: a.expand_dims(lat=2), r"it has \['lat', 'init', 'lead'\]"),
        (lambda a: a.drop_vars("init"), "`init` of `reference` must hold dates"),
        (lambda a: a.assign_coords(init=a["init"].shift(init=1).values), "with none missing"),
        (lambda a: a.drop_vars("lead"), "`lead` of `reference` must count whole months from 1"),
        (lambda a: a.assign_coords(lead=LEADS + 0.5), "whole months"),
        (lambda a: a.assign_coords(lead=LEADS.astype("timedelta64[D]")), "whole months"),
        (lambda a: a.assign_coords(lead=LEADS + 20), "share no `lead`"),
        (lambda a: a.drop_sel(lead=7), "`reference` has no lead 7"),
        (lambda a: a[[0, 1, 1, 2]], "more than one `init` for 1990-02"),
        (lambda a: a * np.inf, "`reference` must hold finite numbers"),
        (lambda a: a * np.nan, "share 120 starts; `reference` lacks values at 120"),
        (lambda a: a.assign_coords(init=dates(240)[120:]), "share 0 starts"),
    ],
)
def test_a_wrong_array_is_refused_by_name(runs, series, spoil, message):
    with pytest.raises(InputError, match=message):
        compare(runs[0], spoil(runs[1]), series)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "acc"}, "choose from corr, rmse, crps"),
        ({"level": 90}, "`level` must be"),
        ({"leads": 3}, "`leads` must be"),
        ({"leads": (9, 3)}, "`leads` must be"),
        ({"leads": (3, 20)}, "`candidate` has no lead 15"),
    ],
)
def test_a_wrong_option_is_refused(runs, observed, options, message):
    with pytest.raises(InputError, match=message):
        compare(*runs, observed, **options)
