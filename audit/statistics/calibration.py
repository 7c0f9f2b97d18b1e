"""Descriptions of an ensemble's probabilities, from its per-window records."""

import numpy as np

from studyspec.audit.statistics.pairs import Pair
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.audit.statistics.scores import defined
from studyspec.language.schema.domain import Domain

_RANK_BINS, _PROBABILITY_BINS, _FEWEST_FORECASTS = 10, 5, 10


def skill_score(metric: str, run: WindowStats, reference: WindowStats, domain: Domain) -> float | None:
    """On the starts and leads that both have."""
    (ours,), (theirs,) = Pair.of(metric, [run], [reference], domain).values
    return defined(1 - ours / theirs) if theirs else None


def rank_histogram(stats: WindowStats, index: str) -> Array:
    """The share of observations in each tenth of the ranks, whatever the sizes of the ensembles.

    Each rank of m members covers 1 / (m + 1) of the range, and is shared among the bins that it meets.
    """
    below, size = stats.column(f"{index}_rank"), stats.column(f"{index}_size")
    below, size = (values[np.isfinite(below + size)] for values in (below, size))
    edges = np.linspace(0, 1, _RANK_BINS + 1)[:, None]
    return np.asarray(np.diff(np.clip(edges * (size + 1) - below * size, 0, 1).mean(axis=1)))


def reliability(stats: WindowStats, index: str, side: str) -> tuple[Array, Array]:
    """For bins of the probability of `below` or `above`: its mean, and how often that occurred."""
    given, category = stats.column(f"{index}_{side}"), stats.column(f"{index}_category")
    given, category = (values[np.isfinite(given + category)] for values in (given, category))
    bins = np.clip((given * _PROBABILITY_BINS).astype(int), 0, _PROBABILITY_BINS - 1)
    counts, occurred = np.bincount(bins), category == (-1 if side == "below" else 1)
    enough = counts >= _FEWEST_FORECASTS
    return np.bincount(bins, given)[enough] / counts[enough], np.bincount(bins, occurred)[enough] / counts[
        enough
    ]
