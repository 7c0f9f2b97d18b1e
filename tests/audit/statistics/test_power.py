import numpy as np
import pytest

from studyspec.audit.statistics.power import power
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap, Primary, Thresholds


@pytest.fixture(scope="module")
def pilots(oscillator):
    return next(oscillator.null_trials(1, 335, 1, 0.5))


def estimate(pilots, windows=35, candidates=1, metric="nino34_rmse", min_effect=0.0, **bootstrap):
    rule = Thresholds(primary=Primary(metric=metric, min_effect=min_effect))
    return power(*pilots, windows, candidates, rule, Bootstrap(**bootstrap), Domain())


def test_the_detectable_effect_is_one_that_direct_simulation_adopts_four_times_in_five(oscillator):
    truth = oscillator.rates(oscillator.planted_trials(500, 95, 1.2), 100)["nino34_rmse", "adopts"]
    found = oscillator.estimates(oscillator.planted_trials(5, 335, 1.2), 95, 1, "calibrated")[:, 1]
    assert truth == pytest.approx(0.8, abs=0.06)
    assert np.median(found) == pytest.approx(oscillator.planted_gain(1.2), rel=0.25)


@pytest.mark.parametrize(
    ("interval", "event"), [("calibrated", "adopts"), ("percentile", "percentile adopts")]
)
def test_false_adoption_is_near_that_of_direct_simulation(oscillator, interval, event):
    truth = oscillator.rates(oscillator.null_trials(1000, 35, 1, 0.9), 200)["nino34_rmse", event]
    found = oscillator.estimates(oscillator.null_trials(5, 335, 1, 0.9), 35, 1, interval)[:, 0]
    assert np.median(found) == pytest.approx(truth, rel=0.35)


def test_the_figures_follow_the_design(pilots):
    base = estimate(pilots)
    assert base == estimate(pilots)
    assert estimate(pilots, windows=500).detectable_effect < base.detectable_effect / 2
    assert estimate(pilots, candidates=4).detectable_effect > 1.5 * base.detectable_effect
    strict = estimate(pilots, min_effect=1)
    assert strict.false_adoption == 0 < base.false_adoption
    assert strict.detectable_effect > 1


def test_no_figures_where_the_pilot_gives_no_interval(pilots):
    for found in (
        estimate(pilots, metric="rmse"),
        estimate(pilots, windows=2),
        estimate(pilots, windows=6, interval="percentile"),
        estimate([pilots[0]] * 2),
    ):
        assert found.false_adoption is found.detectable_effect is None
