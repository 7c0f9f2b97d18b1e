"""Page one: the verdicts, the amendments, how far to trust them, and the scores."""

from collections.abc import Iterator, Sequence

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Block, Facts, Table, Verdict
from studyspec.audit.reports.sections import phrases, scores, standing
from studyspec.audit.reports.sections.amendments import amendments
from studyspec.audit.reports.subject import Subject, leading
from studyspec.audit.results.evidence import Result

_MOST_SPELLED_OUT = 3


def dateline(subject: Subject) -> str:
    entries, record = subject.evidence.ledger.entries, subject.record
    state = "" if record.closed else "Unfinished. "
    dated = (
        f"As of ledger entry {entries[-1].seq}, {phrases.when(entries[-1]['time'])} UTC." if entries else ""
    )
    return state + dated


def summary(subject: Subject) -> Iterator[Block]:
    results = [r for r in subject.evidence.results if r.current and not r.declaration.exploratory]
    room = _MOST_SPELLED_OUT - min(len(subject.evidence.amendments), 2)
    shown = results if len(results) <= room else _principal(results)
    yield from (_verdict(subject, result) for result in shown)
    if not results:
        yield _no_verdict(subject)
    yield from amendments(subject)
    if len(shown) < len(results):
        yield _verdict_table([(subject, result) for result in results])
    yield Facts(standing.facts(subject))
    yield from scores.headline(subject)


def overview(subjects: Sequence[Subject]) -> Iterator[Block]:
    """The first page of a programme."""
    yield Facts({subject.record.study: _progress(subject) for subject in subjects})
    results = [(subject, result) for subject in subjects for result in subject.evidence.results]
    if results:
        yield _verdict_table(results)
        yield Facts(
            {tier: f"{words.capital(words.TIERS[tier])}." for tier in sorted({r.tier for _, r in results})}
        )
    for subject in subjects:
        yield from amendments(subject)


def _principal(results: list[Result]) -> list[Result]:
    consultations = [result for result in results if result.judgement.rulings]
    tests = [result for result in results if not result.judgement.rulings]
    return ([leading(consultations)] if consultations else []) + tests[-1:]


def _progress(subject: Subject) -> str:
    record = subject.record
    asks = f"{record.title} " if record.title else ""
    return f"{asks}{'' if record.closed else 'Unfinished. '}{standing.budget(subject)}"


def _verdict(subject: Subject, result: Result) -> Verdict:
    if not result.judgement.rulings:
        return _test_verdict(subject, result)
    judgement, bootstrap = result.judgement, result.declaration.bootstrap
    ruling, row = judgement.best, phrases.deciding_row(judgement)
    effect = words.capital(phrases.effect(subject, row, bootstrap))
    detail = f"{effect}; {phrases.better(result, row.metric)}. {phrases.reason(ruling, judgement)}"
    if phrases.disagreement([row]):
        detail += f" The intervals disagree: calibrated says {row.calibrated_verdict}"
        detail += f", percentile says {row.percentile_verdict}."
    label = f"Consultation `{result.name}` · {words.outcome(ruling.outcome)} · {_basis(subject, result)}"
    return Verdict(label, subject.record.consultations[result.name].question, phrases.says(ruling), detail)


def _test_verdict(subject: Subject, result: Result) -> Verdict:
    first = result.judgement.rows[0]
    rows = [row for row in result.judgement.rows if row.metric == first.metric]
    against: dict[str, list[str]] = {}
    for row in rows:
        against.setdefault(row.verdict or "undefined", []).append(row.reference)
    links = {"unresolved": "not resolvably different from", "undefined": "not comparable with"}
    claims = [f"{links.get(found, f'{found} than')} {words.named(runs)}" for found, runs in against.items()]
    headline = f"In {words.metric(first.metric)}, `{first.candidate}` is {', and '.join(claims)}."
    others = [
        f"; against `{row.reference}`, by {cells.signed(row.delta)} {cells.interval(row.low, row.high).text}"
        for row in rows[1:]
    ]
    effect = phrases.effect(subject, first, result.declaration.bootstrap)
    detail = f"Against `{first.reference}`, {effect}{''.join(others)}."
    return Verdict(f"Final test · {_basis(subject, result)}", None, headline, detail)


def _basis(subject: Subject, result: Result) -> str:
    row = phrases.deciding_row(result.judgement)
    return subject.scored_basis(result.scorings, [row.candidate, row.reference])


def _no_verdict(subject: Subject) -> Verdict:
    waiting = {name: c for name, c in subject.record.consultations.items() if c.status == "next"}
    if waiting:
        question = next(iter(waiting.values())).question
        return Verdict(
            "No verdict", question, "The study is unfinished.", f"Still to run: {words.named(waiting)}."
        )
    if looks := [result for result in subject.evidence.consultations if result.current]:
        return _exploration(subject, looks)
    if subject.evidence.consultations:
        detail = "Every result that it had is superseded."
        return Verdict("No verdict", None, "This study decides nothing.", detail)
    return Verdict("No verdict", None, "This study declares no consultation.", "It compares no forecasts.")


def _exploration(subject: Subject, looks: list[Result]) -> Verdict:
    last = looks[-1]
    headline = f"{phrases.resolved(looks)} An exploratory look adopts nothing."
    detail = f"In `{last.name}`: {phrases.in_brief(subject, last.judgement, last.declaration.bootstrap)}"
    question = subject.record.consultations[last.name].question
    return Verdict(f"Exploratory · {_basis(subject, last)}", question, headline, detail)


def _verdict_table(results: Sequence[tuple[Subject, Result]]) -> Table:
    def line(subject: Subject, result: Result) -> list[cells.Cell | str]:
        row = phrases.deciding_row(result.judgement)
        marks = ["exploratory"] * result.declaration.exploratory + ["superseded"] * (not result.current)
        return [
            f"Study {subject.record.study} · {_basis(subject, result)}",
            result.name,
            f"{row.candidate} − {row.reference}",
            subject.label(row.metric),
            cells.delta(row.delta),
            cells.interval(row.low, row.high),
            ", ".join([phrases.ending(result.judgement), *marks]),
        ]

    caption = "The best candidate of each, with the difference that decided and its declared interval."
    headings = "Evidence", "Result", "Comparison", "Metric", "Difference", "Interval", "Outcome"
    return Table("All results", caption, "", headings, (line(*pair) for pair in results), grouped=True)
