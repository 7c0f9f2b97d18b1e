"""Skill and differences by lead, and the spring barrier."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.canvas import WIDTH
from studyspec.audit.reports.charts.grids import Scale, calendar_panel
from studyspec.audit.reports.charts.lines import Line, line_panels
from studyspec.audit.reports.context import ReportContext, ResultGroup, is_baseline
from studyspec.audit.reports.document import Figure
from studyspec.audit.reports.sections import phrases
from studyspec.audit.results.breakdown import (
    Breakdown,
    by_lead,
    by_start_month,
)
from studyspec.audit.results.result import Result
from studyspec.audit.statistics.records import Array
from studyspec.language.metrics import index_label
from studyspec.plan.steps import RunRef

_RUNS_PER_FIGURE, _MANY_RUNS, _MOST_DIFFERENCES = 8, 24, 6
_YARDSTICKS = ("persistence", "seasonal_lim")
_PANELS_ON_PAGE_ONE, _RUNS_ON_PAGE_ONE, _QUESTIONS_IN_A_ROW = 3, 12, 4


def primary_skill(context: ReportContext) -> Iterator[Figure]:
    """Page one's figure: a panel for each period and primary metric."""
    groups = [*(context.groups("validation") or context.groups("holdout"))[-1:], *context.groups("test")[-1:]]
    groups = [group for group in groups if all(result.has_records for result in group.results)]
    panels = {
        context.label(metric) + (f", {group.latest.declaration.split}" if groups[1:] else ""): (metric, runs)
        for group in groups
        for metric, runs in _compared(group).items()
    }
    shown = list(panels.items())[:_PANELS_ON_PAGE_ONE]
    apart = _by_question(groups[0], *shown[0][1]) if len(shown) == 1 else {}
    title = f"{shown[0][0]} by lead, for each question" if apart else "Skill by lead of the compared runs"
    shown = list(apart.items()) or shown
    width = 3 * WIDTH / len(shown) if shown[1:] else 2 * WIDTH
    everyone = list(dict.fromkeys(run for _, (_, runs) in shown for run in runs))
    drawn = everyone[: _RUNS_ON_PAGE_ONE * (2 if apart else 1)]
    lines = {
        name: [_line(context, by_lead(runs[run], run, None, metric), run) for run in drawn if run in runs]
        for name, (metric, runs) in shown
    }
    if found := line_panels(lines, "Lead (months)", height=116, width=width, shared=bool(apart)):
        scored = {run: one for group in groups for run, one in group.scores.items() if run in drawn}
        caption = words.sentences(
            f"Scored on {words.listed(words.span(group.latest.declaration.months) for group in groups)}.",
            f"The first {len(drawn)} of {len(everyone)} runs." if drawn != everyone else "",
            phrases.own_starts(scored),
        )
        tiers = [group.latest.tier for group in groups]
        basis = replace(context.scored_basis(scored), tiers=tuple(tiers), note="")
        yield Figure(title, caption, basis, found, context.legend(drawn))


def _by_question(
    group: ResultGroup, metric: str, runs: dict[RunRef, Result]
) -> dict[str, tuple[str, dict[RunRef, Result]]]:
    """A panel for each result, where one panel would be too crowded and a row of them fits."""
    if len(runs) <= _RUNS_PER_FIGURE or not 1 < len(group.results) <= _QUESTIONS_IN_A_ROW:
        return {}
    return {result.name: (metric, _runs_of(result, phrases.leading_rows(result))) for result in group.results}


def _runs_of(result: Result, rows: Sequence[Row]) -> dict[RunRef, Result]:
    return {result.ref(name): result for row in rows for name in (row.candidate, row.reference)}


def _compared(group: ResultGroup) -> dict[str, dict[RunRef, Result]]:
    """By leading metric, each run with a result that scored it."""
    found: dict[str, dict[RunRef, Result]] = {}
    for result in group.results:
        for row in phrases.leading_rows(result):
            found.setdefault(row.metric, {}).update(_runs_of(result, [row]))
    usual = {run: result for result in group.results for run in result.scores if str(run) in _YARDSTICKS}
    return {metric: runs | usual for metric, runs in found.items()}


