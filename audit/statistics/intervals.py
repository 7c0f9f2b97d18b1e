"""Paired differences between two runs, each with a percentile and a calibrated interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from types import MappingProxyType
from typing import Literal

import numpy as np

from studyspec.audit.ledger.results import Shared
from studyspec.audit.statistics.methods import Method, current
from studyspec.audit.statistics.pairs import Pair
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.audit.statistics.resampling import resample_weights, weight_chunks
from studyspec.audit.statistics.scores import defined
from studyspec.errors import InputError
from studyspec.language.metrics import Direction
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap

__all__ = ["Difference", "Verdict", "differences", "resample_weights"]

Verdict = Literal["better", "worse", "higher", "lower", "unresolved"]
Interval = tuple[float, float] | tuple[None, None]

# An interval must clear zero by this share of the metric's size: round-off can be perfectly consistent.
RESOLUTION = 1e-6


@dataclass(frozen=True)
class Difference:
    metric: str
    candidate_value: float | None
    reference_value: float | None
    delta: float | None  # candidate minus reference
    low: float | None  # of the interval that decides
    high: float | None
    percentile_low: float | None
    percentile_high: float | None
    calibrated_low: float | None
    calibrated_high: float | None
    verdict: Verdict | None
    percentile_verdict: Verdict | None
    calibrated_verdict: Verdict | None
    shared: Shared | None = None


def differences(
    candidate: Sequence[WindowStats],
    reference: Sequence[WindowStats],
    metrics: Sequence[str],
    domain: Domain,
    bootstrap: Bootstrap,
    rivals: Mapping[str, int] = MappingProxyType({}),
    method: Method | None = None,
    leads: tuple[int, int] | None = None,
    others: Sequence[WindowStats] = (),
) -> dict[str, Difference]:
    """Compare two runs, each given as its seeds' replicates.

    `rivals` gives, by metric, the number of candidates that the calibrated interval is adjusted for. Only
    the windows and leads count that both runs have, and `others` too.
    """
    _require_pairing(candidate, reference)
    alike: dict[tuple[int, ...], list[Pair]] = {}
    for name in dict.fromkeys(metrics):
        pair = Pair.of(name, candidate, reference, domain, leads, others)
        alike.setdefault(tuple(pair.issued), []).append(pair)
    found = {}
    for issued, pairs in alike.items():
        # A block stands for a length of time, so starts that lie further apart get shorter ones.
        spacing = (
            (issued[-1] - issued[0]) / (len(issued) - 1 or 1) if len(issued) < len(reference[0].issued) else 1
        )
        blocks = bootstrap.model_copy(update={"block": ceil(bootstrap.block / max(1, round(spacing)))})
        for pair, deltas in zip(pairs, _resampled_deltas(pairs, len(issued), blocks), strict=True):
            found[pair.name] = _difference(
                pair, deltas, bootstrap, rivals.get(pair.name, 1), method or current()
            )
    return {name: found[name] for name in metrics}


def _require_pairing(candidate: Sequence[WindowStats], reference: Sequence[WindowStats]) -> None:
    if not candidate or not reference:
        raise InputError("a run without per-window results cannot be compared; evaluate it first")
    first, *others = *reference, *candidate
    for other in others:
        if (other.members, other.issued, other.shape) != (first.members, first.issued, first.shape):
            raise InputError("the runs do not share their windows; score both on the same store and split")
        for name in first.columns.keys() & other.columns.keys():
            if _is_truth(name) and not _same(first.columns[name], other.columns[name]):
                raise InputError(f"the runs differ in their truth ({name}); give both the same target store")


def _is_truth(column: str) -> bool:
    return column.endswith(("observed", "observed_mean", "observed_square"))


def _same(ours: Array, theirs: Array) -> bool:
    """Up to the round-off between devices."""
    return np.array_equal(ours, theirs) or np.allclose(ours, theirs, rtol=1e-4, atol=1e-5, equal_nan=True)


def _resampled_deltas(pairs: Sequence[Pair], windows: int, bootstrap: Bootstrap) -> Array:
    """(metric, resample). Undefined when one block holds every window, so that nothing would vary."""
    if windows <= bootstrap.block:
        return np.full((len(pairs), 1), np.nan)
    chunks = (
        np.multiply(counts, 1 / windows, dtype=np.float64) for counts in weight_chunks(windows, bootstrap)
    )
    return np.concatenate([[pair.deltas(weights) for pair in pairs] for weights in chunks], axis=-1)


def _difference(pair: Pair, draws: Array, bootstrap: Bootstrap, rivals: int, method: Method) -> Difference:
    ours, theirs = pair.values
    calibrated = _interval(*pair.calibrated(method.window_variance(pair), bootstrap.level, rivals))
    percentile = _interval(*pair.percentile(draws, bootstrap.level))
    deciding = calibrated if bootstrap.interval == "calibrated" else percentile
    noise = RESOLUTION * abs(float(theirs.mean()))
    verdicts = [_verdict(interval, pair.direction, noise) for interval in (deciding, percentile, calibrated)]
    values = defined(ours.mean()), defined(theirs.mean()), defined(pair.delta)
    found = Difference(pair.name, *values, *deciding, *percentile, *calibrated, *verdicts)
    return replace(found, shared=pair.shared)


def _interval(low: float, high: float) -> Interval:
    return (low, high) if np.isfinite(low + high) else (None, None)


def _verdict(interval: Interval, direction: Direction, noise: float) -> Verdict | None:
    low, high = interval
    if low is None or high is None:
        return None
    if low <= noise and high >= -noise:
        return "unresolved"
    if direction == 0:
        return "higher" if low > 0 else "lower"
    return "better" if direction * low > 0 else "worse"
