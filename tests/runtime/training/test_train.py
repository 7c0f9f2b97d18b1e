from dataclasses import replace

import pytest
import torch

from studyspec.errors import InputError
from studyspec.months import Months
from studyspec.plan.summaries import WindowCounts
from studyspec.runtime.models.checkpoints import read_checkpoint
from support.steps import MODEL, TRAIN, Steps, curve, last_hash, simulated


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return Steps(tmp_path_factory.mktemp("train"))


@pytest.fixture(scope="module")
def sst(steps):
    return steps.simulated_store()


@pytest.fixture(scope="module")
def ensemble(steps):
    return steps.simulated_store(Months.parse("1990..1991"), None, members=["a", "b", "c", "d"])


@pytest.fixture(scope="module")
def in_sample(steps):
    """A store that selects on the months that it trains on."""
    store = steps.simulated_store(Months.parse("1990..1991"), None)
    return replace(store, validation=store.train, validation_wavelets=store.train_wavelets)


def test_it_starts_at_persistence_and_learns(steps, in_sample):
    run = steps.train([in_sample], head="zero_output", steps=30, batch=2, lr=5e-3, validate_every=12)
    losses = curve(run, "loss")
    assert list(losses) == [0, 12, 24, 30]
    assert losses[30] < 0.98 * losses[0]
    assert losses[0] == pytest.approx(curve(run, "coefficient_rmse")[0] ** 2)
    assert list(curve(run, "train_loss")) == [10, 20, 30]
    assert run.manifest.summary.starts_at_persistence is True
    assert (run.manifest.summary.steps, run.manifest.summary.sampled) == ((0, 30), {"main": 60})
    chosen = {selector: checkpoint.step for selector, checkpoint in run.manifest.summary.checkpoints.items()}
    rmse, corr = curve(run, "rmse"), curve(run, "nino34_corr")
    passing = [step for step in (12, 24, 30) if rmse[step] <= rmse[0]]
    best_rmse = min((12, 24, 30), key=rmse.get)
    best = max(passing, key=corr.get, default=best_rmse)
    assert chosen == {"best": best, "last": 30, "loss": min(losses, key=losses.get), "rmse": best_rmse}
    assert run.manifest.summary.selection.guards_passed == bool(passing)


def test_the_training_loss_is_the_selection_loss_of_the_same_windows(steps, in_sample):
    run = steps.train([in_sample], head="zero_output", steps=1, batch=18, loss={"field": 1})
    assert curve(run, "train_loss")[1] == pytest.approx(curve(run, "rmse")[0] ** 2, rel=1e-5)


def test_a_run_that_passes_no_guard_says_so(steps, sst):
    run = steps.train([sst], steps=1, lr=1e-6)
    assert (run.manifest.summary.selection.guards_passed, run.manifest.summary.starts_at_persistence) == (
        False,
        None,
    )


def test_fresh_and_reused_tensors_have_their_own_rates(steps, sst):
    model = MODEL | {"width": 32}  # at 16, the group norm cancels the first convolution's bias
    parent, rates = steps.train([sst], model=model), {"fresh": 1e-2, "reused": 1e-4}
    child = steps.train([sst], parent, model=model, steps=1, lr=rates, trainable="decoder_last_block")
    before, after = read_checkpoint(parent, "best"), read_checkpoint(child, "last")
    moves = [(after[name] - before[name]).abs().max().item() for name in before]
    # Adam's first step moves a tensor's values by the learning rate.
    counts = [sum(move == pytest.approx(rate, rel=0.05) for move in moves) for rate in (1e-2, 1e-4, 0)]
    assert counts == [4, 49, 177 - 53]
    assert (child.manifest.summary.tensors.loaded, child.manifest.summary.tensors.skipped) == (177, ())


@pytest.mark.parametrize(("trainable", "idle"), [("fresh", "reused"), ("*.offset_bias", "fresh")])
def test_a_rate_that_no_tensor_would_take_is_refused(steps, sst, trainable, idle):
    with pytest.raises(InputError, match=f"`lr.{idle}` would have no effect"):
        steps.train([sst], lr={"fresh": 1e-2, "reused": 1e-4}, trainable=[trainable])


