import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from studyspec.errors import StudyError
from studyspec.months import Months
from studyspec.runtime.training import loop
from studyspec.runtime.training.step import Stepper
from support.steps import Steps, curve, last_hash

LOSS = {"coefficients": 1, "field": 1, "nino34": 1, "equator": 1, "tendency": 1}
WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
TASKS = {
    "forecast": {"select": {"split": "holdout"}, "head": "zero_output"},
    "masked": {"task": "masked", "masks": ["element", "month", "block", "middle_gap", "future_gap"]},
}


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return Steps(tmp_path_factory.mktemp("loop"))


@pytest.fixture(scope="module")
def store(steps):
    return steps.simulated_store(Months.parse("1990-01..1991-02"), None, members=["a", "b", "c"])


@pytest.fixture(scope="module", params=TASKS)
def train(request, steps, store):
    """An epoch is 16 or 14 windows, and dropout is on."""
    shared = {
        "holdout": ("c",),
        "batch": 3,
        "steps": 7,
        "validate_every": 2,
        "loss": LOSS,
        **TASKS[request.param],
    }
    return lambda parent=None, **settings: steps.train([store], parent, **shared | settings)


@pytest.fixture(scope="module")
def whole(train):
    return train()


def test_continuation_equals_uninterrupted_training(train, whole):
    first = train(steps=3)
    second = train(first, steps=4, continues=True)
    assert last_hash(second) == last_hash(whole) != last_hash(first)
    assert second.manifest.files["optimizer.safetensors"] == whole.manifest.files["optimizer.safetensors"]
    assert (second.manifest.summary.steps, second.manifest.summary.starts_at_persistence) == ((3, 7), None)
    assert curve(second, "loss") == {3: curve(first, "loss")[3]} | {
        n: curve(whole, "loss")[n] for n in (4, 6, 7)
    }
    assert min(checkpoint.step for checkpoint in second.manifest.summary.checkpoints.values()) > 3
    for group, count in whole.manifest.summary.sampled.items():
        assert first.manifest.summary.sampled[group] + second.manifest.summary.sampled[group] == count


@pytest.mark.parametrize(("damaged", "redone"), [(False, [6, 7]), (True, [1, 2, 3, 4, 5, 6, 7])])
def test_an_interrupted_run_ends_with_the_same_bytes(train, whole, tmp_path, monkeypatch, damaged, redone):
    def interrupt(done, total):
        if done == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SNAPSHOT_SECONDS", 0)
        train(job={"snapshots": tmp_path / "saved", "progress": interrupt})
    if damaged:
        (file,) = (tmp_path / "saved").iterdir()
        content = bytearray(file.read_bytes())
        content[-5000] ^= 1
        file.write_bytes(content)
    taken = []
    resumed = train(job={"snapshots": tmp_path / "saved", "progress": lambda done, total: taken.append(done)})
    assert taken == redone
    assert (resumed.manifest.files, resumed.manifest.summary) == (
        whole.manifest.files,
        whole.manifest.summary,
    )


def test_a_nan_loss_stops_the_run_and_names_the_first_bad_step(steps, store, monkeypatch):
    losses = iter([1.0] * 27 + [torch.nan] * 23)
    monkeypatch.setattr(Stepper, "__call__", lambda self, picks: torch.tensor(next(losses)))
    with pytest.raises(StudyError, match=r"the loss is NaN or infinite at step 28\."):
        steps.train([store], holdout=("c",), steps=1000, validate_every=1000, **TASKS["forecast"])


@pytest.mark.parametrize(("count", "fault"), [(3, "the loss .* step 2"), (1, "the selection loss .* step 1")])
def test_a_rate_that_blows_up_the_weights_is_caught(train, count, fault):
    with pytest.raises(StudyError, match=fault):
        train(lr=1e30, steps=count)


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.waits = [], set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.calls.append((operation, [arg.shape for arg in args if isinstance(arg, torch.Tensor)]))
        by_position = operation == torch.ops.aten.index.Tensor and args[1][0].dtype == torch.int64
        if WAITING & set(operation.tags) and not by_position:
            self.waits.add(str(operation))
        return operation(*args, **kwargs or {})


def test_every_step_runs_the_same_kernels_and_none_waits_for_a_value(train, monkeypatch):
    traces, call = [], Stepper.__call__

    def traced(self, picks):
        with Recorder() as recorder:
            loss = call(self, picks)
        traces.append(recorder)
        return loss

    monkeypatch.setattr(Stepper, "__call__", traced)
    train(steps=3, model={"type": "earthformer", "width": 16, "dropout": 0})
    assert traces[1].calls == traces[2].calls
    assert traces[2].waits == set()
