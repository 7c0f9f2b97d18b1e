"""Results and rules as sentences."""

from collections.abc import Sequence

from studyspec.audit.ledger.results import Row, Ruling
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.cells import plain, signed
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.results import verdict
from studyspec.audit.results.result import Result
from studyspec.language.schema.rules import Thresholds

RESOLVED = ("better", "worse")


def says(ruling: Ruling, result: Result) -> str:
    return verdict.headline(ruling, result, "`{}`".format)


def reason(context: ReportContext, ruling: Ruling, result: Result) -> str:
    return words.capital(verdict.reason(ruling, result, context.metric))


def question(context: ReportContext, result: Result) -> str | None:
    node = context.record.consultations.get(result.name)
    return node.question if node else None


def level(coverage: float) -> str:
    return f"{coverage * 100:.4g}%"


def widened(result: Result) -> str:
    """Empty unless several candidates compete."""
    usual = result.declaration.bootstrap.level
    wider = max(map(result.level, result.judgement.rows))
    return (
        f" The primary's is widened to {level(wider)}, since several candidates compete."
        if wider > usual + 1e-9
        else ""
    )


def effect(context: ReportContext, row: Row, result: Result) -> str:
    """Such as `field RMSE differs by −0.0120 °C (90% calibrated interval −0.0310 to +0.0080)`."""
    metric, bootstrap = context.metric(row.metric) + row.scope, result.declaration.bootstrap
    if row.delta is None:
        return f"the difference in {metric} is undefined"
    ends = "undefined" if row.low is None else f"{signed(row.low)} to {signed(row.high)}"
    size = signed(row.delta) + context.suffix(row.metric)
    shared = f", on the {words.span(str(row.shared))} that the runs share" if row.shared else ""
    return (
        f"{metric} differs by {size} ({level(result.level(row))} {bootstrap.interval} interval "
        f"{ends}){shared}"
    )


def resolved(results: Sequence[Result]) -> str:
    standing = [result for result in results if result.current] or results
    rows = [result.judgement.primary(ruling) for result in standing for ruling in result.judgement.rulings]
    count = sum(row.verdict in RESOLVED for row in rows)
    return f"The data resolved {count} of {words.counted(len(rows), 'choice')}."


def rule(context: ReportContext, thresholds: Thresholds) -> str:
    def amount(metric: str, size: float) -> str:
        return plain(size) + context.suffix(metric)

    primary = thresholds.primary
    least = f" by at least {amount(primary.metric, primary.min_effect)}" if primary.min_effect else ""
    twin = ", and must beat its twin" if thresholds.must_beat_twin else ""
    metric = context.metric(primary.metric) + primary.scope
    text = f"A candidate must improve {metric}{least}, with an interval that excludes zero"
    guards = [
        f"{context.metric(g.metric)}{g.scope} by {amount(g.metric, g.max_regression)}"
        for g in thresholds.guards
    ]
    return f"{text}{twin}." + (f" It must not worsen {' or '.join(guards)}." if guards else "")


def disagreement(rows: Sequence[Row]) -> list[Row]:
    """The rows whose two intervals are both defined and give different verdicts."""
    return [
        row
        for row in rows
        if row.percentile_verdict and row.calibrated_verdict not in (None, row.percentile_verdict)
    ]


def when(time: str) -> str:
    """A ledger time, to the minute."""
    return time[:16].replace("T", " ")
