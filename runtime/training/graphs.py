"""Recording a function's kernels as a CUDA graph."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

Work = Callable[[], Tensor]
Recorder = Callable[[Work], Work]
"""Gives a replay of the work, or raises. It may run the work any number of times."""


def recorder_for(device: torch.device) -> Recorder | None:
    return (lambda work: _record(work, device)) if device.type == "cuda" else None


def _record(work: Work, device: torch.device) -> Work:
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
    torch.cuda.synchronize(device)
    try:
        # The outer stream context matters: a capture that fails does not leave its own.
        with torch.cuda.device(device), torch.cuda.stream(stream):
            _warm_up(work)
            with _spare_generator(), torch.cuda.graph(graph, stream=stream):
                output = work()
    finally:
        torch.cuda.synchronize(device)

    def replay() -> Tensor:
        graph.replay()
        return output

    return replay


def _warm_up(work: Work) -> None:
    """Let the libraries set themselves up on this stream, and refuse early what a capture would get wrong."""
    host_random = torch.get_rng_state()
    work()
    with _waits_refused():
        work()
    if not torch.equal(host_random, torch.get_rng_state()):
        raise RuntimeError("the step draws random numbers on the host")


@contextmanager
def _waits_refused() -> Iterator[None]:
    """A wait for the device raises here and does no harm. In a capture it would leak the graph's memory."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # torch calls the mode a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


@contextmanager
def _spare_generator() -> Iterator[None]:
    """In some releases, a failed capture leaves the generator refusing every later draw."""
    generator = torch.cuda.default_generators[torch.cuda.current_device()]
    spare = generator.clone_state()
    try:
        yield
    except BaseException:
        generator.graphsafe_set_state(spare)
        raise
