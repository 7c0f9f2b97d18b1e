"""How much a delta varies with the windows that it was scored on, from its slowest cosine components.

The estimator is the equal-weighted cosine one of Lazarus, Lewis, Stock and Watson (2018).
docs/statistics.md gives the formulas, and docs/calibration.md the records on which the constants were chosen.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from studyspec.audit.statistics.pairs import Pair, Variance
from studyspec.audit.statistics.records import Array
from studyspec.audit.statistics.scores import Scorer
from studyspec.language.metrics import Metric

MIN_WINDOWS = 3  # two cosine components and the mean
LONGEST_GAP = 12  # months: windows further apart than this are no more independent
STEP = 1e-3  # small enough that a central difference is the derivative
# A short record often lacks the rare events that carry much of the variance. They weigh more in an error,
# which has no bound, than in a correlation.
SKILL_MARGIN, ERROR_MARGIN = 4, 5


@dataclass(frozen=True)
class Cosines:
    """Slow waves in time, sampled at the months of issue."""

    waves: Array  # (wave, window), slowest first: uncorrelated, with mean 0 and variance 1
    span: int  # months

    @classmethod
    def at(cls, issued: Sequence[int]) -> "Cosines":
        gaps = np.minimum(np.diff(issued), LONGEST_GAP)
        gap = int(gaps.max())
        # The last window stands for a gap's time too, so that 19 yearly starts span 19 years.
        time, span = np.cumsum([gap / 2, *gaps]), int(gaps.sum()) + gap
        # A wave shorter than two gaps would only contrast neighbours, which share their errors.
        count = max(2, min(round(0.4 * span ** (2 / 3)), span // gap - 2))
        waves, sizes = np.linalg.qr(np.cos(np.pi * np.outer(time / span, np.arange(count + 1))))
        return cls((waves * np.copysign(np.sqrt(len(issued)), np.diag(sizes))).T[1:], span)

    @property
    def weights(self) -> Array:
        """(sample, window): equal weights, tilted a little along each wave and then against each."""
        return np.asarray((1 + STEP * np.vstack([self.waves, -self.waves])) / self.waves.shape[1])

    def variance(self, deltas: Array, metric: Metric) -> Array:
        """From the delta under each of `weights`, as (..., sample)."""
        along, against = np.split(deltas, 2, axis=-1)
        squares = ((along - against) / (2 * STEP)) ** 2
        # Many waves give a steadier estimate, but only the slowest see errors that last for years.
        larger = np.maximum(squares.mean(axis=-1), squares[..., : _slowest(self.span)].mean(axis=-1))
        margin = SKILL_MARGIN if metric.direction == 1 else ERROR_MARGIN
        return np.asarray(larger * (1 + margin / self.span ** (2 / 3)) ** 2)


_cosines = lru_cache(maxsize=16)(Cosines.at)  # every lead and metric asks for the same


def variance_in_time(pair: Pair) -> Variance:
    """Version 2."""
    if not _has_variance(pair):
        return Variance(np.nan, 2)
    cosines = _cosines(tuple(pair.issued))
    value = cosines.variance(pair.deltas(cosines.weights), pair.scorer.metric)
    return Variance(float(value), len(cosines.waves))


def variance_by_row(pair: Pair) -> Variance:
    """Version 1: the cosine components of jackknife pseudo-values, as if the windows were consecutive."""
    if not _has_variance(pair):
        return Variance(np.nan, 2)
    pseudo = pair.contrast(partial(_pseudo_values, pair.scorer))
    windows = len(pseudo)
    freedom = _slowest(windows)
    cosines = np.cos(np.pi * np.outer(np.arange(freedom) + 1, np.arange(windows) + 0.5) / windows)
    components = np.sqrt(2 / windows) * cosines @ pseudo
    return Variance(float(np.mean(components**2)) / windows, freedom)


def _slowest(span: int) -> int:
    return max(2, round(0.4 * float(span**0.5)))


def _has_variance(pair: Pair) -> bool:
    """A small change of weights cannot see the variance of a step function."""
    metric = pair.scorer.metric
    return len(pair.issued) >= MIN_WINDOWS and not (metric.is_share and metric.averaged_over == "leads")


def _pseudo_values(scorer: Scorer, features: Array) -> Array:
    """Each window's leave-one-out pseudo-value, less a constant that the cosines do not see."""
    windows = features.shape[-1]
    total: Array = features.sum(axis=-1, keepdims=True)
    left_out = scorer.from_means((total - features) / (windows - 1))
    return np.asarray((windows - 1) * (scorer.from_means(total / windows) - left_out))
