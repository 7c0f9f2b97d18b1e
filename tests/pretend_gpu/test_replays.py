"""Replays end as eager steps do, and so does a run whose capture is turned off or fails."""

from itertools import count

import pytest
import torch

from studyspec.runtime.training import capture, loop
from studyspec.runtime.training.step import Stepper
from support import odd_networks, series
from support.pretend_cuda import Graph
from support.steps import curve, last_hash

# Three windows a step make the sampler start new rounds, and the calendar month changes with each step.
MLP = {"model": {"type": "mlp", "representation": "grid", "width": 4, "dropout": 0.2}, "schedule": "cosine"}
WAITING = """\
import torch

class Waiting(torch.nn.Linear):
    def __init__(self):
        super().__init__(3, 4)

    def forward(self, x):
        return super().forward(x[..., 0]) / (1 + self.bias.abs().max().item())
"""


def eagerly(train, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STUDYSPEC_NO_GRAPHS", "1")
        return train(**settings)


def launch_of(run):
    return run.manifest.summary.captured, run.manifest.summary.eager_because


def test_replays_follow_the_cosine_rate_the_month_and_the_seed_across_a_resume(
    train, no_waits_in_steps, tmp_path, monkeypatch
):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    eager = eagerly(train, **MLP)
    assert last_hash(eager) != last_hash(eagerly(train, **MLP | {"schedule": "constant"}))
    monkeypatch.setattr(loop, "SNAPSHOT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(job={"snapshots": tmp_path, "progress": interrupt}, **MLP)
    resumed = train(job={"snapshots": tmp_path}, **MLP)
    assert launch_of(resumed) == (True, None)
    assert resumed.manifest.files == eager.manifest.files


def test_the_trial_finds_a_rate_that_replays_do_not_follow(train, gpu, monkeypatch):
    def as_numbers(self, share):
        for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
            group["lr"] = rate * share

    monkeypatch.setattr(Stepper, "scale_rates", as_numbers)
    assert launch_of(train(**MLP)) == (False, "its replay differs from the eager step in the loss")


def test_without_dropout_it_learns_what_a_cpu_learns(train, gpu):
    settings = MLP | {"model": MLP["model"] | {"dropout": 0}, "steps": loop.CHECK_EVERY + 2}
    settings["validate_every"] = settings["steps"]
    on_cpu = train(job={"device": "cpu"}, **settings)
    assert curve(train(**settings), "loss") == pytest.approx(curve(on_cpu, "loss"), rel=1e-5)


class TestFailures:
    @pytest.fixture
    def eager(self, train, gpu, monkeypatch):
        odd_networks.use_network(monkeypatch, odd_networks.Averaging)
        return eagerly(train)

    @pytest.mark.parametrize(
        ("owner", "name", "call", "error", "because"),
        [
            (torch.cuda, "CUDAGraph", 1, AttributeError(), "it cannot be captured: AttributeError"),
            (Stepper, "__call__", capture.TRIAL_STEPS + 3, TypeError("a\nb"), "it cannot be captured: a"),
            (Graph, "replay", 1, torch.OutOfMemoryError("full."), "its replay fails: full"),
            (Graph, "replay", capture.TRIAL_STEPS, AssertionError("odd"), "its replay fails: odd"),
        ],
    )
    def test_any_error_leaves_an_intact_eager_run_and_one_line(
        self, train, eager, monkeypatch, caplog, owner, name, call, error, because
    ):
        fail_after(monkeypatch, owner, name, call, error)
        tried = train()
        assert launch_of(tried) == (False, because)
        assert tried.manifest.files == eager.manifest.files
        assert caplog.messages == [f"Note: the step: the step runs without a CUDA graph, as {because}."]

    def test_an_interrupt_is_not_a_failure_of_the_graph(self, train, eager, monkeypatch):
        fail_after(monkeypatch, Graph, "replay", 1, KeyboardInterrupt())
        with pytest.raises(KeyboardInterrupt):
            train()

    def test_a_state_that_cannot_be_put_back_is_not_trained_on(self, train, eager, monkeypatch):
        def lose_the_device(graph):
            monkeypatch.setattr(capture, "_restore", lambda stepper, saved: lose_the_device(graph))
            raise RuntimeError("illegal memory access")

        monkeypatch.setattr(Graph, "replay", lose_the_device)
        with pytest.raises(RuntimeError, match="illegal memory access"):
            train()


def fail_after(monkeypatch, owner, name, call, error):
    """The call does its work first, so that there is something to undo."""
    real, calls = getattr(owner, name), count(1)

    def failing(*arguments):
        result = real(*arguments)
        if next(calls) == call:
            raise error
        return result

    monkeypatch.setattr(owner, name, failing)


@pytest.mark.parametrize(
    ("network", "because"),
    [
        (odd_networks.MarkingLand, None),
        (odd_networks.HostNoise, "it cannot be captured: the step draws random numbers on the host"),
        (odd_networks.Rebinding, "its replay differs from the eager step in the loss"),
    ],
)
def test_only_what_a_replay_gets_wrong_trains_eagerly(train, gpu, monkeypatch, caplog, network, because):
    odd_networks.use_network(monkeypatch, network)
    tried = train()
    assert launch_of(tried) == (because is None, because)
    assert len(caplog.messages) == (because is not None)
    assert tried.manifest.files == eagerly(train).manifest.files


@pytest.fixture
def study(folder, gpu, no_reports, own_code):
    series.record().to_csv(folder.path / "indices.csv")
    (folder.path / "waiting.py").write_text(WAITING)
    models = "models: {own: {type: waiting:Waiting, predicts: [nino34]}}\n"
    folder.write(series.HEADER, models, "candidates: {net: {model: own, steps: 2}}\n", series.consult("net"))
    return folder


def because_in(study):
    return study.column("SELECT summary ->> 'eager_because' FROM runs WHERE run = 'net'")


def test_a_plugged_in_network_that_waits_trains_eagerly(study):
    study.run("execute", "--allow-code", "--no-consult")
    assert because_in(study) == ["it cannot be captured: _local_scalar_dense waits for the device"]


def test_turning_graphs_off_captures_nothing_and_changes_no_key(study, monkeypatch, caplog):
    assert "tf32, captured" in study.run("plan").out
    monkeypatch.setenv("STUDYSPEC_NO_GRAPHS", "1")
    monkeypatch.delattr(torch.cuda, "CUDAGraph")
    assert "tf32, eager" in study.run("plan").out
    study.run("execute", "--allow-code", "--no-consult")
    assert because_in(study) == ["STUDYSPEC_NO_GRAPHS is set"] and not caplog.messages
    artifacts = study.artifacts()
    monkeypatch.setenv("STUDYSPEC_NO_GRAPHS", "0")
    study.run("execute", "--allow-code", "--no-consult")
    assert study.artifacts() == artifacts
