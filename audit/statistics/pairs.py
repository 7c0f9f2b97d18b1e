"""One metric on two runs that share their windows: the delta, and how far it can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from studyspec.audit.statistics.calibrated import half_width, pseudo_values, seed_variances
from studyspec.audit.statistics.methods import Method
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.audit.statistics.scores import Scorer
from studyspec.language.metrics import Direction
from studyspec.language.schema.domain import Domain


@dataclass(frozen=True)
class Pair:
    name: str
    scorer: Scorer
    candidate: Sequence[Array]  # each seed's features, as (statistic, lead, window)
    reference: Sequence[Array]

    @classmethod
    def of(
        cls, name: str, candidate: Sequence[WindowStats], reference: Sequence[WindowStats], domain: Domain
    ) -> "Pair":
        scorer = Scorer.of(name, domain)
        ours, theirs = ([scorer.features(seed) for seed in run] for run in (candidate, reference))
        return cls(name, scorer, ours, theirs)

    @property
    def direction(self) -> Direction:
        return self.scorer.metric.direction

    def take(self, windows: NDArray[np.int64]) -> "Pair":
        ours, theirs = ([seed.take(windows, -1) for seed in run] for run in (self.candidate, self.reference))
        return replace(self, candidate=ours, reference=theirs)

    @cached_property
    def values(self) -> tuple[Array, Array]:
        """Each seed's score, for the candidate and for the reference."""
        ours, theirs = (
            np.array([self.scorer.from_means(seed.mean(axis=-1)) for seed in run])
            for run in (self.candidate, self.reference)
        )
        return ours, theirs

    @cached_property
    def delta(self) -> float:
        ours, theirs = self.values
        return float(ours.mean() - theirs.mean())

    def deltas(self, weights: Array) -> Array:
        """The delta under each row of (sample, window) weights that sum to 1."""

        def weighted(features: Array) -> Array:
            means = features.reshape(-1, features.shape[-1]) @ weights.T
            return self.scorer.from_means(means.reshape(*features.shape[:2], -1))

        return self._contrast(weighted)

    def calibrated(self, level: float, rivals: int, method: Method) -> tuple[float, float]:
        windows = method.window_variance(self._contrast(partial(pseudo_values, self.scorer)))
        reach = half_width([windows, *seed_variances(*self.values)], level, rivals)
        return self.delta - reach, self.delta + reach

    def percentile(self, draws: Array, level: float) -> tuple[float, float]:
        """The quantiles of resampled deltas. The seeds' own half-width lengthens each arm in quadrature."""
        ends = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
        outward = np.array([-1, 1])
        arms = np.maximum(outward * (ends - self.delta), 0)
        low, high = ends + outward * (np.hypot(arms, half_width(seed_variances(*self.values), level)) - arms)
        return float(low), float(high)

    def _contrast(self, measure: Callable[[Array], Array]) -> Array:
        """The candidate's mean over seeds, minus the reference's."""
        ours, theirs = (sum(map(measure, run)) / len(run) for run in (self.candidate, self.reference))
        return np.asarray(ours - theirs)
