"""Telling a record of the real ocean from a model's, by its values."""

import math

import numpy as np

from studyspec.language.schema.domain import NINO34, Grid
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import box_weights

FEWEST_MONTHS = 24
_CHANCE = 1e-8  # for one pair of series, since a store may bring thousands of pairs
_SHORT_SERIES, _A_COPY = 60, 0.999  # in so few months, one event can make any two series alike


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
    """That correlation for the most suspect pair of two sets of (month, series), and the most by chance.

    Smooth series have fewer degrees of freedom than months, by Bartlett's formula.
    """
    from scipy.special import stdtrit

    first, second = _standardized(_changes(ours)), _standardized(_changes(theirs))
    correlations = first.T @ second / len(first)
    if not correlations.size:
        return 0.0, 1.0
    inflation = np.maximum(1 + 2 * _autocorrelations(first).T @ _autocorrelations(second), 1)
    freedom = (len(first) - 13) / inflation  # less twelve monthly means and the slope
    t = -stdtrit(freedom, _CHANCE)
    limits = np.maximum(t / np.sqrt(freedom + t**2), _A_COPY if len(ours) < _SHORT_SERIES else 0)
    pair = (correlations - limits).argmax()
    return float(correlations.flat[pair]), float(limits.flat[pair])


def _standardized(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-30))


def _autocorrelations(standardized: Array) -> Array:
    products = [(standardized[lag:] * standardized[:-lag]).sum(axis=0) for lag in range(1, 7)]
    return np.asarray(np.stack(products) / len(standardized))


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