def skill(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    result_of = {run.run: result for result in group.results for run in result.scores}
    baselines = list(filter(is_baseline, group.seeds))
    others = [run for run in group.seeds if not is_baseline(run)]
    drawn = others[:_RUNS_PER_FIGURE] if len(others) > _MANY_RUNS else others
    caption = words.sentences(
        "Beside the built-in references.",
        f"The first {len(drawn)} of {len(others)} runs; the SQL table `lead_scores` has all."
        if drawn != others
        else "",
        _seed_note(group),
    )
    for batch in list(words.batches(drawn, _RUNS_PER_FIGURE)) or [[]]:
        runs = [*batch, *baselines]
        lines = {
            context.label(m): [_line(context, by_lead(result_of[r], r, None, m), r) for r in runs]
            for m in group.metrics
        }
        basis, panels = context.scored_basis(group.scores, runs), line_panels(lines, "Lead (months)")
        yield Figure("Skill by lead", caption, basis, panels, context.legend(runs))


def differences(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    """A panel for each of the latest result's contests, in the metric that decides it."""
    result = group.latest
    every = phrases.leading_rows(result)
    rows = every[:_MOST_DIFFERENCES]
    for metric in dict.fromkeys(row.metric for row in rows):
        pairs = [(result.ref(r.candidate), result.ref(r.reference)) for r in rows if r.metric == metric]
        lines = {
            f"{run} − {reference}": [_line(context, by_lead(result, run, reference, metric), run, band=True)]
            for run, reference in pairs
        }
        caption = words.sentences(
            f"Bands are {_level(group)} intervals, each for its own lead. No rule uses them.",
            f"The first {len(rows)} of {len(every)} comparisons are drawn." if rows != every else "",
            _seed_note(group),
        )
        basis = context.scored_basis(group.scores, [run for pair in pairs for run in pair])
        if panels := line_panels(lines, "Lead (months)", shared=True, height=100):
            yield Figure(f"Differences in {context.metric(metric)} by lead", caption, basis, panels)


def spring_barrier(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    result, (candidate, reference) = group.latest, group.latest.pair
    for index in group.indices:
        ours, theirs, apart = (
            by_start_month(result, run, other, f"{index}_corr")
            for run, other in [(candidate, None), (reference, None), (candidate, reference)]
        )
        if not np.isfinite(_grid(ours)).any():
            continue
        scale, resolved = Scale("Correlation", -1, 1), (_grid(apart, "low") > 0) | (_grid(apart, "high") < 0)
        panels = [
            calendar_panel(str(run), _grid(found), scale)
            for run, found in [(candidate, ours), (reference, theirs)]
        ]
        centred = Scale.of("Difference", _grid(apart), centred=True)
        panels.append(calendar_panel(f"{candidate} − {reference}", _grid(apart), centred, resolved))
        caption = words.sentences(
            f"Rows are the month of issue. Each cell rests on about {group.pair[0].stats.shape[1] / 12:.0f} "
            "forecasts. The spring barrier shows as a diagonal loss of skill once the target passes spring. "
            f"A dot marks a difference whose {_level(group)} interval excludes zero; some do so by chance.",
            _seed_note(group),
        )
        title = f"{words.capital(index_label(index))} correlation by start month and lead"
        yield Figure(title, caption, context.scored_basis(group.scores, [candidate, reference]), panels)


def _line(context: ReportContext, found: Breakdown, styled: RunRef, *, band: bool = False) -> Line:
    leads, values = [one.lead for one in found.estimates], [one.value for one in found.estimates]
    return Line(context.style(styled), leads, values, band=[(e.low, e.high) for e in found.estimates if band])


def _grid(months: Sequence[Breakdown], which: str = "value") -> Array:
    return np.array([[getattr(estimate, which) for estimate in one.estimates] for one in months], float)


def _level(group: ResultGroup) -> str:
    return phrases.level(group.latest.declaration.bootstrap.level)


def _seed_note(group: ResultGroup) -> str:
    return "Values are means over seeds." if any(run.replicate for run in group.scores) else ""
