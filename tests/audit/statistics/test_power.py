from dataclasses import replace

import numpy as np
import pytest

from studyspec.audit.statistics.intervals import differences
from studyspec.audit.statistics.pairs import Pair
from studyspec.audit.statistics.power import _Design, power
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap, Primary, Thresholds


@pytest.fixture(scope="module")
def pilots(oscillator):
    return next(oscillator.null_trials(1, 335, 1, 0.5))


def estimate(pilots, windows=35, candidates=1, metric="nino34_rmse", interval="calibrated", **primary):
    rule = Thresholds(primary=Primary(metric=metric, **primary))
    return power(*pilots, windows, candidates, rule, Bootstrap(interval=interval), Domain())


def test_the_detectable_effect_is_one_that_direct_simulation_adopts_four_times_in_five(oscillator):
    truth = oscillator.rates(oscillator.planted_trials(500, 95, 1.31), 100)["nino34_rmse", "adopts"]
    found = oscillator.estimates(oscillator.planted_trials(5, 335, 1.31), 95, 1, "calibrated")[:, 1]
    assert truth == pytest.approx(0.8, abs=0.06)
    assert np.median(found) == pytest.approx(oscillator.planted_gain(1.31), rel=0.25)
    years = oscillator.years_needed(oscillator.planted_trials(5, 335, 1.31), oscillator.planted_gain(1.31))
    assert np.median(years) == pytest.approx(95 / 12, rel=0.35)


@pytest.mark.parametrize(
    ("interval", "event"), [("calibrated", "adopts"), ("percentile", "percentile adopts")]
)
@pytest.mark.slow
def test_false_adoption_is_near_that_of_direct_simulation(oscillator, interval, event):
    truth = oscillator.rates(oscillator.null_trials(1000, 35, 1, 0.9), 200)["nino34_rmse", event]
    found = oscillator.estimates(oscillator.null_trials(5, 335, 1, 0.9), 35, 1, interval)[:, 0]
    assert np.median(found) == pytest.approx(truth, rel=0.35, abs=0.015)


def test_the_figures_follow_the_design(pilots):
    base = estimate(pilots)
    assert base == estimate(pilots)
    assert estimate(pilots, windows=500).detectable_effect < base.detectable_effect / 2
    assert estimate(pilots, candidates=4).detectable_effect > 1.3 * base.detectable_effect
    strict = estimate(pilots, min_effect=1)
    assert strict.false_adoption == 0 < base.false_adoption
    assert strict.detectable_effect > 1


def test_years_needed_follow_the_minimum_effect_and_not_the_designs_length(pilots):
    years = [estimate(pilots, min_effect=gain).years_needed for gain in (0, 9, 0.1, 0.02, 0.01, 1e-300)]
    assert years[0] is None and years[1] == 3 < years[2] < years[3] < years[5]
    assert years[4] == pytest.approx(4 * years[3], abs=4)
    short = estimate(pilots, windows=7, min_effect=0.1)
    assert (short.false_adoption, short.detectable_effect, short.years_needed) == (0, None, years[2])
    detectable = estimate(pilots, windows=240).detectable_effect
    assert estimate(pilots, min_effect=detectable).years_needed == pytest.approx(20, rel=0.25)


def test_only_the_primarys_leads_and_months_count(pilots):
    def spoiled(where):
        ours = pilots[0].columns | {
            "nino34_forecast": np.where(where, np.nan, pilots[0].column("nino34_forecast"))
        }
        return replace(pilots[0], columns=ours), pilots[1]

    scope = {"windows": 228, "leads": (6, 12), "months": (2, 3, 4), "min_effect": 0.05}
    outside = ~np.outer(np.isin(np.arange(335) % 12, (1, 2, 3)), np.isin(np.arange(14), range(5, 12)))
    found = estimate(pilots, **scope)
    assert found == estimate(spoiled(outside), **scope)
    assert found.detectable_effect > 0 and found.years_needed >= 5


@pytest.mark.parametrize("metric", ["nino34_corr", "nino34_rmse"])
def test_a_trials_interval_is_that_of_differences(pilots, metric):
    rule, months = Primary(metric=metric), np.arange(40, 135)
    design = _Design(Pair.of(metric, pilots[:1], pilots[1:], Domain()), rule, 0, 3, Bootstrap())
    runs = ([run.where(lambda month: month in months)] for run in pilots)
    found = differences(*runs, [metric], Domain(), Bootstrap(resamples=100), {metric: 3})[metric]
    trial = np.ravel(design._intervals(months[None], months))
    assert trial == pytest.approx([found.low, found.delta, found.high], rel=2e-3)


def test_no_figures_where_the_pilot_gives_no_interval(pilots):
    for found in (
        estimate(pilots, metric="rmse"),
        estimate([pilots[0]] * 2, min_effect=0.1),
        estimate([run.where(lambda month: month < 14) for run in pilots], months=(6,)),
    ):
        assert found.false_adoption is found.detectable_effect is found.years_needed is None
