"""Every random draw is a function of the seed and a position, so there is no random state to save."""

import logging
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np
import torch

from studyspec.runtime.models.precision import products

P = ParamSpec("P")
T = TypeVar("T")

_NO_KERNEL = r"(\S+) does not have a deterministic implementation"


class RandomStream(IntEnum):
    INITIAL_VALUES = 0
    STEP = 1
    WINDOW_ORDER = 2
    GROUP_ORDER = 3
    FIXED_MASKS = 4


def derive_seed(seed: int, stream: RandomStream, *position: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(stream, *position)).generate_state(1, np.uint64)[0])


def generator(seed: int, stream: RandomStream, *position: int) -> torch.Generator:
    """A generator on the host, so that its draws are the same for every device."""
    return torch.Generator().manual_seed(derive_seed(seed, stream, *position))


def seed_draws(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` also queues a call for each absent kind of device, which slows a small step."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed_all(seed)


def deterministic() -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Run a function with deterministic kernels in full float32.

    If it uses an operation that has no such kernel, it starts again with that operation allowed. Allowing
    them from the start would not do, because attention is deterministic only in PyTorch's strict mode.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> T:
            try:
                with _kernels("error"):
                    return function(*args, **kwargs)
            except Exception as error:  # a plugged-in model's errors arrive wrapped
                if not (operation := re.search(_NO_KERNEL, str(error))):
                    raise
            logging.getLogger(__name__).warning(
                f"Note: PyTorch has no deterministic {operation[1]}, so this step is not bit-reproducible."
            )
            with _kernels("warn"), warnings.catch_warnings():
                warnings.filterwarnings("ignore", f".*{_NO_KERNEL}")
                return function(*args, **kwargs)

        return run

    return decorate


def is_bit_reproducible() -> bool:
    """Within `deterministic`: whether every operation has a deterministic kernel."""
    return not torch.is_deterministic_algorithms_warn_only_enabled()


@contextmanager
def _kernels(mode: str) -> Iterator[None]:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    # Filling fresh memory costs time, and nothing reads it unwritten.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    cudnn = torch.backends.cudnn  # its own `flags` reads a switch that may raise: see `products`
    before = torch.get_deterministic_debug_mode(), cudnn.enabled, cudnn.benchmark, cudnn.deterministic
    torch.set_deterministic_debug_mode(mode)
    cudnn.enabled, cudnn.benchmark, cudnn.deterministic = True, False, True
    try:
        with products("float32"):
            yield
    finally:
        torch.set_deterministic_debug_mode(before[0])
        cudnn.enabled, cudnn.benchmark, cudnn.deterministic = before[1:]
