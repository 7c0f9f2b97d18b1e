"""The calibrated interval: jackknife pseudo-values, their cosine long-run variance, and Student's t.

The variance estimator is the equal-weighted cosine one of Lazarus, Lewis, Stock and Watson (2018).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from studyspec.audit.statistics.records import Array
from studyspec.audit.statistics.scores import Scorer

MIN_WINDOWS = 3  # two cosine components and the mean


class Variance(NamedTuple):
    """An estimate of the variance of a delta, and its degrees of freedom."""

    value: float
    freedom: float


def pseudo_values(scorer: Scorer, features: Array) -> Array:
    """Each window's leave-one-out pseudo-value, less a constant that the cosines do not see."""
    windows = features.shape[-1]
    # The jackknife cannot see the variance of a step function.
    if windows < MIN_WINDOWS or (scorer.metric.is_share and scorer.metric.averaged_over == "leads"):
        return np.full(windows, np.nan)
    total: Array = features.sum(axis=-1, keepdims=True)
    left_out = scorer.from_means((total - features) / (windows - 1))
    return np.asarray((windows - 1) * (scorer.from_means(total / windows) - left_out))


def window_variance(pseudo: Array) -> Variance:
    """From the slowest cosine components, which carry the autocorrelation that short blocks miss."""
    windows = len(pseudo)
    freedom = max(2, round(0.4 * windows**0.5))
    cosines = np.cos(np.pi * np.outer(np.arange(freedom) + 1, np.arange(windows) + 0.5) / windows)
    components = np.sqrt(2 / windows) * cosines @ pseudo
    return Variance(float(np.mean(components**2)) / windows, freedom)


def seed_variances(*runs: Array) -> list[Variance]:
    """The variance of the mean over seeds, for each run that has several."""
    return [Variance(float(run.var(ddof=1)) / len(run), len(run) - 1) for run in runs if len(run) > 1]


def half_width(parts: Sequence[Variance], level: float, rivals: int = 1) -> float:
    """For a sum of independent variances, with Welch's degrees of freedom and Bonferroni's adjustment."""
    total = sum(part.value for part in parts)
    if total == 0:
        return 0.0
    freedom = 1 / sum((part.value / total) ** 2 / part.freedom for part in parts)
    return float(stdtrit(freedom, 1 - (1 - level) / 2 / rivals) * np.sqrt(total))
