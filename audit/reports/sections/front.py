"""Page one: every result that the study ever had, in order, then how far to trust them, and the scores."""

from collections.abc import Iterator, Sequence

from studyspec.audit.ledger.results import Reason, Row, Ruling
from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Basis, Block, Facts, Table, Verdict
from studyspec.audit.reports.sections import phrases, scores, trust
from studyspec.audit.reports.sections.amendments import amendments
from studyspec.audit.results.result import Result
from studyspec.audit.results.verdict import marks

_MOST_SPELLED_OUT = 3
# Why a result is unresolved although its interval excludes zero.
_HELD_BACK: dict[Reason, str] = {
    "guard_undefined": "a guard is undefined",
    "guard_in_doubt": "a guard is in doubt",
    "too_few_windows": "too few windows",
    "twin_not_beaten": "not clearly better than its twin",
}


def dateline(context: ReportContext) -> str:
    entries, state = context.evidence.ledger.entries, "Unfinished. " if context.evidence.tree.waiting else ""
    return state + (
        f"As of ledger entry {len(entries)}, {phrases.when(entries[-1].time)} UTC." if entries else ""
    )


def summary(context: ReportContext) -> Iterator[Block]:
    """A few comparisons are spelled out. More, or a final test, make a table, and none is singled out."""
    evidence = context.evidence
    rulings = [(result, ruling) for result in evidence.consultations for ruling in result.judgement.rulings]
    few = len(rulings) <= _MOST_SPELLED_OUT - min(len(evidence.amendments) + len(evidence.tests), 2)
    several_references = any(len(result.judgement.primaries(ruling)) > 1 for result, ruling in rulings)
    if few:
        yield from (_verdict(context, *pair) for pair in rulings)
    yield from _overall(context, rulings, is_needed=not few)
    if several_references or not few:
        yield _results_table("All results", [(context, result) for result in evidence.results])
    elif evidence.tests:
        yield _results_table("The final test", [(context, result) for result in evidence.tests])
    yield from amendments(context)
    yield Facts(trust.facts(context))
    yield from scores.headline(context)


def overview(contexts: Sequence[ReportContext]) -> Iterator[Block]:
    """The first page of a programme."""
    yield Facts({context.record.study: _progress(context) for context in contexts})
    if results := [(context, result) for context in contexts for result in context.evidence.results]:
        yield _results_table("All results", results)
        yield Facts(
            {tier: f"{words.capital(words.TIERS[tier])}." for tier in sorted({r.tier for _, r in results})}
        )
    for context in contexts:
        yield from amendments(context)


def _progress(context: ReportContext) -> str:
    unfinished = "Unfinished." if context.evidence.tree.waiting else None
    return " ".join(filter(None, [context.record.title, unfinished, trust.budget(context)]))


def _verdict(context: ReportContext, result: Result, ruling: Ruling) -> Verdict:
    row = result.judgement.primary(ruling)
    against = f"against `{row.reference}`, " if len(result.judgement.primaries(ruling)) > 1 else ""
    effect = words.capital(against + phrases.effect(context, row, result))
    detail = f"{effect}; {context.better(row.metric)}. {phrases.reason(context, ruling, result)}"
    if phrases.disagreement([row]):
        detail += f" The intervals disagree: calibrated says {row.calibrated_verdict}"
        detail += f", percentile says {row.percentile_verdict}."
    outcome = ", ".join([words.outcome(ruling.outcome), *marks(result)])
    label = f"Consultation `{result.name}` · {outcome} · {context.rows_basis(result, [row])}"
    return Verdict(label, phrases.question(context, result), phrases.says(ruling, result), detail)


def _overall(
    context: ReportContext, rulings: list[tuple[Result, Ruling]], *, is_needed: bool
) -> Iterator[Verdict]:
    tree = context.evidence.tree
    if is_needed:
        outcomes = [words.outcome(ruling.outcome) for _, ruling in rulings]
        counts = words.listed(f"{outcomes.count(outcome)} {outcome}" for outcome in dict.fromkeys(outcomes))
        headline = f"The study made {words.counted(len(rulings), 'comparison')}: {counts}."
        then = ", and then the final test" if context.evidence.tests else ""
        yield Verdict("Summary", None, headline, f"They are listed below in the order they were made{then}.")
    elif not rulings and tree.waiting:
        question = tree.consultations[tree.waiting[0]].question
        yield Verdict(
            "No verdict", question, "The study is unfinished.", f"Still to run: {words.named(tree.waiting)}."
        )
    elif not context.evidence.results:
        yield Verdict("No verdict", None, "This study declares no consultation.", "It compares no forecasts.")


def _results_table(title: str, results: Sequence[tuple[ReportContext, Result]]) -> Table:
    several = len({context.record.study for context, _ in results}) > 1
    lines: list[cells.Entries] = []
    for context, result in results:
        rows = list(_outcomes(result))
        study = f"{context.record.study}: " if several else ""
        name = ", ".join([result.name, *marks(result)])
        about = [
            f"{study}{name}",
            phrases.question(context, result),
            str(context.rows_basis(result, (r for r, _ in rows))),
        ]
        for row, outcome in rows:
            pair, interval = f"{row.candidate} − {row.reference}", cells.interval(row.low, row.high)
            lines.append(
                [
                    " · ".join(filter(None, about)),
                    pair,
                    context.measure(row),
                    cells.delta(row.delta),
                    interval,
                    outcome,
                ]
            )
    headings = "Result", "Comparison", "Metric", "Difference", "Interval", "Outcome"
    return Table(title, _results_caption(results), Basis(), headings, lines, grouped=True)


def _results_caption(results: Sequence[tuple[ReportContext, Result]]) -> str:
    kinds = {
        f"{phrases.level(result.level(row))} {result.declaration.bootstrap.interval}"
        for _, result in results
        for row, _ in _outcomes(result)
    }
    interval = (
        f"its {kinds.pop()} interval"
        if len(kinds) == 1
        else f"the interval that decides ({' or '.join(sorted(kinds))})"
    )
    directions = {
        context.metric(row.metric): context.better(row.metric)
        for context, result in results
        for row, _ in _outcomes(result)
        if context.has_direction(row.metric)
    }
    sentences = [f"Each difference is the first run's score less the second's, with {interval}."]
    sentences += [f"For {metric}, {better}." for metric, better in directions.items()]
    if any("@" in result.name for _, result in results):
        sentences.append("A number after @ is the ledger entry of that result.")
    return " ".join(sentences)


def _outcomes(result: Result) -> Iterator[tuple[Row, str]]:
    """A final test has no rule, so its first metric stands against each reference."""
    judgement = result.judgement
    for ruling in judgement.rulings:
        outcome = words.outcome(ruling.outcome) + (", post hoc" if ruling.post_hoc else "")
        why = _HELD_BACK.get(ruling.reason)
        for row in judgement.primaries(ruling):
            if row.reference == ruling.reference or ruling.outcome == "adopted":
                yield row, f"{outcome} ({why})" if why else outcome
            else:
                yield row, row.verdict or "undefined"
    for row in judgement.rows if not judgement.rulings else ():
        if row.metric == judgement.rows[0].metric:
            yield row, row.verdict or "undefined"
