"""Mapping each channel of a store onto the distribution of another's."""

from collections.abc import Iterable

import numpy as np

from studyspec.runtime.stores.arrays import Array

# Midpoints, so that the quantiles are themselves an evenly weighted sample and can be pooled.
_LEVELS = (np.arange(1000) + 0.5) / 1000


def channel_quantiles(values: Array, channel: Array) -> Array:
    """(month, value) to (channel, level)."""
    return np.stack([_quantiles(values[:, channel == number]) for number in np.unique(channel)])


def pooled_quantiles(members: Iterable[Array], channel: Array) -> Array:
    """The (channel, level) quantiles of several members together, holding one member at a time."""
    samples = np.concatenate([channel_quantiles(values, channel) for values in members], axis=1)
    return np.stack([_quantiles(sample) for sample in samples])


def map_quantiles(values: Array, channel: Array, source: Array, target: Array) -> Array:
    """Move each value from its `source` quantile to the `target`'s. Past the ends, the shift is constant."""
    mapped = values.copy()
    for number, (own, wanted) in enumerate(zip(source, target, strict=True)):
        knots, tie = np.unique(own, return_inverse=True)  # land gives many equal coefficients
        shifts = np.bincount(tie, wanted) / np.bincount(tie) - knots
        mapped[:, channel == number] += np.interp(values[:, channel == number], knots, shifts)
    return mapped


def _quantiles(sample: Array) -> Array:
    ordered = np.sort(sample, axis=None)
    return np.asarray(np.interp(_LEVELS * len(ordered) - 0.5, np.arange(len(ordered)), ordered))
