"""Telling a record of the real ocean from a model's, by its values."""

import math

import numpy as np

from studyspec.runtime.stores.arrays import Array

FEWEST_MONTHS = 24


def most_by_chance(months: int) -> float:
    """Observed products lie well above this, and free-running models below: see docs/governance.md."""
    return max(0.3, 2.4 / math.sqrt(months))


def tracking(ours: Array, theirs: Array) -> float:
    """The correlation, over all cells and months, of two (month, ...) fields' changes from month to month.

    Changes have far more degrees of freedom than anomalies, whose trend a model can match by luck.
    """
    first, second = (_changes(values.reshape(len(values), -1)) for values in (ours, theirs))
    shared = (first.std(axis=0) > 0) & (second.std(axis=0) > 0)
    first, second = (changes[:, shared] / changes[:, shared].std(axis=0) for changes in (first, second))
    return float(np.mean(first * second)) if shared.any() else 0.0


def _changes(values: Array) -> Array:
    anomalies = values.astype(np.float64)
    for month in range(12):
        anomalies[month::12] -= anomalies[month::12].mean(axis=0)
    return np.diff(anomalies, axis=0)
