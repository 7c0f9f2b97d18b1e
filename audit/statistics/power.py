"""What a design can detect, estimated before any look from two runs scored on the train months.

Each trial builds a split of the design's length from long stretches of the train windows, and takes the
deciding interval on it. Less their common mean, the trials' deltas are those of a no-better candidate;
plus a constant, those of a better one. docs/statistics.md gives the assumptions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from studyspec.audit.statistics.calibrated import Cosines
from studyspec.audit.statistics.pairs import Pair
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.audit.statistics.resampling import resample_weights
from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap, Primary, Thresholds
from studyspec.language.sufficiency import enough_windows
from studyspec.plan.settings import PowerSettings
from studyspec.plan.summaries import PowerSummary

TARGET_POWER = 0.8
STRETCH = 48  # months: one ENSO cycle, so that a stretch keeps the dependence that short blocks lose
MIN_STRETCHES = 4  # in the pilot; a shorter pilot gets shorter stretches
MIN_TRIALS, MAX_TRIALS, TRIAL_WINDOWS = 200, 2000, 70_000
RESAMPLES = 200  # within each trial, when the percentile interval decides
LENGTHS = 10, 30  # years that are tried for `years_needed`, besides the fewest that are enough
CHUNK_WINDOWS = 2000  # keeps the work on a few trials in the processor's cache


def estimate(design: PowerSettings, pilots: Sequence[Artifact]) -> PowerSummary:
    pilot, other = (WindowStats.of_folds([artifact]) for artifact in pilots)
    return power(
        pilot, other, design.windows, design.candidates, design.thresholds, design.bootstrap, design.domain
    )


def power(
    pilot: WindowStats,
    other: WindowStats,
    windows: int,
    candidates: int,
    thresholds: Thresholds,
    bootstrap: Bootstrap,
    domain: Domain,
) -> PowerSummary:
    """For `candidates` judged on `windows` consecutive months of issue, of which the primary may keep some.

    Each is taken to be as unlike its reference as `pilot` is to `other`.
    """
    rule = thresholds.primary
    ours, theirs = ([run.where(rule.counts)] for run in (pilot, other))
    pair = Pair.of(rule.metric, ours, theirs, domain, rule.leads)
    design = _Design(pair, rule, int(pilot.targets[0, 0]) - 1, candidates, bootstrap)
    issued = design.issued(windows)
    unknown = PowerSummary(false_adoption=None, detectable_effect=None, trials=0)
    if len(pair.issued) < 2 * design.cycle:
        return unknown
    known: dict[str, float | None] = {"years_needed": design.years_needed() if rule.min_effect else None}
    if not enough_windows(issued):
        return unknown.model_copy(update=known | {"false_adoption": 0.0})
    trials = min(max(TRIAL_WINDOWS // len(issued), MIN_TRIALS), MAX_TRIALS)
    needed = design.gains_needed(issued, trials, rule.min_effect)
    if not np.isfinite(needed).all():
        return unknown
    known["false_adoption"] = float(1 - (1 - np.mean(needed < 0)) ** candidates)
    known["detectable_effect"] = float(np.quantile(needed, TARGET_POWER))
    return unknown.model_copy(update=known | {"trials": trials})


@dataclass(frozen=True)
class _Design:
    pilot: Pair
    rule: Primary
    start: int  # the pilot's first month of issue, before the rule chose among them
    candidates: int
    bootstrap: Bootstrap

    @property
    def cycle(self) -> int:
        """The windows that stay together, so that each keeps its calendar month where the rule names some."""
        return len(self.rule.months) or 1

    def issued(self, months: int) -> list[int]:
        return list(filter(self.rule.counts, range(self.start, self.start + months)))

    def years_needed(self) -> int | None:
        """For the interval to exclude zero in 80% of trials, when the true gain is `min_effect`.

        Adoption also needs the measured gain to reach `min_effect`, which it then does only half the time.
        """
        fewest = next(years for years in count(1) if enough_windows(self.issued(12 * years)))
        lengths = [*sorted({fewest, *LENGTHS}, reverse=True)]
        needed = [self.gains_needed(self.issued(12 * years), MIN_TRIALS, 0) for years in lengths]
        gains = np.maximum.accumulate(np.quantile(needed, TARGET_POWER, axis=1))
        if not (gains > 0).all():
            return None
        # Beyond the longest, the gain falls as the square root of the length.
        beyond = 2 * max(0, np.log(gains[0]) - np.log(self.rule.min_effect))
        years = np.interp(np.log(self.rule.min_effect), np.log(gains), np.log(lengths)) + beyond
        return int(np.ceil(np.exp(min(years, np.log(1e6))).round(6)))

    def gains_needed(self, issued: Sequence[int], trials: int, min_effect: float) -> Array:
        """The true gain at which each trial would adopt. NaN where it has no interval."""
        available = len(self.pilot.issued) // self.cycle
        stretch = max(1, min(STRETCH // 12 if self.rule.months else STRETCH, available // MIN_STRETCHES))
        cycles = _splits(available, -(-len(issued) // self.cycle), stretch, trials, self.bootstrap.seed)
        splits = (self.cycle * cycles[..., None] + np.arange(self.cycle)).reshape(trials, -1)
        low, delta, high = self._intervals(splits[:, : len(issued)], issued)
        if np.ptp(delta) == 0:
            return np.full(2 * trials, np.nan)
        # Stretches of one short record vary less about its mean than fresh months do about the truth.
        scale = (1 - min(cycles.shape[1], stretch) / available) ** -0.5
        # Each trial counts twice, once with either run as the candidate.
        luck = scale * np.concatenate([delta - delta.mean(), delta.mean() - delta])
        arm = scale * np.concatenate([delta - low, high - delta])
        return np.asarray(np.maximum(arm, min_effect) - luck)

    def _intervals(self, splits: NDArray[np.int64], issued: Sequence[int]) -> tuple[Array, Array, Array]:
        """Each trial's lower end, delta and upper end."""
        windows, tail = len(issued), (1 - self.bootstrap.level) / 2
        if self.bootstrap.interval == "calibrated":
            cosines = Cosines.at(issued)
            delta, along = _deltas(self.pilot, splits, cosines.weights[: len(cosines.waves)])
            tilted = np.hstack([along, 2 * delta[:, None] - along])  # the mirror image, for half the work
            deviation = np.sqrt(cosines.variance(tilted, self.pilot.scorer.metric))
            reach = stdtrit(len(cosines.waves), 1 - tail / self.candidates) * deviation
            return delta - reach, delta, delta + reach
        counts = resample_weights(windows, self.bootstrap.model_copy(update={"resamples": RESAMPLES}))
        delta, draws = _deltas(self.pilot, splits, counts / windows)
        low, high = np.quantile(
            draws if windows > self.bootstrap.block else draws * np.nan, [tail, 1 - tail], 1
        )
        return low, delta, high


