"""Results and rules as sentences."""

from collections.abc import Sequence

from studyspec.audit.governance.results import Judgement, Row, Ruling
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.cells import plain, signed
from studyspec.audit.reports.subject import Subject
from studyspec.audit.results.evidence import Result
from studyspec.audit.results.verdict import headline
from studyspec.language.metrics import directions
from studyspec.language.schema.rules import Bootstrap, Thresholds

RESOLVED = ("better", "worse")


def says(ruling: Ruling) -> str:
    quoted = {"candidate": f"`{ruling.candidate}`", "reference": f"`{ruling.reference}`"}
    return headline(ruling.model_copy(update=quoted))


def reason(ruling: Ruling, judgement: Judgement) -> str:
    return words.spelled_out(ruling.reason, (row.metric for row in judgement.rows))


def level(bootstrap: Bootstrap) -> str:
    return f"{bootstrap.level * 100:g}%"


def effect(subject: Subject, row: Row, bootstrap: Bootstrap) -> str:
    """Such as `field RMSE differs by −0.0120 °C (90% calibrated interval −0.0310 to +0.0080)`."""
    metric = words.metric(row.metric)
    if row.delta is None:
        return f"the difference in {metric} is undefined"
    ends = "undefined" if row.low is None else f"{signed(row.low)} to {signed(row.high)}"
    size = signed(row.delta) + subject.suffix(row.metric)
    return f"{metric} differs by {size} ({level(bootstrap)} {bootstrap.interval} interval {ends})"


def better(result: Result, metric: str) -> str:
    return f"{'higher' if directions(result.declaration.domain)[metric] > 0 else 'lower'} is better"


def deciding_row(judgement: Judgement) -> Row:
    """A final test has no ruling, and leads with its first metric against its first baseline."""
    return judgement.primary(judgement.best) if judgement.rulings else judgement.rows[0]


def ending(judgement: Judgement) -> str:
    verdict = judgement.rows[0].verdict or "undefined"
    return words.outcome(judgement.best.outcome) if judgement.rulings else verdict


def in_brief(subject: Subject, judgement: Judgement, bootstrap: Bootstrap) -> str:
    row = deciding_row(judgement)
    outcome = ending(judgement)
    contest = f"`{row.candidate}` against `{row.reference}`"
    return f"{contest}, {outcome}: {effect(subject, row, bootstrap)}."


def resolved(results: Sequence[Result]) -> str:
    standing = [result for result in results if result.current] or results
    rows = [result.judgement.primary(ruling) for result in standing for ruling in result.judgement.rulings]
    count = sum(row.verdict in RESOLVED for row in rows)
    return f"The data resolved {count} of {words.counted(len(rows), 'choice')}."


def thresholds_of(result: Result, comparison: str) -> Thresholds | None:
    return next(pair.thresholds for pair in result.declaration.comparisons if pair.name == comparison)


def rule(subject: Subject, thresholds: Thresholds) -> str:
    def amount(metric: str, size: float) -> str:
        return plain(size) + subject.suffix(metric)

    primary = thresholds.primary
    least = f" by at least {amount(primary.metric, primary.min_effect)}" if primary.min_effect else ""
    twin = ", and must beat its twin" * thresholds.must_beat_twin
    text = (
        f"A candidate must improve {words.metric(primary.metric)}{least}, with an interval that excludes zero"
    )
    guards = [f"{words.metric(g.metric)} by {amount(g.metric, g.max_regression)}" for g in thresholds.guards]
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
