"""Empirical orthogonal functions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

Array = NDArray[Any]

_SPARE_MODES = 100
_NEGLIGIBLE = 1e-6


def leading_modes(blocks: Iterable[Array], count: int) -> Array:
    """Up to `count` orthonormal (mode, cell) rows that explain most of some (month, cell) blocks.

    It is exact for one block. Further blocks are merged one at a time into a summary with spare modes,
    so memory does not grow with their number.
    """
    summary: list[Array] = []
    for block in blocks:
        summary = [_scaled_modes(np.concatenate([*summary, block], dtype=np.float64), count + _SPARE_MODES)]
    modes = summary[0][:count]
    lengths = np.linalg.norm(modes, axis=1)
    real = lengths > _NEGLIGIBLE * lengths[0]
    return np.asarray(modes[real] / lengths[real, None])


def _scaled_modes(data: Array, count: int) -> Array:
    """Right singular vectors times their singular values, largest first, from the smaller Gram matrix."""
    wide = data.shape[0] <= data.shape[1]
    gram = data @ data.T if wide else data.T @ data
    variances, vectors = eigh(gram, subset_by_index=(max(0, len(gram) - count), len(gram) - 1))
    scaled = vectors.T @ data if wide else vectors.T * np.sqrt(variances.clip(0))[:, None]
    return np.asarray(scaled[::-1])
