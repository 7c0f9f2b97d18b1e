"""Results and rules as sentences."""

from collections.abc import Sequence

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.cells import plain
from studyspec.audit.reports.context import ReportContext, Scores
from studyspec.audit.results.result import Result
from studyspec.language.schema.rules import Thresholds

MOST_RULES = 2  # on page one


def question(context: ReportContext, result: Result) -> str | None:
    node = context.record.consultations.get(result.name)
    return node.question if node else None


def level(coverage: float) -> str:
    return f"{coverage * 100:.4g}%"


def leading_rows(result: Result) -> list[Row]:
    """The differences that answer its question. A final test has no rule, so its first metric does."""
    judgement = result.judgement
    primaries = [row for ruling in judgement.rulings for row in judgement.primaries(ruling)]
    return primaries or [row for row in judgement.rows if row.metric == judgement.rows[0].metric]


def twin_rows(result: Result) -> list[Row]:
    """Each candidate against its twin, in the primary metric."""
    rows = (row for row in result.judgement.rows if (row.effect, row.role) == ("input", "primary"))
    return list({(row.comparison, row.candidate, row.reference): row for row in rows}.values())


def interval_kind(result: Result, row: Row) -> str:
    return f"{level(result.level(row))} {result.declaration.bootstrap.interval}"


def is_widened(result: Result, row: Row) -> bool:
    return result.level(row) > result.declaration.bootstrap.level + 1e-9


def widened(result: Result) -> str:
    """Empty unless several candidates compete."""
    row = leading_rows(result)[0]
    text = f" The primary's is widened to {level(result.level(row))}, since several candidates compete."
    return text if is_widened(result, row) else ""


def shared(result: Result, row: Row) -> str:
    return f" on {words.span(str(found))}" if (found := result.shared(row)) else ""


def own_starts(found: Scores) -> str:
    """Empty unless some of the runs have gaps."""
    partial = [str(run.run) for run, one in found.items() if one.has_gaps]
    return (
        f"Scored only on their own starts and leads, so not like for like: {words.named(partial)}."
        if partial
        else ""
    )


def rules(context: ReportContext) -> dict[str, list[str]]:
    """What a candidate must do to be adopted, with the standing results that ask it."""
    found: dict[str, list[str]] = {}
    standing = [result for result in context.evidence.consultations if result.current]
    several = any(pair.further for result in standing for pair in result.declaration.comparisons)
    for result in standing:
        asked = (
            _rule(context, p.thresholds, several) for p in result.declaration.comparisons if p.thresholds
        )
        for text in dict.fromkeys(asked):
            found.setdefault(text, []).append(result.name)
    return found


def _rule(context: ReportContext, thresholds: Thresholds, several_references: bool) -> str:
    def amount(metric: str, size: float) -> str:
        return plain(size) + context.suffix(metric)

    primary = thresholds.primary
    gain = f"clearly improve {context.metric(primary.metric)}{primary.scope}"
    gain += " on each reference" if several_references else ""
    least = amount(primary.metric, primary.min_effect)
    gain += f" by an estimated {least} or more" if primary.min_effect else ""
    twin = ["beat its twin"] if thresholds.must_beat_twin else []
    guards = [
        context.metric(g.metric)
        + g.scope
        + (f" by {amount(g.metric, g.max_regression)}" if g.max_regression else "")
        for g in thresholds.guards
    ]
    return words.listed([gain, *twin, *([f"not worsen {' or '.join(guards)} (a guard)"] if guards else [])])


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
