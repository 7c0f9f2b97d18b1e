"""The default rule's error rates and power, on the oscillator of docs/statistics.md."""

import pytest


@pytest.mark.parametrize(
    ("windows", "candidates", "trials"),
    [(35, 1, 4000), (95, 1, 2000), (335, 1, 1000), (35, 4, 800), (95, 4, 500), (335, 4, 400)],
)
def test_error_rates_hold_under_the_most_persistent_errors(oscillator, windows, candidates, trials):
    found = oscillator.rates(oscillator.null_trials(trials, windows, candidates, 0.95), resamples=100)
    for metric in oscillator.METRICS:
        assert 0.05 < found[metric, "excludes"] <= 0.16 < found[metric, "percentile excludes"]
        assert 0.02 < found[metric, "adopts"] <= 0.08 < found[metric, "percentile adopts"]


@pytest.mark.parametrize(
    ("rho", "calibrated", "percentile"), [(0, 0.09, 0.19), (0.5, 0.11, 0.24), (0.9, 0.11, 0.36)]
)
def test_exclusion_rates_match_an_independent_simulation(oscillator, rho, calibrated, percentile):
    found = oscillator.rates(oscillator.null_trials(800, 35, 1, rho), resamples=200)
    assert found["nino34_rmse", "excludes"] == pytest.approx(calibrated, abs=0.035)
    assert found["nino34_rmse", "percentile excludes"] == pytest.approx(percentile, abs=0.05)


@pytest.mark.parametrize(("windows", "trials", "least"), [(35, 1500, 0.5), (95, 600, 0.9)])
def test_a_planted_effect_is_found(oscillator, windows, trials, least):
    found = oscillator.rates(oscillator.planted_trials(trials, windows), resamples=100)
    assert least <= found["nino34_rmse", "adopts"] < found["nino34_rmse", "percentile adopts"]
