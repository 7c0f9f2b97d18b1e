"""Scores and differences by lead, and by start month and lead, with intervals. They only describe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from studyspec.audit.results.result import Result
from studyspec.audit.statistics.pairs import Pair
from studyspec.audit.statistics.scores import defined
from studyspec.language.metrics import Metric, correlation, metrics_of
from studyspec.language.schema.rules import Measure
from studyspec.plan.steps import RunRef

_FEWEST_YEARS = 8
_MOST_INDICES = 3


@dataclass(frozen=True)
class LeadEstimate:
    lead: int
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Breakdown:
    """A run's score, or its difference from a reference, at each lead. Seeds are averaged."""

    run: RunRef
    reference: RunRef | None
    metric: str
    month: int | None
    """The calendar month of issue, or None for all."""
    estimates: Sequence[LeadEstimate]


def featured_indices(result: Result) -> list[str]:
    """Those that get figures: all of a few, and of many the ones that were compared."""
    known, metrics = list(result.domain.scored_indices()), metrics_of(result.domain)
    compared = {metrics[row.metric].index for row in result.judgement.rows if row.metric in metrics}
    return known if len(known) <= _MOST_INDICES else [name for name in known if name in compared] or known[:1]


def lead_metrics(result: Result) -> list[str]:
    ruled = [row.metric for row in result.judgement.rows if row.role == "primary"]
    indices = featured_indices(result)
    usual = [*(() if result.domain.series else ("rmse", "acc")), *(f"{index}_corr" for index in indices)]
    return list(
        dict.fromkeys([*usual, *([f"{indices[0]}_rmse"] if result.domain.series else []), *ruled[:1]])
    )


def by_lead(
    result: Result, run: RunRef, reference: RunRef | None, metric: str, month: int | None = None
) -> Breakdown:
    counts = Measure(metric=metric, months=(month,) if month else ()).counts
    ours, theirs = (
        [seed.stats.where(counts) for seed in result.seeds(one)] for one in (run, reference or run)
    )
    method, level = result.method, result.declaration.bootstrap.level
    estimates = []
    for lead in range(1, result.domain.horizon + 1):
        pair = Pair.of(metric, ours, theirs, result.domain, (lead, lead))
        pair = pair if reference else _against_itself(pair)
        ends = np.array([pair.delta, *pair.calibrated(method.window_variance(pair), level, 1)])
        ends = ends if reference else np.clip(ends + pair.values[1].mean(), *_range(pair.scorer.metric))
        estimates.append(LeadEstimate(lead, *map(defined, ends)))
    return Breakdown(run, reference, metric, month, estimates)


def by_start_month(result: Result, run: RunRef, reference: RunRef | None, metric: str) -> list[Breakdown]:
    """None where a calendar month has too few years for a correlation."""
    enough = len(result.seeds(run)[0].stats.issued) >= 12 * _FEWEST_YEARS
    return [by_lead(result, run, reference, metric, month) for month in range(1, 13) if enough]


def contests(result: Result) -> list[tuple[RunRef, RunRef]]:
    rows = (row for row in result.judgement.rows if row.effect == "candidate")
    return list(dict.fromkeys((result.ref(row.candidate), result.ref(row.reference)) for row in rows))


def breakdowns(result: Result) -> Iterator[Breakdown]:
    """By lead for every run and contest, and by start month for the contest that the report draws."""
    runs = dict.fromkeys(run.run for run in result.scores)
    for run, reference in [*((run, None) for run in runs), *contests(result)]:
        yield from (by_lead(result, run, reference, metric) for metric in lead_metrics(result))
    candidate, reference = result.pair
    for index in featured_indices(result):
        for one, other in [(candidate, None), (reference, None), (candidate, reference)]:
            yield from by_start_month(result, one, other, f"{index}_corr")


def _range(metric: Metric) -> tuple[float, float]:
    """What a score can be. A symmetric interval on few windows reaches further."""
    if metric.formula is correlation:
        return -1, 1
    return (0 if metric.direction < 0 else -np.inf), np.inf


def _against_itself(pair: Pair) -> Pair:
    """A reference that scores the run's own mean in every window adds no variance."""
    mean = np.mean(pair.candidate, axis=(0, -1), keepdims=True)[0]
    return replace(pair, reference=[np.broadcast_to(mean, pair.candidate[0].shape)])
