"""The published network, trained on simulated stores."""

import numpy as np
import pytest
import torch

from studyspec.language.schema.domain import Domain
from studyspec.months import Months
from studyspec.runtime.training import capture, loop
from support import odd_networks
from support.steps import MODEL, SMALL, Steps, curve, last_hash

FORECAST = {"select": {"split": "holdout"}}
MASKED = {"task": "masked", "masks": ["element", "month", "block", "middle_gap", "future_gap"]}
MONTHLY = {"model": {"type": "mlp", "representation": "grid"}, "schedule": "cosine", "batch": 4}
LOSS = {"coefficients": 1, "field": 1, "nino34": 1, "equator": 1, "tendency": 1}


@pytest.fixture(scope="module")
def length(device):
    return 1000 if device == "cuda" else 4


@pytest.fixture(scope="module")
def train(device, length, tmp_path_factory):
    full = device == "cuda"
    steps = Steps(tmp_path_factory.mktemp("gpu"), Domain() if full else SMALL)
    months = Months.parse("1980..1999" if full else "1990-01..1991-02")
    store = steps.simulated_store(months, None, members=["a", "b", "c"])
    model = {"type": "earthformer"} if full else MODEL
    shared = {"model": model, "holdout": ("c",), "lr": 1e-4, "steps": length, "validate_every": length // 4}

    def run(parent=None, job=None, **settings):
        return steps.train([store], parent, {"device": device, **(job or {})}, **shared | settings)

    return run


def assert_captured(*runs):
    assert {(run.manifest.summary.captured, run.manifest.summary.eager_because) for run in runs} == {
        (True, None)
    }


@pytest.mark.parametrize("precision", ["auto", "bf16"])
def test_the_loss_curve_tracks_float32s(train, device, length, monkeypatch, precision):
    losses, run = [], loop.Loop.run
    monkeypatch.setattr(loop.Loop, "run", lambda self, take: run(self, take) or losses.append(self.losses))
    exact, reduced = (train(precision=one, **FORECAST) for one in ("float32", precision))
    assert_captured(exact, reduced)
    quarters = [one.view(4, -1).mean(1).tolist() for one in losses]
    assert quarters[1] == pytest.approx(quarters[0], rel=0.02)
    assert curve(reduced, "loss") == pytest.approx(curve(exact, "loss"), rel=0.02)
    assert curve(reduced, "loss")[length] < curve(reduced, "loss")[0]
    if device == "cuda" and torch.cuda.get_device_capability() >= (8, 0):
        assert reduced.manifest.summary.precision == {"auto": "tf32", "bf16": "bf16"}[precision]
        assert last_hash(reduced) != last_hash(exact)


@pytest.mark.parametrize("task", [FORECAST, MASKED], ids=["forecast", "masked"])
def test_two_halves_equal_the_whole_bit_for_bit(train, length, task):
    whole, first = train(loss=LOSS, **task), train(steps=length // 2, loss=LOSS, **task)
    second = train(first, steps=length // 2, continues=True, loss=LOSS, **task)
    assert_captured(whole, first, second)
    assert last_hash(second) == last_hash(whole) != last_hash(first)
    assert len({run.manifest.files["optimizer.safetensors"] for run in (second, whole)}) == 1


@pytest.mark.parametrize("more", [{}, MONTHLY], ids=["earthformer", "mlp with month and cosine"])
def test_a_resumed_captured_run_equals_an_eager_one(train, tmp_path, monkeypatch, more):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    settings = {"steps": 6} | FORECAST | more
    monkeypatch.setattr(loop, "SNAPSHOT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(job={"snapshots": tmp_path, "progress": interrupt}, **settings)
    resumed = train(job={"snapshots": tmp_path}, **settings)
    assert_captured(resumed)
    monkeypatch.setenv("STUDYSPEC_NO_GRAPHS", "1")
    assert resumed.manifest.files == train(**settings).manifest.files


def test_replays_draw_fresh_dropout_masks_that_follow_the_seed(train, device, monkeypatch):
    losses = []

    def replay_one_window(stepper, trial):
        for group in stepper.optimizer.param_groups:
            group["lr"] = 0.0  # so only the masks can change the loss
        launch = capture.launch(stepper, trial)
        for seed in (1, 2, 1):
            torch.manual_seed(seed)
            losses.append([launch.step(trial[0]).item() for _ in range(2)])
        return launch

    monkeypatch.setattr(loop, "launch", replay_one_window)
    assert_captured(train(steps=1, **FORECAST))
    assert losses[0] == losses[2]
    assert len(np.unique(losses)) == 4


@pytest.mark.parametrize("network", [odd_networks.Waiting, odd_networks.HostNoise, odd_networks.Rebinding])
def test_a_network_that_cannot_be_captured_trains_eagerly_and_spoils_nothing(train, monkeypatch, network):
    with monkeypatch.context() as patch:
        odd_networks.use_network(patch, network)
        tried = train(steps=4, **FORECAST)
        patch.setenv("STUDYSPEC_NO_GRAPHS", "1")
        assert tried.manifest.files == train(steps=4, **FORECAST).manifest.files
    assert tried.manifest.summary.eager_because and not tried.manifest.summary.captured
    assert_captured(train(steps=1, **FORECAST))
