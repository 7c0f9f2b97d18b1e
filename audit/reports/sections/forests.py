"""A consultation's differences, drawn against its thresholds."""

from collections.abc import Iterator

from studyspec.audit.governance.results import Row
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.forest import Estimate, forest_panel
from studyspec.audit.reports.document import Figure, Panel
from studyspec.audit.reports.sections import phrases
from studyspec.audit.reports.subject import Subject
from studyspec.audit.results.evidence import Result
from studyspec.language.metrics import directions

_ESTIMATES_PER_FIGURE = 10


def forests(subject: Subject, result: Result) -> Iterator[Figure]:
    contests: dict[tuple[str, str, str], list[Row]] = {}
    for row in result.judgement.rows:
        if row.role != "diagnostic":
            contests.setdefault((row.comparison, row.candidate, row.reference), []).append(row)
    bootstrap = result.declaration.bootstrap
    caption = (
        f"Dots are differences. The thick bar is the {phrases.level(bootstrap)} {bootstrap.interval} "
        "interval, which decides, and the thin bar the other interval. The triangle marks the threshold: "
        "the least gain for the primary metric, and the loss at which a guard fails."
    )
    for batch in words.batches(list(contests.values()), _ESTIMATES_PER_FIGURE):
        rows = [row for contest in batch for row in contest]
        panels = [
            _panel(subject, result, [row for row in rows if (row.metric, row.role) == ruled])
            for ruled in dict.fromkeys((row.metric, row.role) for row in rows)
        ]
        basis = subject.scored_basis(
            result.scorings, [run for row in rows for run in (row.candidate, row.reference)]
        )
        yield Figure(f"Effects and thresholds in `{result.name}`", caption, basis, panels)


def _panel(subject: Subject, result: Result, rows: list[Row]) -> Panel:
    metric, declared = rows[0].metric, result.declaration
    estimates = [Estimate(row, subject.style(row.candidate), _threshold(result, row)) for row in rows]
    title = f"{subject.label(metric)}, {rows[0].role}"
    x_label = f"Difference ({phrases.better(result, metric)})"
    return forest_panel(title, x_label, estimates, declared.bootstrap.interval)


def _threshold(result: Result, row: Row) -> float | None:
    rule, way = (
        phrases.thresholds_of(result, row.comparison),
        directions(result.declaration.domain)[row.metric],
    )
    if rule is None or row.effect != "candidate":
        return None
    limits = {guard.metric: -guard.max_regression for guard in rule.guards}
    return way * (rule.primary.min_effect if row.role == "primary" else limits[row.metric])
