"""Every result that a study ever had, in order: as sentences, or where those would not fit, as a table."""

from collections import Counter
from collections.abc import Iterator, Sequence

from studyspec.audit.ledger.results import Reason, Row, Ruling
from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Answer, Basis, Table, Verdict
from studyspec.audit.reports.sections import phrases
from studyspec.audit.results.result import Result
from studyspec.audit.results.verdict import marks, thresholds_of

_RELATIONS = {"better": "better than", "worse": "worse than", "unresolved": "not clearly different from"}
# What the difference and its interval do not tell of an outcome.
_REASONS: dict[Reason, str] = {
    "guard_failed": "{guard} is too much worse",
    "guard_undefined": "a guard is undefined",
    "guard_in_doubt": "the guard on {guard} is in doubt",
    "too_few_windows": "too few forecasts to trust the interval",
    "twin_not_beaten": "not clearly better than its twin",
    "too_small": "short of the minimum gain of {least}",
    "ruled_out": "a gain of {least} or more is excluded",
}


def verdict(context: ReportContext, result: Result, *, name_metric: bool) -> Verdict:
    judgement, rows = result.judgement, phrases.leading_rows(result)
    contests = [(_outcome(context, result, one), judgement.primaries(one)) for one in judgement.rulings]
    answers = [
        Answer(words.capital(outcome), _sentence(context, result, found, name_metric=name_metric))
        for outcome, found in contests or [("", rows)]
    ]
    return Verdict(_label(context, result), _question(context, result), answers)


def tally(context: ReportContext, result: Result) -> Verdict:
    answer = outcomes_counted(result.judgement.rulings)
    return Verdict(_label(context, result), _question(context, result), [answer])


def outcomes_counted(rulings: Sequence[Ruling]) -> Answer:
    outcomes = Counter(words.outcome(ruling.outcome) for ruling in rulings)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    adopted = [ruling.candidate for ruling in rulings if ruling.outcome == "adopted"]
    return Answer(
        f"{words.counted(len(rulings), 'comparison')}: {counts}",
        f"Adopted: {words.named(adopted)}." if adopted else "No candidate was adopted.",
    )


def results_table(results: Sequence[tuple[ReportContext, Result]]) -> Table:
    several = len({context.record.study for context, _ in results}) > 1
    lines = [line for context, result in results for line in _lines(context, result, with_study=several)]
    kinds = {
        phrases.interval_kind(result, row) for _, result in results for row in phrases.leading_rows(result)
    }
    caption = words.sentences(
        "In the order in which they were made. Each difference is the first run's score less the second's, "
        f"with its {' or '.join(sorted(kinds))} interval.",
        "A number after @ is that result's ledger entry." if any("@" in r.name for _, r in results) else "",
    )
    headings = "Result", "Comparison", "Metric", "Difference", "Interval", "Outcome"
    table = Table("All results", caption, Basis(), headings, lines, grouped=True)
    table.printed = True  # however long: no result may be left out
    return table


def _label(context: ReportContext, result: Result) -> str:
    basis = context.rows_basis(result, phrases.leading_rows(result))
    return f"{', '.join([f'`{result.name}`', *marks(result)])} · {basis}"


def _question(context: ReportContext, result: Result) -> str:
    """The author's own, or else what the comparisons ask."""
    rows = phrases.leading_rows(result)
    candidates, references = {row.candidate for row in rows}, {row.reference for row in rows}
    if not result.judgement.rulings:
        return f"How does `{rows[0].candidate}` do on the sealed test?"
    who = f"`{rows[0].candidate}`" if len(candidates) == 1 else "each candidate"
    whom = words.named(row.reference for row in rows) if 1 in (len(candidates), len(references)) else ""
    return phrases.question(context, result) or f"Does {who} forecast better than {whom or 'its reference'}?"


def _outcome(context: ReportContext, result: Result, ruling: Ruling) -> str:
    """Such as `unresolved (a guard is undefined)`."""
    rule = thresholds_of(result, ruling.comparison)
    assert rule
    guard = next((context.metric(g.metric) + g.scope for g in rule.guards if g.key == ruling.guard), None)
    least = cells.plain(rule.primary.min_effect) + context.suffix(rule.primary.metric)
    notes = [_REASONS.get(ruling.reason, "").format(guard=guard, least=least)]
    notes += ["post hoc"] if ruling.post_hoc else []
    if result.declaration.exploratory and ruling.outcome != ruling.outcome_by_rule:
        notes.append("an exploratory look cannot adopt")
    why = "; ".join(filter(None, notes))
    return words.outcome(ruling.outcome) + (f" ({why})" if why else "")


def _sentence(context: ReportContext, result: Result, rows: Sequence[Row], *, name_metric: bool) -> str:
    metric = f"In {context.metric(rows[0].metric)}{rows[0].scope}, " if name_metric else ""
    shared = dict.fromkeys(words.span(str(found)) for row in rows if (found := result.shared(row)))
    candidate = rows[0].candidate
    twins = [
        f"It is {_clause(context, result, row, 'its twin ')}."
        for row in phrases.twin_rows(result)
        if (row.comparison, row.candidate) == (rows[0].comparison, candidate)
    ]
    return words.sentences(
        f"{metric}`{candidate}` is {words.listed(_clause(context, result, row) for row in rows)}.",
        f"The runs share {' and '.join(shared)}." if shared else "",
        *twins,
    )


def _clause(context: ReportContext, result: Result, row: Row, role: str = "") -> str:
    """How the row's first run stands against its second, with the numbers."""
    if row.delta is None:
        return f"not comparable with {role}`{row.reference}` (the difference is undefined)"
    ours, theirs = map(cells.rounded, (row.candidate_value, row.reference_value))
    delta, low, high = (cells.rounded(value, "+") for value in (row.delta, row.low, row.high))
    interval = (
        "no interval" if row.low is None else f"{phrases.level(result.level(row))} interval {low} to {high}"
    )
    verdict = row.verdict or "unresolved"
    return (
        f"{_RELATIONS.get(verdict, f'{verdict} than')} {role}`{row.reference}` "
        f"({ours} against {theirs}{context.suffix(row.metric)}; difference {delta}, {interval})"
    )


def _lines(context: ReportContext, result: Result, *, with_study: bool) -> Iterator[cells.Entries]:
    rows, study = phrases.leading_rows(result), f"{context.record.study}: " if with_study else ""
    name, asked = study + ", ".join([result.name, *marks(result)]), phrases.question(context, result)
    about = " · ".join(filter(None, [name, asked, str(context.rows_basis(result, rows))]))
    outcomes = {
        row: _outcome(context, result, ruling)
        for ruling in result.judgement.rulings
        for row in result.judgement.primaries(ruling)
        if row.reference == ruling.reference or ruling.outcome == "adopted"
    }
    for row in rows:
        yield [
            about,
            f"{row.candidate} − {row.reference}",
            context.measure(row) + phrases.shared(result, row),
            cells.delta(row.delta),
            cells.interval(row.low, row.high),
            outcomes.get(row) or row.verdict or "undefined",
        ]
