"""One metric on two runs that share their windows: the delta, and how far it can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from studyspec.audit.ledger.results import Shared
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.audit.statistics.scores import Scorer
from studyspec.language.metrics import Direction
from studyspec.language.schema.domain import Domain
from studyspec.months import parse_month, spans


class Variance(NamedTuple):
    """An estimate of the variance of a delta, and its degrees of freedom."""

    value: float
    freedom: float


@dataclass(frozen=True)
class Pair:
    name: str
    scorer: Scorer
    candidate: Sequence[Array]  # each seed's features, as (statistic, lead, window)
    reference: Sequence[Array]
    issued: Sequence[int]  # each window's month

    @classmethod
    def of(
        cls,
        name: str,
        candidate: Sequence[WindowStats],
        reference: Sequence[WindowStats],
        domain: Domain,
        leads: tuple[int, int] | None = None,
        others: Sequence[WindowStats] = (),
    ) -> "Pair":
        """On the windows and leads that both have, and `others` too."""
        scorer, runs = Scorer.of(name, domain, leads).on_shared([*candidate, *reference, *others])
        features = [scorer.features(seed) for seed in runs[: len(candidate) + len(reference)]]
        issued = list(map(parse_month, runs[0].issued))
        return cls(name, scorer, features[: len(candidate)], features[len(candidate) :], issued)

    @property
    def shared(self) -> Shared | None:
        """None where no run has a gap."""
        if isinstance(self.scorer.leads, slice):
            return None
        return Shared(issued=tuple(spans(self.issued)), leads=tuple(lead + 1 for lead in self.scorer.leads))

    @property
    def direction(self) -> Direction:
        return self.scorer.metric.direction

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

        return self.contrast(weighted)

    def calibrated(self, windows: Variance, level: float, rivals: int) -> tuple[float, float]:
        reach = _half_width([windows, *_seed_variances(*self.values)], level, rivals)
        return self.delta - reach, self.delta + reach

    def percentile(self, draws: Array, level: float) -> tuple[float, float]:
        """The quantiles of resampled deltas. The seeds' own half-width lengthens each arm in quadrature."""
        ends = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
        outward = np.array([-1, 1])
        arms = np.maximum(outward * (ends - self.delta), 0)
        low, high = ends + outward * (
            np.hypot(arms, _half_width(_seed_variances(*self.values), level)) - arms
        )
        return float(low), float(high)

    def contrast(self, measure: Callable[[Array], Array]) -> Array:
        """The candidate's mean over seeds, minus the reference's."""
        ours, theirs = (sum(map(measure, run)) / len(run) for run in (self.candidate, self.reference))
        return np.asarray(ours - theirs)


def _seed_variances(*runs: Array) -> list[Variance]:
    """The variance of the mean over seeds, for each run that has several."""
    return [Variance(float(run.var(ddof=1)) / len(run), len(run) - 1) for run in runs if len(run) > 1]


def _half_width(parts: Sequence[Variance], level: float, rivals: int = 1) -> float:
    """For a sum of independent variances, with Welch's degrees of freedom and Bonferroni's adjustment."""
    total = sum(part.value for part in parts)
    if total == 0:
        return 0.0
    freedom = 1 / sum((part.value / total) ** 2 / part.freedom for part in parts)
    return float(stdtrit(freedom, 1 - (1 - level) / 2 / rivals) * np.sqrt(total))
