"""Saving, restoring, the self-check and the fallback, with a stand-in for the graph."""

import pytest
import torch

from studyspec.months import Months
from studyspec.runtime.training import capture, loop
from studyspec.runtime.training.step import Stepper
from support import graphs, odd_networks
from support.steps import Steps, curve, last_hash

LOSS = {"coefficients": 1, "field": 1, "nino34": 1, "equator": 1, "tendency": 1}
FORECAST = {"select": {"split": "holdout"}, "head": "zero_output"}
MASKED = {"task": "masked", "masks": ["element", "month", "block", "middle_gap", "future_gap"]}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    steps = Steps(tmp_path_factory.mktemp("capture"))
    store = steps.simulated_store(Months.parse("1990-01..1991-02"), None, members=["a", "b", "c"])
    shared = {"holdout": ("c",), "batch": 2, "steps": 5, "validate_every": 3, "loss": LOSS}
    return lambda parent=None, **settings: steps.train([store], parent, **shared | settings)


@pytest.mark.parametrize("task", [FORECAST, MASKED], ids=["forecast", "masked"])
@pytest.mark.slow
def test_captured_runs_continuations_and_resumes_end_as_the_eager_run(train, task, tmp_path, monkeypatch):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    graphs.use_device_dropout(monkeypatch)
    eager = train(**task)
    graphs.use_stand_in(monkeypatch)
    monkeypatch.setattr(loop, "SNAPSHOT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(job={"snapshots": tmp_path, "progress": interrupt}, **task)
    resumed = train(job={"snapshots": tmp_path}, **task)
    continued = train(train(steps=2, **task), steps=3, continues=True, **task)
    assert [run.manifest.summary.captured for run in (eager, resumed, continued)] == [False, True, True]
    assert resumed.manifest.files == eager.manifest.files
    assert last_hash(continued) == last_hash(eager)


def test_a_captured_run_does_not_call_the_step_again(train, monkeypatch):
    calls, call = [], Stepper.__call__
    monkeypatch.setattr(Stepper, "__call__", lambda self, picks: calls.append(1) or call(self, picks))
    odd_networks.use_network(monkeypatch, odd_networks.Plain)
    graphs.use_stand_in(monkeypatch)
    run = train(steps=20, validate_every=10, **FORECAST)
    assert len(calls) == capture.TRIAL_STEPS + 2  # the stand-in warms up once and records once
    assert len(set(curve(run, "loss").values())) == 3


@pytest.mark.parametrize(
    ("network", "because"),
    [
        (odd_networks.Averaging, None),
        (odd_networks.Waiting, "it cannot be captured: a wait for the device"),
        (odd_networks.Rebinding, "its replay differs from the eager step in the loss"),
        (odd_networks.HostNoise, "its replay differs from the eager step in the loss"),
    ],
)
def test_any_network_ends_as_its_eager_run_and_a_fallback_says_why(train, monkeypatch, network, because):
    odd_networks.use_network(monkeypatch, network)
    eager = train(**FORECAST)
    graphs.use_stand_in(monkeypatch)
    tried = train(**FORECAST)
    assert (tried.manifest.summary.captured, tried.manifest.summary.eager_because) == (
        because is None,
        because,
    )
    assert tried.manifest.files == eager.manifest.files


def test_the_trial_leaves_the_generator_as_it_was(train, monkeypatch):
    states = []

    def watched(*arguments):
        states.append(torch.get_rng_state())
        launch = capture.launch(*arguments)
        states.append(torch.get_rng_state())
        return launch

    monkeypatch.setattr(loop, "launch", watched)
    odd_networks.use_network(monkeypatch, odd_networks.HostNoise)
    graphs.use_stand_in(monkeypatch)
    train(**FORECAST)
    assert torch.equal(*states)
