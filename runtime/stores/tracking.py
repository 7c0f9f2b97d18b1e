"""Telling a record of the real ocean from a model's, by its values."""

import math

import numpy as np

from studyspec.language.schema.domain import NINO34, Grid
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import box_weights

FEWEST_MONTHS = 24
_DEVIATIONS = (
    6  # one series has far fewer degrees of freedom than a field, and thousands of pairs may be tried
)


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


def closest_series(ours: Array, theirs: Array) -> tuple[float, float]:
    """The largest such correlation between two sets of (month, series), and the most by chance."""
    first, second = (
        changes / np.maximum(changes.std(axis=0), 1e-30) for changes in map(_changes, (ours, theirs))
    )
    return float((first.T @ second).max(initial=0)) / len(first), math.tanh(
        _DEVIATIONS / math.sqrt(max(len(ours) - 15, 1))
    )


def as_series(maps: Array, grid: Grid) -> Array:
    """A store's series, or else its Niño-3.4 where it has that."""
    values = maps.reshape(len(maps), -1)
    if grid.series or not grid.has("nino34", NINO34):
        return values[:, : len(grid.series)]
    weights = box_weights(NINO34.boxes[0], grid, np.asarray(np.isfinite(values).all(axis=0)))
    return np.asarray(np.nan_to_num(values) @ weights[:, None])


def _changes(values: Array) -> Array:
    anomalies = values.astype(np.float64)
    for month in range(12):
        anomalies[month::12] -= anomalies[month::12].mean(axis=0)
    return np.diff(anomalies, axis=0)