def test_a_parent_is_loaded_at_the_named_selector(steps, sst):
    parent = steps.train([sst], steps=2, validate_every=1, lr=1)
    chosen = {name: parent.manifest.summary.checkpoints[name].step for name in ("last", "loss")}
    assert chosen["last"] != chosen["loss"]
    for selector, step in chosen.items():
        child = steps.train([sst], parent, steps=1, parent_selector=selector)
        assert curve(child, "loss")[0] == curve(parent, "loss")[step]


def test_a_twins_zeroed_input_changes_no_bit(steps, sst):
    heats = [steps.simulated_store(quantity="heat", seed=seed) for seed in (0, 1)]
    twins = [steps.train([sst, heat], zero_inputs=(1,)) for heat in heats]
    assert twins[0].manifest.files == twins[1].manifest.files
    first, second = (steps.evaluate([sst, heat], "network", model=twins[0]) for heat in heats)
    assert first.manifest.files == second.manifest.files
    assert last_hash(steps.train([sst, heats[0]])) != last_hash(twins[0])


def test_the_train_tail_that_selects_is_never_trained_on(steps, sst):
    fields = simulated(TRAIN)
    fields["main"][-60:] += 1
    changed = steps.with_train_values(sst, fields)
    first, second = (steps.train([store], select={}, steps=1, batch=18) for store in (sst, changed))
    assert first.manifest.summary.windows == WindowCounts(train=18, selection=54)
    assert last_hash(first) == last_hash(second)
    assert curve(first, "rmse") != curve(second, "rmse")


def test_held_out_members_select_and_never_train(steps, ensemble):
    run = steps.train(
        [ensemble], holdout=("a", "c"), select={"split": "holdout"}, sampling="balanced", steps=4
    )
    assert run.manifest.summary.sampled == {"b": 2, "d": 2}
    assert run.manifest.summary.windows == WindowCounts(train=36, selection=36)
    assert run.manifest.summary.selection.metric == "nino34_corr_flat"
    pooled, a, c = (curve(run, "rmse", member)[4] for member in (None, "a", "c"))
    assert pooled**2 == pytest.approx((a**2 + c**2) / 2)


def test_a_pool_draws_on_each_stores_own_months(steps, sst, ensemble):
    settings = {"pooled": True, "holdout": ("a",), "select": {"split": "holdout"}, "batch": 11, "steps": 13}
    run = steps.train([ensemble, sst], sampling={"weighted": {"0": 3, "1": 1}}, **settings)
    assert run.manifest.summary.windows.train == 3 * 18 + 78
    assert list(curve(run, "rmse")) == [0, 12, 13]  # an epoch is 132 windows
    assert run.manifest.summary.sampled == pytest.approx({"0": 107, "1": 36}, abs=1)
    scored = steps.evaluate([ensemble, sst], "network", "holdout", run, holdout=("a",))
    assert scored.manifest.summary.members == ("a",)


def test_only_the_seed_chooses_the_weights(steps, sst):
    first = steps.train([sst])
    torch.rand(3)
    assert last_hash(steps.train([sst], validate_every=1)) == last_hash(first)
    assert last_hash(steps.train([sst], seed=1)) != last_hash(first)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"holdout": ("a", "z"), "select": {"split": "holdout"}}, "lack the held-out z"),
        ({"holdout": ("a", "b", "c", "d"), "select": {"split": "holdout"}}, "Every member is held out"),
        ({"select": {"split": "holdout"}}, "`holdout` is empty"),
        ({"select": {"split": "train_tail"}}, "0 months left to train on"),
        ({"holdout": ("a",), "select": {"split": "holdout", "metric": "amplitude"}}, "cannot use amplitude"),
    ],
)
def test_impossible_designs_are_refused(steps, ensemble, settings, message):
    with pytest.raises(InputError, match=message):
        steps.train([ensemble], **settings)


def test_inputs_must_share_their_members(steps, sst, ensemble):
    with pytest.raises(InputError, match="joined by member"):
        steps.train([sst, ensemble])
