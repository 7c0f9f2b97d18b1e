"""How often a 90% interval on a stretch of a long record misses the difference over the whole record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.statistics.methods import METHODS
from studyspec.audit.statistics.pairs import Pair
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.language.schema.domain import Domain

LEVEL = 0.9
STRIDE = 11  # months between stretches, so that they begin in every season


@dataclass(frozen=True)
class Starts:
    """`length` consecutive months, or else `length` years with `each` consecutive starts in each."""

    length: int
    each: int | None = None

    def __str__(self) -> str:
        return f"{self.each} a year, {self.length} years" if self.each else str(self.length)

    @property
    def months(self) -> Array:
        steps = np.arange(self.length)
        return np.add.outer(12 * steps, np.arange(self.each)).ravel() if self.each else steps


def misses(
    candidate: WindowStats, reference: WindowStats, metric: str, starts: Starts, versions: Sequence[int]
) -> Array:
    """For each version, the share of intervals wholly above the truth, the share below, and their mean width.

    The record is whole years, and its end is joined to its start so that every window counts equally.
    """
    whole = Pair.of(metric, [candidate], [reference], Domain())
    length = len(whole.issued)

    def part(months: Array) -> Pair:
        ours, theirs = ([run[0].take(months, -1, mode="wrap")] for run in (whole.candidate, whole.reference))
        return replace(whole, candidate=ours, reference=theirs, issued=months)

    # Where only some calendar months count, the truth is that of those months.
    every = Starts(length // 12, starts.each or 12).months
    truths = [part(every + month).delta for month in range(12)]
    # A stretch is part of its own record, so it lies nearer to this truth than to that of fresh years.
    shrink = np.sqrt(1 - len(starts.months) / len(every))
    found = []
    for first in range(0, length, STRIDE):
        pair = part(first + starts.months)
        truth = pair.delta + (truths[first % 12] - pair.delta) / shrink
        ends = [pair.calibrated(METHODS[version].window_variance(pair), LEVEL, 1) for version in versions]
        found.append([(low > truth, high < truth, high - low) for low, high in ends])
    return np.mean(found, axis=0)


def dressed(stats: WindowStats, members: int = 25, seed: int = 0) -> WindowStats:
    """With the CRPS of an ensemble: the forecast, plus its errors in other years for the same start month."""
    forecast, observed = (stats.column(f"nino34_{side}")[0] for side in ("forecast", "observed"))
    count = len(forecast) // 12 * 12
    years = np.random.default_rng(seed).integers(1, count // 12, (len(forecast), members))
    errors = (observed - forecast)[(np.arange(len(forecast))[:, None] + 12 * years) % count]
    crps = Members.of(forecast[:, None] + errors).crps(observed)
    return replace(stats, columns=stats.columns | {"nino34_crps": crps[None]})
