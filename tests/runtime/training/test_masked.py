import numpy as np
import pytest
import torch

from studyspec.language.schema.domain import Domain
from studyspec.months import Months
from studyspec.plan.summaries import WindowCounts
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.wavelets import Wavelets
from studyspec.runtime.stores.arrays import read_array
from studyspec.runtime.training.masks import hide
from support.steps import TRAIN, Steps, curve, last_hash, simulated

MASKS = ("element", "month", "block", "middle_gap", "future_gap")
WAVELETS = Wavelets(8, 16)


@pytest.fixture
def steps(tmp_path):
    return Steps(tmp_path)


def draw(mask):
    noise = torch.rand(200, 12, WAVELETS.size, generator=torch.Generator().manual_seed(0))
    return hide(MASKS, torch.full((200,), MASKS.index(mask)), noise, WAVELETS)


def whole_months(hidden):
    assert torch.equal(hidden.any(-1), hidden.all(-1))
    return {tuple(window.nonzero().flatten().tolist()) for window in hidden.all(-1)}


def test_element_and_month_masks_hide_a_quarter():
    assert draw("element").float().mean() == pytest.approx(0.25, abs=0.002)
    months = whole_months(draw("month"))
    assert {len(hidden) for hidden in months} == {3}
    assert set().union(*months) == set(range(12))


def test_gaps_are_two_months():
    assert whole_months(draw("middle_gap")) == {(first, first + 1) for first in range(1, 10)}
    assert whole_months(draw("future_gap")) == {(10, 11)}


def test_a_block_is_half_of_each_axis_in_every_band():
    hidden = draw("block")
    dense = WAVELETS.spread(hidden[:, :, None])
    assert (dense[..., 1].sum((1, 2, 3)) == 6 * 2 * 4).all()
    for window in dense[:20].any(-1):
        assert (window.nonzero().amax(0) - window.nonzero().amin(0)).tolist() == [5, 2, 6]
    assert hidden.any((0, 1)).all()
    assert hidden.any((0, 2)).all()


def test_it_learns_and_reports_each_store(steps):
    stores = [steps.simulated_store(), steps.simulated_store(Months.parse("1900..1909"), None, seed=1)]
    run = steps.train(
        stores, task="masked", masks=MASKS, pooled=True, sampling="balanced", steps=20, batch=2, lr=3e-3,
        loss={"coefficients": 1, "nino34": 1, "equator": 1, "tendency": 1},
    )  # fmt: skip
    assert run.manifest.summary.windows == WindowCounts(train=(84 - 8 - 3) + (120 - 12 - 3), selection=5 + 9)
    assert run.manifest.summary.sampled == {"0": 20, "1": 20}
    assert set(run.manifest.summary.checkpoints) == {"best", "last", "loss", "rmse"}
    pooled, first, second = (curve(run, "hidden_mse", store) for store in (None, "0", "1"))
    assert pooled[20] == pytest.approx((first[20] + second[20]) / 2)
    assert first[20] < first[0]
    assert second[20] < second[0]


def test_scores_of_a_network_that_predicts_zero(steps):
    store = steps.simulated_store()
    run = steps.train([store], task="masked", masks=["future_gap"], head="zero_output", steps=1)
    hidden = np.arange(76, 81)[:, None] + [2, 3]
    cells = read_array(store.train, "main", "anomalies").reshape(84, 8, 16)[:, 3:5]
    ocean = read_array(store.fit, "main", "ocean").reshape(8, 16)[3:5]
    index = cells[:, :, 7:12].mean(axis=(1, 2))
    true = index[hidden] - index[hidden - 1]
    predicted = np.column_stack([-index[hidden[:, 0] - 1], np.zeros(5)])
    expected = {
        "hidden_mse": (read_array(store.train_wavelets, "main", "coefficients")[hidden] ** 2).mean(),
        "equator_rmse": np.sqrt((cells[hidden][..., ocean] ** 2).mean()),
        "nino34_rmse": np.sqrt((cells[hidden][..., 7:12] ** 2).mean()),
        "index_mse": (index[hidden] ** 2).mean(),
        "tendency_mse": ((predicted - true) ** 2).mean(),
        "tendency_corr": np.corrcoef(predicted.ravel(), true.ravel())[0, 1],
    }
    assert {metric: curve(run, metric, "0")[0] for metric in expected} == pytest.approx(expected, rel=1e-4)
    assert run.manifest.summary.starts_at_persistence is None


def test_the_network_never_sees_a_hidden_value(steps, monkeypatch):
    seen, call = [], Predictor.__call__
    monkeypatch.setattr(Predictor, "__call__", lambda self, x, month: seen.append(x) or call(self, x, month))
    store = steps.simulated_store()
    steps.train([store, store], task="masked", masks=["future_gap"])
    values = torch.cat(seen)
    assert values[:, :2].any(-1).all()
    assert not values[:, 2:].any()


def test_the_last_tenth_is_not_trained_on_and_its_masks_are_fixed(steps):
    store, fields = steps.simulated_store(), simulated(TRAIN)
    fields["main"][-8:] += 1
    changed = steps.with_train_values(store, fields)
    first, second = (
        steps.train([s], task="masked", masks=MASKS, steps=2, batch=37) for s in (store, changed)
    )
    assert last_hash(first) == last_hash(second)
    assert curve(first, "hidden_mse") != curve(second, "hidden_mse")
    child = steps.train([store], first, task="masked", masks=MASKS, steps=1, seed=5)
    assert curve(child, "hidden_mse")[0] == curve(first, "hidden_mse")[2]


def test_a_domain_without_nino34_has_no_index_scores(tmp_path):
    steps = Steps(tmp_path, Domain(lat=(20, 60), grid=(8, 16), context=4))
    store = steps.store({"main": np.random.default_rng(0).standard_normal((84, 8, 16))})
    run = steps.train([store], task="masked", masks=["block"], steps=1)
    assert curve(run, "field_rmse")[1] > 0
    assert [curve(run, metric)[1] for metric in ("equator_rmse", "index_mse", "tendency_corr")] == [None] * 3
