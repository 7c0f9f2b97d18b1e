"""The whole step as one graph, trusted only once it has matched the eager step bit for bit."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

from studyspec.runtime.models.checkpoints import State, host_copy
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
    expected = _outcome(stepper, stepper, trial)
    try:
        replay = _capture(stepper, record, trial[0])
    except RuntimeError as error:
        return Launch(stepper, because=f"it cannot be captured: {error}".splitlines()[0])
    found = _outcome(replay, stepper, trial)
    for name, value in expected.items():
        if not torch.equal(value, found[name]):
            return Launch(stepper, because=f"its replay differs from the eager step in {name}")
    return Launch(replay, captured=True)


def _capture(stepper: Stepper, record: Recorder, example: Tensor) -> StepFunction:
    slot = example.clone()
    with _undone(stepper):
        replay = record(lambda: stepper(slot))

    def step(picks: Tensor) -> Tensor:
        slot.copy_(picks)
        return replay()

    return step


def _outcome(step: StepFunction, stepper: Stepper, trial: Sequence[Tensor]) -> State:
    with _undone(stepper):
        losses = torch.stack([step(picks).clone() for picks in trial])
        return host_copy({"the loss": losses} | stepper.network_tensors() | stepper.optimizer_tensors())


@contextmanager
def _undone(stepper: Stepper) -> Iterator[None]:
    """Put back all that steps change, in place, since a graph holds the addresses."""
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
