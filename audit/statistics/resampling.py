"""The moving-block bootstrap as counts: how often each resample draws each window."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from studyspec.language.schema.rules import Bootstrap

Counts = NDArray[np.unsignedinteger]

CHUNK_CELLS = 1 << 18  # keeps a chunk's work in the processor's cache
MIN_CHUNK, MAX_CHUNK = 64, 1024


def resample_weights(windows: int, bootstrap: Bootstrap) -> Counts:
    """(resample, window) counts in the smallest integer type that holds any. Each row sums to `windows`."""
    weights = np.empty((bootstrap.resamples, windows), np.min_scalar_type(windows))
    done = 0
    for chunk in weight_chunks(windows, bootstrap):
        weights[done : done + len(chunk)] = chunk
        done += len(chunk)
    return weights


def weight_chunks(windows: int, bootstrap: Bootstrap) -> Iterator[Counts]:
    """The rows of `resample_weights`, a few at a time."""
    block = min(bootstrap.block, windows)
    blocks, places = -(-windows // block), windows - block + 1
    # NumPy promises to keep a bit generator's raw stream, but not that of `Generator.integers`.
    stream = np.random.PCG64(bootstrap.seed)
    size = min(max(CHUNK_CELLS // windows, MIN_CHUNK), MAX_CHUNK)
    for done in range(0, bootstrap.resamples, size):
        draws = stream.random_raw((min(size, bootstrap.resamples - done), blocks))
        starts = ((draws >> 32) * places >> 32).astype(np.intp)
        yield _coverage(starts, block, windows)


def _coverage(starts: NDArray[np.intp], block: int, windows: int) -> Counts:
    """How many of a row's blocks cover each window, with the last block cut so that `windows` are drawn."""
    rows, blocks = starts.shape
    cells = rows * windows
    # Rows lie end to end, so one shift moves them all; no block reaches past its own row.
    starts = starts + windows * np.arange(rows)[:, None]
    begun = np.bincount(starts.ravel(), minlength=cells).astype(np.min_scalar_type(windows))
    counts = begun.copy()
    for offset in range(1, block):
        if offset == windows - (blocks - 1) * block:
            begun[starts[:, -1]] -= 1
        counts[offset:] += begun[:-offset]
    return counts.reshape(rows, windows)
