"""What a design can detect, estimated before any look from two runs scored on the train months.

Each trial builds a split of the design's length from long stretches of the train windows, and takes the
deciding interval on it. Less their common mean, the trials' deltas are those of a no-better candidate;
plus a constant, those of a better one. docs/statistics.md gives the assumptions.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from studyspec.audit.statistics.methods import current
from studyspec.audit.statistics.pairs import Pair
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.audit.statistics.resampling import resample_weights
from studyspec.audit.statistics.scores import defined
from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap, Thresholds
from studyspec.plan.settings import PowerSettings
from studyspec.plan.summaries import PowerSummary

TARGET_POWER = 0.8
STRETCH = 48  # windows: one ENSO cycle, so that a stretch keeps the dependence that short blocks lose
MIN_STRETCHES = 4  # in the pilot; a shorter pilot gets shorter stretches
MIN_TRIALS, MAX_TRIALS, TRIAL_WINDOWS = 200, 2000, 300_000
RESAMPLES = 200  # within each trial, when the percentile interval decides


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
    """For `candidates` judged on `windows` windows, each as unlike its reference as `pilot` is to `other`."""
    pair = Pair.of(thresholds.primary.metric, [pilot], [other], domain)
    available = len(pilot.issued)
    stretch = max(1, min(STRETCH, available // MIN_STRETCHES))
    splits = _splits(available, windows, stretch, bootstrap.seed)
    trials = np.array(list(_intervals(pair, splits, candidates, bootstrap)))
    low, delta, high = trials.T
    if not np.isfinite(trials).all() or np.ptp(delta) == 0:
        return PowerSummary(false_adoption=None, detectable_effect=None, trials=len(trials))
    # Stretches of one short record vary less about its mean than fresh months do about the truth.
    scale = (1 - min(windows, stretch) / available) ** -0.5
    # Each trial counts twice, once with either run as the candidate.
    luck = scale * np.concatenate([delta - delta.mean(), delta.mean() - delta])
    arm = scale * np.concatenate([delta - low, high - delta])
    needed = np.maximum(arm, thresholds.primary.min_effect) - luck
    false_adoption = 1 - (1 - np.mean(needed < 0)) ** candidates
    effect = defined(np.quantile(needed, TARGET_POWER))
    return PowerSummary(false_adoption=float(false_adoption), detectable_effect=effect, trials=len(trials))


def _splits(available: int, windows: int, stretch: int, seed: int) -> NDArray[np.int64]:
    """(trial, window) positions in the pilot: circular blocks, the first of them cut at random."""
    trials = min(max(TRIAL_WINDOWS // windows, MIN_TRIALS), MAX_TRIALS)
    draws = (np.random.PCG64(seed).jumped().random_raw((trials, windows // stretch + 3)) >> 1).astype(
        np.int64
    )
    block, offset = np.divmod(draws[:, -1:] % stretch + np.arange(windows), stretch)
    return np.asarray((np.take_along_axis(draws % available, block, axis=1) + offset) % available)


def _intervals(
    pair: Pair, splits: NDArray[np.int64], candidates: int, bootstrap: Bootstrap
) -> Iterator[tuple[float, float, float]]:
    """Each trial's lower end, delta and upper end."""
    windows = splits.shape[1]
    weights: Array = (
        resample_weights(windows, bootstrap.model_copy(update={"resamples": RESAMPLES})) / windows
    )
    for trial in map(pair.take, splits):
        if bootstrap.interval == "calibrated":
            low, high = trial.calibrated(bootstrap.level, candidates, current())
        elif windows > bootstrap.block:
            low, high = trial.percentile(trial.deltas(weights), bootstrap.level)
        else:
            low = high = np.nan
        yield low, trial.delta, high
