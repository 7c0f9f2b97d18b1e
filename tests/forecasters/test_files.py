"""Files of forecasts with gaps, other base periods, biases and wrong conventions."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from support.cli import FROM_FILE, Folder
from support.cli import HEADER as GRIDDED
from support.ocean import write_ocean
from support.series import HEADER, ROLLING, ahead, anomalies, column, consult, record, score

VALUES = anomalies(record())["N34"]
JUDGED = VALUES["1996-03":"2005-08"].index
DAMPING = 0.9 ** np.arange(1, 5)


def damped(values=VALUES):
    return pd.DataFrame(np.outer(values, DAMPING), values.index.rename("init"), [1, 2, 3, 4])


def judge(folder, table, settings="", header=HEADER, code=0):
    table.to_csv(folder.path / "theirs.csv")
    settings = settings if "init" in settings else f"init: last_observed, first_lead: 1{settings}"
    folder.write(header, f"forecasts: {{theirs: {{path: theirs.csv, {settings}}}}}\n", consult("theirs"))
    return folder.run("execute", code=code)


def rmse(table, issued, leads=(1, 2, 3, 4)):
    return np.sqrt(np.mean((table.loc[issued, list(leads)].to_numpy() - ahead(VALUES, issued, leads)) ** 2))


def test_a_comparison_keeps_to_the_starts_and_leads_that_its_runs_share(study):
    table = damped()[damped().index.str.endswith("-05")].drop(columns=1)
    table.loc["1999-05", 3] = -99.9
    done = judge(study, table)
    issued, leads = [month for month in table.index if month in JUDGED and month != "1999-05"], (2, 3, 4)
    (row,) = study.sql("FROM comparisons")
    assert row["shared"] == "9 starts in 1996-05..2005-05, at leads 2–4" and row["shared"] in done.out
    assert row["candidate_value"] == pytest.approx(rmse(table, issued, leads), abs=1e-5)
    assert row["reference_value"] == pytest.approx(rmse(damped() / DAMPING, issued, leads), abs=1e-5)
    assert row["percentile_low"] < row["delta"] < row["percentile_high"]
    assert "-99.9 was taken as missing" in done.err
    study.run("verify")


@pytest.mark.parametrize(
    ("table", "settings", "expected"),
    [
        (damped().shift(-1), "", "one month too early"),
        (damped(), "init: first_forecast, first_lead: 1", "Try `init: last_observed`"),
        (
            pd.DataFrame({lead: VALUES.shift(-lead) for lead in (1, 2, 3, 4)}).rename_axis("init"),
            "",
            "seems to hold them",
        ),
        (damped().shift(1), "", "one month too late"),
        (damped() + 0.3, "", "Give its `base`"),
        (damped() + 27, "", "`values: absolute`"),
        (damped()[:"1996-05"], "", "has 3 starts"),
        (damped()["1994-01":], ", debias: true", "three verified forecasts"),
    ],
)
def test_a_misread_file_is_refused_before_registration(study, table, settings, expected):
    assert expected in judge(study, table, settings, code=2).err
    assert not study.ledger("registered")


@pytest.mark.parametrize("settings", [", base: 1981..2005", ", values: absolute"])
def test_other_anomalies_and_whole_values_are_converted_to_a_detrended_truth(study, settings):
    whole = record()["N34"] + np.arange(600) / 300
    record().assign(N34=whole).to_csv(study.path / "indices.csv")
    errors = np.random.default_rng(0).normal(0, 0.6, (600, 4))
    held = anomalies(whole.to_frame(), (1981, 2005))["N34"] if "base" in settings else whole
    table = pd.DataFrame(ahead(held, held.index) + errors, held.index.rename("init"), [1, 2, 3, 4])
    header = ROLLING.replace("allowed_use", "detrend: true, allowed_use")
    if "base" in settings:
        assert "The truth is detrended" in judge(study, table, "", header, code=2).err
    judge(study, table, settings, header)
    found = column(study, "theirs", "nino34_forecast") - column(study, "theirs", "nino34_observed")
    np.testing.assert_allclose(found, errors[held.index.get_indexer(found.index)], atol=1e-4)


def test_debias_uses_only_forecasts_that_had_verified_in_the_folds_fitted_months(study, tmp_path_factory):
    """The second fold is issued from 2000-12, and so knows the forecasts issued up to 2000-08."""
    table = damped() + np.arange(600)[:, None] % 12 / 4
    judge(study, table, ", debias: true", ROLLING)
    found, known = column(study, "theirs", "nino34_forecast"), table["1961-03":"2000-08"].index
    truth, junes = anomalies(record(), (1961, 2000))["N34"], known[known.str.endswith("-06")]
    bias = (table.loc[junes] - ahead(truth, junes)).mean()
    np.testing.assert_allclose(found.loc["2003-06"], table.loc["2003-06"] - bias, atol=1e-4)
    for changed_from, same in [("2000-09", True), ("2000-08", False)]:
        other, changed = Folder(tmp_path_factory.mktemp("other")), table.copy()
        record().to_csv(other.path / "indices.csv")
        changed[changed_from:"2002-12"] += 1
        judge(other, changed, ", debias: true", ROLLING)
        assert column(other, "theirs", "nino34_forecast")["2003-01":].equals(found["2003-01":]) == same


def test_running_means_are_compared_only_with_an_index_defined_alike(study):
    centred = HEADER.replace("horizon: 4}", "horizon: 4, indices: {nino34: {mean: 3, centred: true}}}")
    assert "defined otherwise" in judge(study, damped(), ", mean: 3, centred: true", code=2).err
    assert "does not say" in judge(study, damped(), "", centred, code=2).err
    judge(study, damped(), ", mean: 1", centred)
    expected = np.outer(VALUES[JUDGED], np.convolve([1, *DAMPING], [1 / 3] * 3, "valid"))
    np.testing.assert_allclose(column(study, "theirs", "nino34_forecast").iloc[:, :3], expected, atol=1e-5)


def test_a_coastline_that_differs_by_a_cell_is_filled_and_a_missing_region_is_named(study):
    write_ocean(study.path / "sst.nc")
    study.write(GRIDDED, FROM_FILE, consult("lim"))
    study.run("execute")
    study.run("forecast", "study.yaml", "lim", "--split", "validation")
    field = xr.load_dataset(study.path / "forecast.nc", decode_timedelta=False)["sst"]
    file = "forecasts: {theirs: {path: theirs.nc, init: last_observed, first_lead: 1}}\n"
    study.write(
        GRIDDED, FROM_FILE, consult("lim"), "  second: {reference: zero, candidates: [theirs]}\n", file
    )
    field.where(field["lon"] < 230).to_netcdf(study.path / "theirs.nc")
    assert "such as latitude -17.5, longitude 255" in study.run("execute", code=2).err
    field[..., 1, 9] = np.nan
    field.to_netcdf(study.path / "theirs.nc")
    assert "no value in 1 of the truth's ocean cells" in study.run("execute").err
    assert score(study, "theirs", "rmse") == pytest.approx(score(study, "lim", "rmse"), rel=0.01)
