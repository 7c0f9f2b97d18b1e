import numpy as np
import pytest

from studyspec.errors import InputError
from studyspec.plan.settings import BandAuditSettings, ShiftSettings
from studyspec.runtime.stores.arrays import read_array
from support.steps import SMALL, Steps, of_stores


@pytest.fixture
def steps(tmp_path):
    return Steps(tmp_path)


def table(result, measure, series):
    rows = result.manifest.summary.rows
    return {row.item: row.value for row in rows if (row.measure, row.series) == (measure, series)}


def test_the_band_audit_splits_the_error_of_the_models(steps):
    store = steps.simulated_store()
    persistent = steps.train([store], steps=1, head="zero_output", trainable=["first_convolution"])
    untrained = steps.train([store], steps=1)
    inputs = of_stores([store], train="train")
    none, first, second, both = (
        steps.run(BandAuditSettings(domain=SMALL), inputs | {"model": models})
        for models in [(), (persistent,), (untrained,), (persistent, untrained)]
    )
    values = read_array(store.train_wavelets, "main", "coefficients")
    errors = sum(((values[3:81] - values[3 + lead : 81 + lead]) ** 2).sum(axis=0) for lead in (1, 2, 3))
    expected = np.add.reduceat(errors, [0, 8, 392, 488]) / errors.sum()
    shares = [np.array(list(table(audit, "share", "loss").values())) for audit in (none, first, second, both)]
    np.testing.assert_allclose(shares[:2], [expected, expected], rtol=1e-4)
    np.testing.assert_allclose(shares[3], (shares[1] + shares[2]) / 2)
    assert not np.allclose(shares[1], shares[2])
    lowpass = table(first, "share", "index_variance")["lowpass"]
    assert first.manifest.summary.value == pytest.approx(lowpass - expected[0], rel=1e-4)


def pair(steps, lag, gain=1.0, members=("main",)):
    """A target, and an extra input that leads it by `lag` months everywhere."""
    signal = np.random.default_rng(0).standard_normal(100)[:, None, None] * np.ones((8, 16))
    extra = 15 + gain * signal[lag:]
    extra[:, 0] = np.nan
    return [steps.store(dict.fromkeys(members, values)) for values in (signal, extra)]


def shift(steps, stores, **settings):
    return steps.run(ShiftSettings(domain=SMALL, **settings), of_stores(stores, train="train"))


def test_a_change_of_scale_is_tabulated_but_is_no_distance(steps):
    result = shift(steps, pair(steps, 2, members=["a", "b"]) + pair(steps, 2, gain=3), holdout=("b",))
    assert result.manifest.summary.value == pytest.approx(0, abs=1e-5)
    assert table(result, "missing_share", "observed") == {"target": 0, "extra": 1 / 8}
    assert table(result, "extra_regional_mean", "simulated")["equator"] == pytest.approx(15, abs=0.3)
    for measure, item, ratio in [
        ("extra_channel_variance", "lowpass", 9),
        ("extra_regional_variance", "nino34", 9),
        ("target_channel_variance", "lowpass", 1),
        ("lagged_slope", "lag 2", 1 / 3),
    ]:
        found = table(result, measure, "observed")[item] / table(result, measure, "simulated")[item]
        assert found == pytest.approx(ratio, rel=1e-4)


def test_a_phase_error_is_found(steps):
    result = shift(steps, pair(steps, 3) + pair(steps, 1))
    simulated, observed = (table(result, "lagged_correlation", side) for side in ("simulated", "observed"))
    assert (max(simulated, key=simulated.get), max(observed, key=observed.get)) == ("lag 3", "lag 1")
    assert result.manifest.summary.value == pytest.approx(np.sqrt(2 / 4), abs=0.15)


def test_a_constant_input_has_no_distance(steps):
    with pytest.raises(InputError, match="never varies"):
        shift(steps, pair(steps, 1) + pair(steps, 1, gain=0))
