"""A run whose scores the workspace already held cannot be adopted, under any name or in any form."""

import pytest
import xarray as xr

from support.cli import CLEAR_WIN, FROM_FILE, HEADER

LATER = HEADER.replace("study: tiny", "study: later").replace("min_effect: 0.001", "min_effect: 0.002")
LONGER = CLEAR_WIN.replace("head: zero_output", "head: zero_output, validate_every: 30, steps: 30")


def later_ruling(folder):
    folder.run("execute")
    folder.run("verify")
    (row,) = folder.sql("SELECT outcome, outcome_by_rule, post_hoc FROM decisions WHERE study = 'later'")
    assert row["outcome_by_rule"] == "adopted"
    assert row["outcome"] == ("unresolved" if row["post_hoc"] else "adopted")
    return row["post_hoc"]


def test_a_run_that_the_final_test_scored(study):
    study.write(HEADER, FROM_FILE, CLEAR_WIN, "final_test: {expectation: Some skill.}\n")
    for command in ("execute", "freeze", "final-test"):
        study.run(command)
    splits = "validation: 2006..2009, test: 2010..2013", "validation: 2010..2013"
    study.write(LATER.replace(*splits), FROM_FILE, CLEAR_WIN)
    assert later_ruling(study)


def test_a_built_in_run_that_was_shown_beside_another_comparison(study):
    study.run("execute")
    study.write(LATER, FROM_FILE, CLEAR_WIN.replace("[net]", "[lim]"))
    assert later_ruling(study)


@pytest.mark.parametrize(("change", "post_hoc"), [("lr: 1.0001e-3", True), ("lr: 1e-2, seed: 7", False)])
@pytest.mark.slow
def test_a_retraining_counts_as_the_same_run_only_if_its_forecasts_nearly_are(study, change, post_hoc):
    study.write(HEADER, FROM_FILE, LONGER)
    study.run("execute")
    study.write(LATER, FROM_FILE, LONGER.replace("steps: 30", f"steps: 30, {change}"))
    assert later_ruling(study) == post_hoc
    assert (
        len(set(study.column("SELECT sha256 FROM checkpoints WHERE run = 'net' AND selector = 'last'"))) == 2
    )


@pytest.mark.parametrize("form", ["csv", "bare netcdf"])
def test_an_export_in_any_format(study, form):
    study.write(HEADER, FROM_FILE, LONGER)
    study.run("execute")
    study.run("forecast", "study.yaml", "net", "--split", "validation")
    with xr.open_dataset(study.path / "forecast.nc", decode_timedelta=False) as exported:
        exported = exported.isel(member=0, drop=True).drop_attrs(deep=False)
        exported[["sst"]].round(3).to_netcdf(study.path / "theirs.nc")
        table = exported["nino34"].drop_vars("valid_time").round(2).to_dataframe(name="value")
        table.to_csv(study.path / "theirs.csv")
    path = "theirs.csv" if form == "csv" else "theirs.nc"
    study.write(
        LATER.replace("metric: rmse", "metric: nino34_rmse").replace(
            "metric: window_acc", "metric: nino34_corr"
        ),
        FROM_FILE,
        f"forecasts:\n  theirs: {{path: {path}, init: last_observed, first_lead: 1}}\n",
        "candidates:\n  wild: {model: small, steps: 1, lr: 3, seed: 1}\n",
        "consultations:\n  first: {reference: wild, candidates: [theirs]}\n",
    )
    assert later_ruling(study)


def test_scores_on_other_months_make_nothing_post_hoc(study):
    study.write(HEADER, FROM_FILE, CLEAR_WIN)
    study.run("execute")
    splits = "validation: 2006..2009, test: 2010..2013", "validation: 2014..2018"
    study.write(LATER.replace(*splits), FROM_FILE, CLEAR_WIN)
    assert not later_ruling(study)
