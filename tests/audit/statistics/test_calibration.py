"""The default rule's error rates and power, on the synthetic oscillators of docs/calibration.md."""

import numpy as np
import pytest

from studyspec.language.sufficiency import enough_windows


@pytest.mark.parametrize(
    ("windows", "candidates", "trials"),
    [(35, 1, 1000), (95, 1, 600), (335, 1, 400), (35, 4, 400), (335, 4, 200)],
)
@pytest.mark.slow
def test_error_rates_hold_under_the_most_persistent_errors(oscillator, windows, candidates, trials):
    found = oscillator.rates(oscillator.null_trials(trials, windows, candidates, 0.95), resamples=100)
    for metric in oscillator.METRICS:
        assert 0.01 < found[metric, "excludes"] <= 0.11 < found[metric, "percentile excludes"]
        assert 0 < found[metric, "adopts"] <= 0.06 < found[metric, "percentile adopts"]


@pytest.mark.parametrize("windows", [35, 95])
@pytest.mark.slow
def test_version_2_holds_its_rate_on_skewed_seasonal_dynamics_where_version_1_does_not(oscillator, windows):
    runs, starts = oscillator.skewed(1000, 0.1), oscillator.Starts(windows)
    sides = np.array(
        [oscillator.misses(*runs, metric, starts, (1, 2))[:, :2] for metric in oscillator.METRICS]
    )
    old, new = sides.sum(axis=-1).mean(axis=0)
    assert 0.04 < new <= 0.11 < old
    assert sides[:, 1].max() <= 0.12 < sides[:, 0].max()


def test_one_start_a_year_holds_its_rate_with_a_narrower_interval(oscillator):
    runs, starts = oscillator.skewed(1000, 0.1), oscillator.Starts(19, 1)
    for metric in oscillator.METRICS:
        old, new = oscillator.misses(*runs, metric, starts, (1, 2))
        assert new[:2].sum() <= 0.11 and new[2] < 0.85 * old[2]


@pytest.mark.parametrize(
    ("issued", "enough"),
    [
        ([], False),
        (range(29), False),
        (range(30), True),
        (range(0, 48, 12), False),
        (range(0, 60, 12), True),
        ([month for month in range(11, 59) if month % 12 in (11, 0, 1)], False),  # four winters
    ],
)
def test_enough_windows(issued, enough):
    assert enough_windows(issued) is enough


@pytest.mark.parametrize(("rho", "percentile"), [(0, 0.19), (0.9, 0.36)])
def test_the_percentile_rate_matches_an_independent_simulation(oscillator, rho, percentile):
    found = oscillator.rates(oscillator.null_trials(800, 35, 1, rho), resamples=200)
    assert found["nino34_rmse", "percentile excludes"] == pytest.approx(percentile, abs=0.05)


@pytest.mark.parametrize(("windows", "trials", "least"), [(35, 600, 0.35), (95, 400, 0.85)])
def test_a_planted_effect_is_found(oscillator, windows, trials, least):
    found = oscillator.rates(oscillator.planted_trials(trials, windows), resamples=100)
    assert least <= found["nino34_rmse", "adopts"] < found["nino34_rmse", "percentile adopts"]


def test_the_interval_of_a_crps_difference_holds_its_rate(oscillator):
    runs = map(oscillator.dressed, oscillator.skewed(1000, 0.1))
    ((above, below, _),) = oscillator.misses(*runs, "nino34_crps", oscillator.Starts(95), (2,))
    assert 0.03 < above + below <= 0.11
