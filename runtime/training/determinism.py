"""Every random draw is a function of the seed and a position, so there is no random state to save."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import numpy as np
import torch

from studyspec.runtime.training.precision import products


class Stream(IntEnum):
    INITIAL_VALUES = 0
    STEP = 1
    WINDOW_ORDER = 2
    GROUP_ORDER = 3
    FIXED_MASKS = 4


def derive_seed(seed: int, stream: Stream, *position: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(stream, *position)).generate_state(1, np.uint64)[0])


def generator(seed: int, stream: Stream, *position: int) -> torch.Generator:
    """A generator on the host, so that its draws are the same for every device."""
    return torch.Generator().manual_seed(derive_seed(seed, stream, *position))


@contextmanager
def deterministic() -> Iterator[None]:
    """Deterministic kernels in full float32, without the cost of filling fresh memory."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode("error")
    try:
        with (
            torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False),
            products("float32"),
        ):
            yield
    finally:
        torch.set_deterministic_debug_mode(before)
