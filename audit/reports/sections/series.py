"""Skill by lead, and index forecasts through time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.lines import Line, line_panels
from studyspec.audit.reports.context import OBSERVED, ReportContext, ResultGroup, is_baseline
from studyspec.audit.reports.document import Figure
from studyspec.audit.statistics.scores import lead_scores
from studyspec.language.metrics import index_label

_RUNS_PER_FIGURE = 6


def by_lead(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    first_seeds = {run: one for run, one in group.scores.items() if not run.replicate}
    skill = {run: lead_scores(one.stats, group.domain) for run, one in first_seeds.items()}
    baselines, trained = list(filter(is_baseline, skill)), [run for run in skill if not is_baseline(run)]
    leads = range(1, group.domain.horizon + 1)
    metrics = ["rmse", "acc", *(f"{index}_corr" for index in group.domain.boxes())]
    ruled = [row.metric for row in group.latest.judgement.rows if row.role == "primary"]
    metrics += [name for name in ruled[:1] if name not in metrics and name in next(iter(skill.values()))]
    metrics += ["amplitude"] if len(metrics) % 3 else []
    caption = "Each lead is scored over all windows. A line is absent where its metric is undefined."
    caption += " Only a run's first seed is drawn." if len(skill) < len(group.scores) else ""
    for batch in list(words.batches(trained, _RUNS_PER_FIGURE)) or [[]]:
        runs = [*batch, *baselines]
        lines = {
            context.label(metric): [Line(context.style(run), leads, skill[run][metric]) for run in runs]
            for metric in metrics
        }
        panels = line_panels(lines, "Lead (months)")
        yield Figure(
            "Skill by lead", caption, context.scored_basis(group.scores, runs), panels, context.legend(runs)
        )


def indices(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    horizon, runs = group.domain.horizon, [one.run for one in group.pair]
    leads = sorted({max(1, round(horizon * share)) for share in (0.2, 0.45, 0.85)})
    months = group.latest.declaration.months
    cases = {name: case for name, case in context.record.case_studies.items() if case.overlap(months)}
    shaded = [(case.first / 12, (case.last + 1) / 12) for case in cases.values()]
    caption = "Each forecast is drawn at its target month."
    caption += f" Shading marks the case study {words.named(cases)}." if cases else ""
    for index in group.domain.boxes():
        lines = {f"Lead {lead} ({context.unit})": _lines(context, group, index, lead) for lead in leads}
        if panels := line_panels(lines, "Year", shaded=shaded, shared=True):
            title = f"{words.capital(index_label(index))} anomaly, forecast and observed"
            legend = {"observed anomaly": OBSERVED} | context.legend(runs)
            yield Figure(title, caption, context.scored_basis(group.scores, runs), panels, legend)


def _lines(context: ReportContext, group: ResultGroup, index: str, lead: int) -> list[Line]:
    truth = group.pair[1]
    months, first = np.unique(truth.stats.targets, return_index=True)
    observed = truth.stats.column(f"{index}_observed")[0].ravel()[first]
    lines = [
        Line(
            context.style(one.run),
            _years(one.stats.targets[:, lead - 1]),
            one.stats.column(f"{index}_forecast")[0, :, lead - 1].tolist(),
        )
        for one in group.pair
    ]
    return [*lines, Line(OBSERVED, _years(months), observed.tolist())]


def _years(months: NDArray[np.int64]) -> list[float]:
    return list((months + 0.5) / 12)
