"""A later release adds to the registries, and what an earlier one concluded still verifies."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import xarray as xr

from studyspec.audit.statistics.methods import METHODS, current
from studyspec.baselines import BASELINES, Baseline
from studyspec.language.metrics import METRICS, Metric, Statistic
from studyspec.plan.settings import EvaluateSettings, PowerSettings
from support.cli import FROM_FILE, HEADER, ONE_LOOK

LATER = HEADER.replace("study: tiny", "study: later")
QUARTIC = Metric("quartic error", -1, (Statistic("fourth", lambda v: (v.f - v.o) ** 4),), lambda m: m**0.25)
WIDTH = "SELECT high - low FROM comparisons WHERE role = 'primary' ORDER BY study DESC"


def exported(folder, run):
    folder.run("forecast", "study.yaml", run, "--split", "validation")
    return xr.load_dataset(folder.path / "forecast.nc", decode_timedelta=False).isel(member=0)


def test_mae_agrees_with_the_exported_forecasts(study):
    study.run("execute")
    forecast, persistence = exported(study, "lim"), exported(study, "persistence")
    observed = persistence.isel(lead=0, drop=True)  # what persists from the month of issue
    for metric, variable in [("mae", "sst"), ("nino34_mae", "nino34")]:
        query = "SELECT issued, lead, absolute_error, nino34_forecast, nino34_observed FROM window_stats"
        rows = study.sql(f"{query} WHERE run = 'lim' AND split = 'validation' ORDER BY ALL")
        errors = [
            r["absolute_error"] if variable == "sst" else r["nino34_forecast"] - r["nino34_observed"]
            for r in rows
        ]
        first = abs(forecast[variable].isel(init=0, lead=0) - observed[variable].isel(init=1))
        area = first.weighted(np.cos(np.deg2rad(first["lat"]))).mean() if variable == "sst" else first
        assert abs(errors[0]) == pytest.approx(float(area), rel=1e-4)
        scored = (
            f"SELECT value FROM scores WHERE run = 'lim' AND split = 'validation' AND metric = '{metric}'"
        )
        assert study.column(scored) == [pytest.approx(np.abs(errors).mean())]


def test_a_new_metric_is_one_entry_and_a_new_study_gets_no_outdated_baseline(study):
    study.run("execute")
    before = study.sql("FROM comparisons")
    with mock.patch.dict(METRICS, quartic=QUARTIC), mock.patch.object(EvaluateSettings, "revision", 99):
        study.run("execute")
        study.write(LATER.replace("metric: rmse", "metric: quartic"), FROM_FILE, ONE_LOOK)
        study.run("execute")
        assert None not in study.column(WIDTH)
        assert study.sql("FROM comparisons WHERE study = 'tiny'") == before
        assert "Quartic error" in study.page_one("later")
        study.run("verify")


def test_a_new_baseline_is_one_entry(study):
    halved = Baseline("halves the last month", lambda context, *_: context[:, -1:] / 2)
    study.edit("reference: persistence", "reference: halved")
    assert "halved" in study.run("validate", code=2).err
    with mock.patch.dict(BASELINES, halved=halved):
        study.run("execute")
        study.run("verify")
        ours, theirs = (exported(study, run)["nino34"].values for run in ("halved", "persistence"))
    np.testing.assert_allclose(ours, theirs / 2, atol=1e-6)


def test_each_conclusion_is_verified_with_the_statistics_that_it_used(study):
    study.run("execute")
    method, version = current(), max(METHODS)

    def fourfold(pair):
        found = method.window_variance(pair)
        return found._replace(value=4 * found.value)

    wider = replace(method, window_variance=fourfold)
    with mock.patch.dict(METHODS, {version + 1: wider}), mock.patch.object(PowerSettings, "revision", 99):
        study.write(LATER.replace("min_effect: 0.001", "min_effect: 0.002"), FROM_FILE, ONE_LOOK)
        study.run("execute")
        study.run("verify")
        earlier, later = study.column(WIDTH)
        assert later == pytest.approx(2 * earlier)
    assert f"version {version + 1} of the statistics" in study.run("verify", code=1).out