def _splits(available: int, length: int, stretch: int, trials: int, seed: int) -> NDArray[np.int64]:
    """(trial, position) in the pilot: circular blocks, the first of them cut at random."""
    draws = (np.random.PCG64(seed).jumped().random_raw((trials, length // stretch + 3)) >> 1).astype(np.int64)
    block, offset = np.divmod(draws[:, -1:] % stretch + np.arange(length), stretch)
    return np.asarray((np.take_along_axis(draws % available, block, axis=1) + offset) % available)


def _deltas(pair: Pair, splits: NDArray[np.int64], weights: Array) -> tuple[Array, Array]:
    """Each trial's delta, and its deltas under (sample, window) weights as (trial, sample)."""
    trials, windows = splits.shape
    samples = np.vstack([np.full(windows, 1 / windows), weights])

    def scores(features: Array) -> Array:
        rows = np.ascontiguousarray(features.reshape(-1, features.shape[-1]).T)
        found = []
        for chunk in np.array_split(splits, min(trials, 1 + splits.size // CHUNK_WINDOWS)):
            means = np.ascontiguousarray((samples @ rows.take(chunk, axis=0)).transpose(2, 0, 1))
            found.append(pair.scorer.from_means(means.reshape(*features.shape[:2], -1)))
        return np.concatenate(found).reshape(trials, -1)

    deltas = pair.contrast(scores)
    return deltas[:, 0], deltas[:, 1:]
