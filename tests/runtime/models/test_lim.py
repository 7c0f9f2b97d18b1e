import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from studyspec.hashing import file_digest
from studyspec.months import Months
from studyspec.plan.settings import BaselineSettings
from studyspec.runtime.representations.wavelets import Wavelets
from studyspec.runtime.stores.arrays import read_array
from support.steps import SMALL, VALIDATION, Steps, of_stores, stats_of

CENTURY = Months.parse("1897..1996")
TURN = 0.9 * np.array([[np.cos(0.4), np.sin(0.4)], [-np.sin(0.4), np.cos(0.4)]])
PATTERNS = np.random.default_rng(0).standard_normal((2, 8, 16))


def oscillation(seed):
    """A damped rotation of two patterns, and its fields under white noise."""
    random, states = np.random.default_rng(seed), np.zeros((len(CENTURY) + 12, 2))
    for month in range(1, len(states)):
        states[month] = states[month - 1] @ TURN + random.standard_normal(2)
    return states, np.tensordot(states, PATTERNS, 1) + 0.5 * random.standard_normal((len(states), 8, 16))


def fit(steps, store, **settings):
    return steps.run(
        BaselineSettings(domain=SMALL, baseline="lim", **settings),
        of_stores([store], wavelets=False, train="train"),
    )


def test_it_recovers_a_planted_oscillator(tmp_path):
    steps, (states, fields) = Steps(tmp_path), oscillation(1)
    store = steps.store({"main": fields}, CENTURY, VALIDATION)
    lim = fit(steps, store)
    best = lim.manifest.summary.checkpoints["best"]
    propagator = load_file(lim.path(best.file))["propagator"]
    assert 2 <= len(propagator) <= 6
    assert best == lim.manifest.summary.checkpoints["last"]
    assert (best.step, best.sha256) == (0, file_digest(lim.path(best.file)))
    leading = max(np.linalg.eigvals(propagator), key=abs)
    assert (abs(leading), abs(np.angle(leading))) == pytest.approx((0.9, 0.4), abs=0.03)

    evaluation = steps.evaluate([store], "lim", model=lim)
    forecast = load_file(evaluation.path("forecast.safetensors"))["forecast"]
    ideal = np.tensordot(states[-9:-3] @ np.linalg.matrix_power(TURN, 3), PATTERNS, 1)
    assert np.corrcoef(forecast[:, 2].ravel(), ideal.ravel())[0, 1] > 0.98

    wavelets = Wavelets(8, 16)
    error = forecast[0, 0].ravel() - read_array(store.validation, "main", "anomalies")[4]
    normalized = (
        wavelets.analyze(torch.tensor(error)).numpy()
        / read_array(store.train_wavelets, "main", "scale")[wavelets.channel]
    )
    found = stats_of(evaluation).columns["coefficient_mse"][0, 0, 0]
    assert found == pytest.approx((normalized**2).mean(), rel=1e-4)


def test_held_out_members_do_not_shape_it(tmp_path):
    steps, shared = Steps(tmp_path), {"a": oscillation(1)[1], "b": oscillation(2)[1]}
    stores = [steps.store(shared | {"held": oscillation(seed)[1]}) for seed in (3, 4)]
    first, second = (fit(steps, store, holdout=("held",)).manifest.summary for store in stores)
    assert first == second != fit(steps, stores[0]).manifest.summary
