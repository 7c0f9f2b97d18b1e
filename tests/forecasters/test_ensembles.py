"""Ensembles and their scores."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import xskillscore as xs

from studyspec.audit.reports.render import html_text
from studyspec.audit.statistics.calibration import rank_histogram
from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.statistics.records import WindowStats
from studyspec.runtime.evaluation.draws import MapDraws
from support.cli import FROM_FILE
from support.cli import HEADER as GRIDDED
from support.ocean import write_ocean
from support.reports import evidence_of, visible
from support.series import HEADER, ROLLING, ahead, anomalies, column, consult, record, score


def fair_crps(members, observed):
    """From the definition, over the last axis."""
    size, pairs = members.shape[-1], abs(members[..., None] - members[..., None, :]).sum((-1, -2))
    return abs(members - observed[..., None]).mean(-1) - pairs / (2 * size * (size - 1))


def calibrated(size, windows=4000, seed=0):
    random = np.random.default_rng(seed)
    draws = random.normal(size=(windows, 1, 1)) + 0.7 * random.normal(size=(windows, size + 1, 1))
    return Members.of(draws[:, 1:]), draws[:, 0]


@pytest.mark.parametrize("size", [2, 3, 11])
def test_the_scores_agree_with_xskillscore(size):
    members, observed = calibrated(size, 200)
    forecast, truth = (
        xr.DataArray(members.values[..., 0], dims=("init", "member")),
        xr.DataArray(observed[:, 0], dims="init"),
    )
    spread = abs(forecast - forecast.rename(member="other")).mean(["member", "other"]) / 2
    assert members.crps(observed).mean() == pytest.approx(
        float(xs.crps_ensemble(truth, forecast) - spread.mean() / (size - 1)), abs=1e-9
    )
    edges = [np.full_like(observed, edge) for edge in (-0.5, 0.5)]
    assert members.rps(observed, edges).mean() == pytest.approx(
        float(xs.rps(truth, forecast, np.array([-0.5, 0.5]), dim="init", fair=True)), abs=1e-9
    )
    np.testing.assert_allclose(members.variance[:, 0], forecast.var("member", ddof=1) * (size + 1) / size)


@pytest.mark.parametrize("size", [2, 5, 40])
def test_a_calibrated_ensemble_scores_alike_at_any_size(size):
    members, observed = calibrated(size)
    assert members.crps(observed).mean() == pytest.approx(0.7 / np.sqrt(np.pi), rel=0.04)
    assert members.variance.mean() / np.mean((members.mean - observed) ** 2) == pytest.approx(1, abs=0.07)
    columns = {"x_rank": members.below(observed)[None], "x_size": members.effective_size[None]}
    np.testing.assert_allclose(rank_histogram(WindowStats(("main",), (), columns), "x"), 0.1, atol=0.015)


def test_absent_members_count_for_nothing_and_each_model_weighs_the_same():
    members, observed = calibrated(6, 50)
    ragged = np.concatenate([members.values, np.full((50, 3, 1), np.nan)], axis=1)
    np.testing.assert_allclose(Members.of(ragged).crps(observed), members.crps(observed))
    expected = (members.values[:, :2].mean(1) + members.values[:, 2:].mean(1)) / 2
    np.testing.assert_allclose(Members.of(ragged, list("aabbbbbcc")).mean, expected)


@pytest.mark.parametrize("groups", ["aaaaa", "aabbb"])
def test_the_crps_of_maps_in_pieces_is_that_of_the_whole(groups):
    rng = np.random.default_rng(0)
    members, observed = Members.of(rng.normal(size=(2, 5, 3, 7)), list(groups), maps=True), np.ones((2, 3, 7))
    pieces = [piece.crps(observed[..., cells]) for cells, piece in members.pieces(3)]
    np.testing.assert_array_equal(np.concatenate(pieces, axis=-1), members.crps(observed))


def test_the_crps_of_seasonal_draws_is_that_of_the_definition():
    rng = np.random.default_rng(0)
    maps, observed = rng.normal(size=(40, 7)), rng.normal(size=(4, 3, 7))
    rows, seasons = rng.integers(40, size=(12, 6, 3)).astype(float), np.array([2, 5, 2, 9])
    rows[5, 4:], rows[9] = np.nan, np.nan
    found = MapDraws(maps, rows).crps(seasons, observed)
    for window, size in enumerate([6, 4, 6]):
        members = np.moveaxis(maps[rows[seasons[window], :size].astype(int)], 0, -1)
        np.testing.assert_allclose(found[window], fair_crps(members, observed[window]), atol=1e-12)
    assert np.isnan(found[3]).all()


def test_two_runs_that_straddle_the_truth_do_not_get_a_perfect_score():
    far = [Members.of(np.full((1, 1, 1), value)) for value in (-10.0, 10.0)]
    assert Members.joined(far, runs=[0, 1]).crps(np.zeros((1, 1))) == 5
    assert Members.joined(far, runs=[0, 0]).crps(np.zeros((1, 1))) == 0  # the fair score of two seeds


def test_climatology_is_the_fitted_years_of_the_centred_index(study):
    domain = "horizon: 4, indices: {nino34: {mean: 3, centred: true, categories: terciles}}}"
    study.write(HEADER.replace("horizon: 4}", domain), consult("lim", reference="climatology"))
    study.edit("nino34_rmse", "nino34_crps")
    assert "adopted" in study.run("execute").out
    values, found = anomalies(record())["N34"], column(study, "climatology", "nino34_crps")
    fitted, truth = (one.rolling(3, center=True).mean() for one in (values[:"1996"], values))
    years = fitted[fitted.index.str.endswith("-08")].to_numpy()
    assert found.loc["2000-06", 2] == pytest.approx(fair_crps(years, truth["2000-08"]), abs=1e-5)
    assert found[4].isna().all()
    np.testing.assert_allclose(
        column(study, "lim", "nino34_observed").iloc[:, :3], ahead(truth, found.index, [1, 2, 3]), atol=1e-5
    )
    assert column(study, "climatology", "nino34_below").stack().mean() == pytest.approx(1 / 3, abs=0.02)
    assert 0.85 < score(study, "lim", "nino34_spread_ratio") < 1.15


def test_an_ensemble_of_seeds_is_adopted_frozen_tested_and_forecast(study):
    runs = (
        "models: {mlp: {type: mlp, width: 16, predicts: [nino34]}}\n"
        "candidates: "
        "{net: {model: mlp, steps: 60, batch: 32, lr: 1e-2, validate_every: 60, seeds: [0, 1, 2]}}\n"
        "ensembles: {seeds: {of: [net]}, blend: {of: [net, lim]}}\n"
        "final_test: {expectation: Some skill., metrics: [nino34_crps]}\n"
    )
    study.write(ROLLING, runs, consult("seeds", "blend", more=", diagnostics: [nino34_rps]"))
    study.edit("baselines: [persistence]", "baselines: [lim]")
    study.run("execute")
    assert set(study.outcomes().values()) == {"adopted"}
    study.run("forecast", "study.yaml", "seeds", "--split", "validation")
    members = xr.load_dataset(study.path / "forecast.nc", decode_timedelta=False)["nino34"]
    observed, blend = (
        column(study, "seeds", "nino34_observed").to_numpy(),
        column(study, "blend", "nino34_forecast"),
    )
    assert members.sizes["member"] == 3
    assert score(study, "seeds", "nino34_crps") == pytest.approx(
        fair_crps(np.moveaxis(members.values, 0, -1), observed).mean(), abs=1e-6
    )
    np.testing.assert_allclose(
        blend, (members.mean("member") + column(study, "lim", "nino34_forecast")) / 2, atol=1e-5
    )
    study.run("freeze")
    assert "nino34_crps differs" in study.run("final-test").out
    study.run("forecast", "study.yaml", "blend", "--issued", "2004-05")
    fresh = xr.load_dataset(study.path / "forecast.nc", decode_timedelta=False).isel(init=0)
    np.testing.assert_allclose(fresh["nino34_mean"], blend.loc["2004-05"], atol=1e-5)
    above = ((fresh["nino34"] >= 0.5) * fresh["nino34_weight"]).sum("member")
    np.testing.assert_allclose(fresh["nino34_probability"].sel(category="above"), above, atol=1e-9)
    assert pd.Timestamp(fresh["time"].values[-1]) == pd.Timestamp("2004-05")
    assert "not repeated" not in study.run("verify", "--deep").out


def test_a_blend_of_runs_that_were_all_seen_is_post_hoc(study):
    study.write(HEADER, consult("lim"))
    study.run("execute")
    later = "  second: {reference: zero, candidates: [blend]}\nensembles: {blend: {of: [lim, persistence]}}\n"
    study.write(HEADER, consult("lim"), later)
    study.run("execute")
    assert study.column("SELECT post_hoc FROM decisions WHERE candidate = 'blend'") == [True]


def test_dressing_keeps_the_mean_and_gives_it_a_fitting_spread(study):
    study.write(HEADER, "ensembles: {dressed: {of: [persistence], dress: true}}\n", consult("dressed"))
    study.edit("nino34_rmse", "nino34_crps")
    assert "adopted" in study.run("execute").out
    np.testing.assert_allclose(
        *(column(study, run, "nino34_forecast") for run in ("dressed", "persistence")), atol=1e-9
    )
    assert 0.8 < score(study, "dressed", "nino34_spread_ratio") < 1.25


def test_the_field_crps_is_the_absolute_error_of_one_forecast_and_lower_with_noise(study):
    write_ocean(study.path / "sst.nc")
    study.write(
        GRIDDED.replace("metric: rmse,", "metric: crps,"), FROM_FILE, consult("lim", reference="climatology")
    )
    study.run("execute")
    assert score(study, "persistence", "crps") == pytest.approx(score(study, "persistence", "mae"), abs=1e-6)
    for run in ("lim", "climatology"):  # for a calibrated Gaussian, the ratio is the root of a half
        assert score(study, run, "crps") / score(study, run, "mae") == pytest.approx(0.5**0.5, abs=0.05)


def test_a_blend_says_that_a_member_drew_on_synthetic_data(study):
    study.write(
        HEADER,
        "  sim: {simulator: {}, series: [nino34, heat, other], months: 1901..1960,\n",
        "        allowed_use: pretrain_forecast}\n",
        "models: {analogs: {type: analog, library: sim}}\ncandidates: {similar: {model: analogs}}\n",
        "ensembles: {blend: {of: [similar, lim]}}\n",
        consult("blend"),
    )
    study.run("execute")
    assert "blend learnt partly from synthetic data" in visible(html_text(evidence_of(study)))
