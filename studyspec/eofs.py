"""Empirical orthogonal functions."""

from collections.abc import Iterable
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

Array = NDArray[Any]

_SPARE_MODES = 100
_NEGLIGIBLE = 1e-6
_MOST_CELLS_FOR_COVARIANCE = 4096


def leading_modes(blocks: Iterable[Array], count: int) -> Array:
    """Up to `count` orthonormal (mode, cell) rows that explain most of some (month, cell) blocks."""
    return modes_and_sizes(blocks, count)[0]


def modes_and_sizes(blocks: Iterable[Array], count: int) -> tuple[Array, Array]:
    """With the singular value of each. Memory does not grow with the number of blocks."""
    rest = iter(blocks)
    first = list(islice(rest, 2))
    if len(first) > 1 and first[0].shape[1] <= _MOST_CELLS_FOR_COVARIANCE:
        gram = sum(wide.T @ wide for wide in (block.astype(np.float64) for block in chain(first, rest)))
        variances, vectors = _largest(np.asarray(gram), count)
        modes = vectors.T * np.sqrt(variances.clip(0))[:, None]
    else:
        modes = _merged(chain(first, rest), count)
    lengths = np.linalg.norm(modes, axis=1)
    real = lengths > _NEGLIGIBLE * lengths[0]
    return np.asarray(modes[real] / lengths[real, None]), lengths[real]


def _merged(blocks: Iterable[Array], count: int) -> Array:
    """Exact for one block. Further blocks are merged one at a time into a summary with spare modes."""
    summary: list[Array] = []
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        spare = _SPARE_MODES if following is not None else 0
        data = np.concatenate([*summary, block]) if summary else block
        summary = [_scaled_modes(data.astype(np.float64, copy=False), count + spare)]
    return summary[0]


def _scaled_modes(data: Array, count: int) -> Array:
    """Right singular vectors times their singular values, largest first, from the smaller Gram matrix."""
    wide = data.shape[0] <= data.shape[1]
    variances, vectors = _largest(data @ data.T if wide else data.T @ data, count)
    return np.asarray(vectors.T @ data if wide else vectors.T * np.sqrt(variances.clip(0))[:, None])


def _largest(gram: Array, count: int) -> tuple[Array, Array]:
    variances, vectors = eigh(gram, subset_by_index=(max(0, len(gram) - count), len(gram) - 1))
    return variances[::-1], vectors[:, ::-1]
