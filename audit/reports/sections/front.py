"""Page one: every question with its answer, what was measured, the limits, and one figure."""

from collections.abc import Iterator, Sequence

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Answer, Block, Facts, Heading, Verdict
from studyspec.audit.reports.sections import answers, leads, limits, phrases, terms
from studyspec.audit.reports.sections.amendments import amendments

# More than these leave no room for the limits.
_MOST_SENTENCES, _MOST_ROWS, _MOST_QUESTIONS = 12, 20, 8


def dateline(context: ReportContext) -> str:
    entries, state = context.evidence.ledger.entries, "Unfinished." if context.evidence.tree.waiting else ""
    if not entries:
        return state
    place = f"entry {len(entries)} of the ledger (a tamper-evident log)"
    return words.sentences(state, f"As of {phrases.when(entries[-1].time)} UTC, {place}.")


def summary(context: ReportContext) -> Iterator[Block]:
    results = context.evidence.results
    is_long = sum(len(phrases.leading_rows(result)) for result in results) > _MOST_ROWS
    yield from _tallies(context) if is_long else _results(context)
    yield from amendments(context)
    if results:
        yield Facts(terms.facts(context))
    yield from (Heading("Limits"), Facts(limits.facts(context)))
    yield from leads.primary_skill(context)  # after them, so that a full page loses no limit
    if is_long:
        yield answers.results_table([(context, result) for result in results])


def overview(contexts: Sequence[ReportContext]) -> Iterator[Block]:
    """The first page of a programme."""
    yield Facts({context.record.study: _progress(context) for context in contexts})
    if results := [(context, result) for context in contexts for result in context.evidence.results]:
        yield answers.results_table(results)
        yield Facts(
            {tier: f"{words.capital(words.TIERS[tier])}." for tier in sorted({r.tier for _, r in results})}
        )
    for context in contexts:
        yield from amendments(context)


def _progress(context: ReportContext) -> str:
    unfinished = "Unfinished." if context.evidence.tree.waiting else ""
    return words.sentences(context.record.title or "", unfinished, limits.budget(context))


def _results(context: ReportContext) -> Iterator[Block]:
    tree, results = context.evidence.tree, context.evidence.results
    rows = [row for result in results for row in phrases.leading_rows(result)]
    if len(rows) + sum(len(phrases.twin_rows(result)) for result in results) > _MOST_SENTENCES:
        yield from (_count(context), answers.results_table([(context, result) for result in results]))
    elif results:
        several = len({row.key for row in rows}) > 1
        yield from (answers.verdict(context, result, name_metric=several) for result in results)
    elif tree.waiting:
        answer = Answer("The study is unfinished", f"Still to run: {words.named(tree.waiting)}.")
        yield Verdict("", tree.consultations[tree.waiting[0]].question or "", [answer])
    else:
        yield Verdict("", "", [Answer("No result", "This study declares no comparison of forecasts.")])


def _tallies(context: ReportContext) -> Iterator[Verdict]:
    """Outcomes counted for each of a few questions, or else for all together. A sealed test is told whole."""
    evidence = context.evidence
    if len(evidence.consultations) > _MOST_QUESTIONS:
        yield _count(context)
    else:
        yield from (answers.tally(context, result) for result in evidence.consultations)
    yield from (answers.verdict(context, result, name_metric=True) for result in evidence.tests)


def _count(context: ReportContext) -> Verdict:
    rulings = [ruling for result in context.evidence.results for ruling in result.judgement.rulings]
    return Verdict("", "", [answers.outcomes_counted(rulings)] if rulings else [])
