"""A consultation's differences, drawn against its thresholds."""

from collections.abc import Iterator

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.canvas import panel_width
from studyspec.audit.reports.charts.forest import Estimate, forest_panel
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Figure, Panel
from studyspec.audit.reports.sections import phrases
from studyspec.audit.results.result import Result
from studyspec.audit.results.verdict import thresholds_of

_ESTIMATES_PER_FIGURE = 10


def forests(context: ReportContext, result: Result) -> Iterator[Figure]:
    contests: dict[tuple[str, str, str], list[Row]] = {}
    for row in result.judgement.rows:
        if row.role != "diagnostic":
            contests.setdefault((row.comparison, row.candidate, row.reference), []).append(row)
    bootstrap = result.declaration.bootstrap
    caption = (
        f"Dots are differences. The thick bar is the {phrases.level(bootstrap.level)} {bootstrap.interval} "
        f"interval, which decides, and the thin bar the other interval.{phrases.widened(result)} "
        "The triangle marks the least gain that counts"
        + (
            ", or the loss at which a guard fails."
            if any(r.role == "guard" for r in result.judgement.rows)
            else "."
        )
    )
    for batch in words.batches(list(contests.values()), _ESTIMATES_PER_FIGURE):
        rows = [row for contest in batch for row in contest]
        measures = dict.fromkeys((row.key, row.role) for row in rows)
        panels = [
            _panel(context, result, [row for row in rows if (row.key, row.role) == one], len(measures))
            for one in measures
        ]
        basis = context.rows_basis(result, rows)
        yield Figure(f"Effects and thresholds in `{result.name}`", caption, basis, panels)


def _panel(context: ReportContext, result: Result, rows: list[Row], panels: int) -> Panel:
    metric, declared = rows[0].metric, result.declaration
    estimates = [
        Estimate(row, context.style(result.ref(row.candidate)), _threshold(result, row)) for row in rows
    ]
    title = f"{context.label(metric)}{rows[0].scope}, {rows[0].role}"
    x_label = f"Difference ({context.better(metric)})"
    return forest_panel(title, x_label, estimates, declared.bootstrap.interval, panel_width(panels))


def _threshold(result: Result, row: Row) -> float | None:
    rule, way = thresholds_of(result, row.comparison), result.metrics[row.metric].direction
    if rule is None or row.effect != "candidate":
        return None
    limits = {guard.key: -guard.max_regression for guard in rule.guards}
    return way * (rule.primary.min_effect if row.role == "primary" else limits[row.key])
