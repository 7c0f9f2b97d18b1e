"""Skill by lead, and index forecasts through time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.lines import Line, line_panels
from studyspec.audit.reports.document import Figure
from studyspec.audit.reports.subject import OBSERVED, Arena, Subject, is_baseline
from studyspec.audit.results.evidence import Scoring
from studyspec.audit.statistics.metrics import lead_scores
from studyspec.months import parse_month

_RUNS_PER_FIGURE = 6


def by_lead(subject: Subject, arena: Arena) -> Iterator[Figure]:
    first_seeds = {run: scoring for run, scoring in arena.scorings.items() if "#" not in run}
    skill = {run: lead_scores(scoring.stats, arena.domain) for run, scoring in first_seeds.items()}
    baselines, trained = list(filter(is_baseline, skill)), [run for run in skill if not is_baseline(run)]
    leads = range(1, arena.domain.horizon + 1)
    metrics = ["rmse", "acc", *(f"{index}_corr" for index in arena.domain.boxes())]
    ruled = [row.metric for row in arena.leading.judgement.rows if row.role == "primary"]
    metrics += [name for name in ruled[:1] if name not in metrics and name in next(iter(skill.values()))]
    metrics += ["amplitude"] * bool(len(metrics) % 3)
    caption = "Each lead is scored over all windows. A line is absent where its metric is undefined."
    caption += " Only a run's first seed is drawn." * (len(skill) < len(arena.scorings))
    for batch in list(words.batches(trained, _RUNS_PER_FIGURE)) or [[]]:
        runs = [*batch, *baselines]
        lines = {
            subject.label(metric): [Line(subject.style(run), leads, skill[run][metric]) for run in runs]
            for metric in metrics
        }
        panels = line_panels(lines, "Lead (months)")
        yield Figure(
            "Skill by lead", caption, subject.scored_basis(arena.scorings, runs), panels, subject.legend(runs)
        )


def indices(subject: Subject, arena: Arena) -> Iterator[Figure]:
    horizon, runs = arena.domain.horizon, [scoring.run for scoring in arena.pair]
    leads = sorted({max(1, round(horizon * share)) for share in (0.2, 0.45, 0.85)})
    months = arena.leading.declaration.months
    cases = {name: case for name, case in subject.record.case_studies.items() if case.overlap(months)}
    shaded = [(case.first / 12, (case.last + 1) / 12) for case in cases.values()]
    caption = "Each forecast is drawn at its target month."
    caption += f" Shading marks the case study {words.named(cases)}." if cases else ""
    for index in arena.domain.boxes():
        lines = {f"Lead {lead} ({subject.unit})": _lines(subject, arena, index, lead) for lead in leads}
        if panels := line_panels(lines, "Year", shaded=shaded, shared=True):
            title = f"{words.capital(words.region(index))} anomaly, forecast and observed"
            legend = {"observed anomaly": OBSERVED} | subject.legend(runs)
            yield Figure(title, caption, subject.scored_basis(arena.scorings, runs), panels, legend)


def target_months(scoring: Scoring) -> NDArray[np.int64]:
    """(window, lead)."""
    issued = [parse_month(month) for month in scoring.stats.issued]
    return np.asarray(np.add.outer(issued, np.arange(scoring.stats.shape[2]) + 1))


def _lines(subject: Subject, arena: Arena, index: str, lead: int) -> list[Line]:
    truth = next(scoring for run, scoring in arena.scorings.items() if is_baseline(run))
    months, first = np.unique(target_months(truth), return_index=True)
    observed = truth.stats.column(f"{index}_observed")[0].ravel()[first]
    lines = [
        Line(
            subject.style(scoring.run),
            _years(target_months(scoring)[:, lead - 1]),
            scoring.stats.column(f"{index}_forecast")[0, :, lead - 1].tolist(),
        )
        for scoring in arena.pair
    ]
    return [*lines, Line(OBSERVED, _years(months), observed.tolist())]


def _years(months: NDArray[np.int64]) -> list[float]:
    return list((months + 0.5) / 12)
