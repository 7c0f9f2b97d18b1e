"""Scores and differences by lead, and by start month and lead, with intervals. They only describe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from studyspec.audit.results.result import Result, RunScores
from studyspec.audit.statistics.pairs import Pair
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.audit.statistics.scores import Scorer, defined
from studyspec.language.metrics import Metric, correlation
from studyspec.language.schema.rules import Measure
from studyspec.months import parse_month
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
    known, metrics = list(result.domain.scored_indices()), result.metrics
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
    if (key := (run, reference, metric, month)) not in result.breakdowns:
        counts = Measure(metric=metric, months=(month,) if month else ()).counts
        runs = [run, reference] if reference else [run]
        sides = [[_needed(result, seed, metric).where(counts) for seed in result.seeds(one)] for one in runs]
        leads = range(1, result.domain.horizon + 1)
        result.breakdowns[key] = [_estimate(result, metric, sides, lead) for lead in leads]
    return Breakdown(run, reference, metric, month, result.breakdowns[key])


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


def _needed(result: Result, seed: RunScores, metric: str) -> WindowStats:
    """Of an index only its own columns, since a study may have many."""
    stats, index = seed.stats, result.metrics[metric].index
    own = {name: column for name, column in stats.columns.items() if index and name.startswith(index)}
    return replace(stats, columns=own or stats.columns)


def _estimate(result: Result, metric: str, sides: list[list[WindowStats]], lead: int) -> LeadEstimate:
    """Of one run's seeds, or of the difference between two runs."""
    scorer = Scorer(result.metrics[metric], slice(lead - 1, lead))
    scorer, seeds = scorer.on_shared([seed for side in sides for seed in side])
    features = list(map(scorer.features, seeds))
    ours, theirs = features[: len(sides[0])], features[len(sides[0]) :]
    pair = Pair(metric, scorer, ours, theirs or [_constant(ours)], _months(seeds[0].issued))
    variance, level = result.method.window_variance(pair), result.declaration.bootstrap.level
    ends = np.array([pair.delta, *pair.calibrated(variance, level, 1)])
    ends = ends if theirs else np.clip(ends + pair.values[1].mean(), *_range(scorer.metric))
    return LeadEstimate(lead, *map(defined, ends))


@lru_cache(maxsize=64)
def _months(issued: tuple[str, ...]) -> list[int]:
    return list(map(parse_month, issued))


def _range(metric: Metric) -> tuple[float, float]:
    """What a score can be. A symmetric interval on few windows reaches further."""
    if metric.formula is correlation:
        return -1, 1
    return (0 if metric.direction < 0 else -np.inf), np.inf


def _constant(seeds: list[Array]) -> Array:
    """A reference that scores the run's own mean in every window adds no variance."""
    return np.broadcast_to(np.mean(seeds, axis=(0, -1), keepdims=True)[0], seeds[0].shape)
