"""The whole step as one graph, trusted only once it has matched the eager step bit for bit."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

from studyspec.runtime.models.checkpoints import State, host_copy
from studyspec.runtime.models.modes import NO_GRAPHS, graphs_wanted
from studyspec.runtime.training.graphs import Recorder, recorder_for
from studyspec.runtime.training.step import Stepper

# One would not do: behind a zeroed head, neither the first loss nor most first gradients see the network.
TRIAL_STEPS = 3

StepFunction = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Launch:
    step: StepFunction
    """From picks to their loss, which the next call may overwrite."""
    captured: bool = False
    because: str | None = None
    """Why a device that has graphs runs eagerly."""


def launch(stepper: Stepper, trial: Sequence[Tensor]) -> Launch:
    """The fastest sound way to take steps. Trying it on the picks in `trial` leaves no trace."""
    record = recorder_for(trial[0].device)
    if record is None:
        return Launch(stepper)
    if not graphs_wanted():
        return Launch(stepper, because=f"{NO_GRAPHS} is set")
    expected = _outcome(stepper, stepper, trial)
    # Undone once more, outside the handlers, so that a state that cannot be put back ends the run.
    with _undone(stepper):
        try:
            replay = _capture(stepper, record, trial[0])
        except Exception as error:
            return Launch(stepper, because=f"it cannot be captured: {_first_line(error)}")
        try:
            found = _outcome(replay, stepper, trial)
        except Exception as error:
            return Launch(stepper, because=f"its replay fails: {_first_line(error)}")
    for name, value in expected.items():
        if name not in found or not _same(value, found[name]):
            return Launch(stepper, because=f"its replay differs from the eager step in {name}")
    return Launch(replay, captured=True)


def _same(eager: Tensor, replayed: Tensor) -> bool:
    """NaN equals NaN here: a buffer may mark land with it, and a diverging run is not the graph's fault."""
    return eager.shape == replayed.shape and bool(
        ((eager == replayed) | (eager.isnan() & replayed.isnan())).all()
    )


def _first_line(error: Exception) -> str:
    cause = error.__cause__ or error  # a plugged-in model's errors arrive wrapped
    return str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__


def _capture(stepper: Stepper, record: Recorder, example: Tensor) -> StepFunction:
    slot = example.clone()
    with _undone(stepper):
        replay = record(lambda: stepper(slot))

    def step(picks: Tensor) -> Tensor:
        slot.copy_(picks)
        return replay()

    return step


def _outcome(step: StepFunction, stepper: Stepper, trial: Sequence[Tensor]) -> State:
    """The seed and the rates change between steps, as they do in a run, since a replay must follow both."""
    with _undone(stepper):
        losses = []
        for number, picks in enumerate(trial):
            torch.manual_seed(number)
            stepper.scale_rates(0.5**number)
            losses.append(step(picks).clone())
        state = stepper.network_tensors() | stepper.optimizer_tensors()
        return host_copy({"the loss": torch.stack(losses)} | state)


@contextmanager
def _undone(stepper: Stepper) -> Iterator[None]:
    """Put back all but the rates, which the loop sets. In place, since a graph holds the addresses."""
    device = stepper.data.coefficients.device
    saved = host_copy(stepper.network_tensors() | stepper.optimizer_tensors())
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else [], device_type="cuda"),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        try:
            yield
        finally:
            _restore(stepper, saved)


@torch.no_grad()
def _restore(stepper: Stepper, saved: State) -> None:
    for tensor in stepper.optimizer_tensors().values():
        tensor.zero_()  # as AdamW creates them, at a parameter's first step
    for name, tensor in (stepper.network_tensors() | stepper.optimizer_tensors()).items():
        if name in saved:
            tensor.copy_(saved[name])
