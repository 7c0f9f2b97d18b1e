"""The seasonal linear model and damped persistence, on synthetic processes whose operators are known."""

import numpy as np
import pytest
from scipy.linalg import expm

from studyspec.baselines import BASELINES, Record

PATTERNS = np.linalg.qr(np.random.default_rng(0).normal(size=(9, 2)))[0].T


def operator(month):
    """A recharge oscillator that grows in autumn and is damped in spring."""
    growth = -0.12 + 0.15 * np.cos(2 * np.pi * (month - 9) / 12)
    return expm(np.array([[growth, -0.13], [0.13, -0.02]]))


def oscillation(first, length, seed):
    noise, states = np.random.default_rng(seed).normal(size=(length, 2)) * [0.3, 0.1], [np.zeros(2)]
    operators = [operator(month) for month in range(12)]
    for step in range(length - 1):
        states.append(states[-1] @ operators[(first + step) % 12] + noise[step])
    return np.array(states) @ PATTERNS


@pytest.mark.parametrize("issued", [2, 8])
def test_seasonal_lim_recovers_the_operator_from_stretches_that_start_in_any_month(issued):
    starts = [24_003, 30_008]
    record = Record([oscillation(first, 3000, first) for first in starts], starts, np.ones(9), 6)
    expected = np.linalg.multi_dot([operator(issued + lead) for lead in range(6)]) @ PATTERNS
    errors = {}
    for name in ("seasonal_lim", "lim"):
        fitted = BASELINES[name].fit(record)
        patterns = fitted.pop("patterns")
        found = (
            BASELINES[name].forecast(PATTERNS[:, None], np.full(2, 24_000 + issued), 6, **fitted) @ patterns
        )
        errors[name] = np.linalg.norm(found[:, -1] - expected) / np.linalg.norm(expected)
    assert errors["seasonal_lim"] < 0.08 < errors["lim"]


def test_damped_persistence_decays_at_each_points_autocorrelation():
    rates, values = np.array([0.9, 0.5, -0.5, 0]), np.random.default_rng(1).normal(size=(20_000, 4))
    for month in range(1, len(values)):
        values[month] += rates * values[month - 1]
    values[:, 3] = 0  # land
    baseline = BASELINES["damped_persistence"]
    fitted = baseline.fit(Record([values], [0], np.ones(4), 3))
    found = baseline.forecast(np.ones((1, 2, 4)), np.zeros(1, int), 3, **fitted)[0]
    by_numpy = [np.corrcoef(values[:-1, point], values[1:, point])[0, 1] for point in (0, 1)]
    np.testing.assert_allclose(found[:, :2], np.power.outer(by_numpy, [1, 2, 3]).T, atol=2e-3)
    assert not found[:, 2:].any()
