"""Skill and differences by lead, and the spring barrier."""

from collections.abc import Iterator, Sequence

import numpy as np

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.grids import Scale, calendar_panel
from studyspec.audit.reports.charts.lines import Line, line_panels
from studyspec.audit.reports.context import ReportContext, ResultGroup, is_baseline
from studyspec.audit.reports.document import Figure
from studyspec.audit.reports.sections import phrases
from studyspec.audit.results.breakdown import (
    Breakdown,
    by_lead,
    by_start_month,
    contests,
    featured_indices,
    lead_metrics,
)
from studyspec.audit.statistics.records import Array
from studyspec.language.metrics import index_label
from studyspec.plan.steps import RunRef

_RUNS_PER_FIGURE, _BANDS_PER_FIGURE = 6, 3


def skill(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    result_of = {run.run: result for result in group.results for run in result.scores}
    everyone, banded = list(dict.fromkeys(run.run for run in group.scores)), group.latest.pair
    baselines, trained = (
        list(filter(is_baseline, everyone)),
        [run for run in everyone if not is_baseline(run)],
    )
    metrics = lead_metrics(group.latest)
    metrics += ["amplitude"] if len(metrics) % 3 and not group.domain.series else []
    caption = words.sentences(
        f"Each lead is scored over all windows. Bands are {_level(group)} intervals for "
        f"{words.named(map(str, banded))}. A line is absent where its metric is undefined.",
        _seed_note(group),
    )
    for batch in list(words.batches(trained, _RUNS_PER_FIGURE)) or [[]]:
        runs = [*batch, *baselines]
        lines = {
            context.label(m): [
                _line(context, by_lead(result_of[r], r, None, m), r, band=r in banded) for r in runs
            ]
            for m in metrics
        }
        basis, panels = context.scored_basis(group.scores, runs), line_panels(lines, "Lead (months)")
        yield Figure("Skill by lead", caption, basis, panels, context.legend(runs))


def differences(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    result, pairs = group.latest, contests(group.latest)
    caption = words.sentences(
        f"Bands are {_level(group)} intervals, each for its own lead. No rule uses them.", _seed_note(group)
    )
    for batch in words.batches(pairs, _BANDS_PER_FIGURE):
        # Each line takes the colour of whichever run tells the contests apart.
        by_reference = len({run for run, _ in batch}) < len(batch)
        styled = {pair: pair[1] if by_reference else pair[0] for pair in batch}
        lines = {
            context.label(m): [
                _line(context, by_lead(result, *pair, m), styled[pair], band=True) for pair in batch
            ]
            for m in lead_metrics(result)
        }
        legend = {f"{run} − {reference}": context.style(styled[run, reference]) for run, reference in batch}
        basis = context.scored_basis(group.scores, [run for pair in batch for run in pair])
        if panels := line_panels(lines, "Lead (months)"):
            yield Figure("Differences by lead", caption, basis, panels, legend)


def spring_barrier(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    result, (candidate, reference) = group.latest, group.latest.pair
    for index in featured_indices(result):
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


def _line(context: ReportContext, found: Breakdown, styled: RunRef, *, band: bool) -> Line:
    leads, values = [one.lead for one in found.estimates], [one.value for one in found.estimates]
    return Line(context.style(styled), leads, values, band=[(e.low, e.high) for e in found.estimates if band])


def _grid(months: Sequence[Breakdown], which: str = "value") -> Array:
    return np.array([[getattr(estimate, which) for estimate in one.estimates] for one in months], float)


def _level(group: ResultGroup) -> str:
    return phrases.level(group.latest.declaration.bootstrap.level)


def _seed_note(group: ResultGroup) -> str:
    return "Values are means over seeds." if any(run.replicate for run in group.scores) else ""
