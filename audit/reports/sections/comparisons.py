"""Consultations and final tests: their rulings, their differences and both intervals."""

from collections.abc import Iterator, Sequence

from studyspec.audit.governance.results import Row
from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Block, Bullets, Facts, Heading, Paragraph, Table
from studyspec.audit.reports.sections import phrases
from studyspec.audit.reports.sections.forests import forests
from studyspec.audit.reports.subject import Arena, Subject
from studyspec.audit.results.evidence import Result

_EFFECTS = {"candidate": "", "input": "Input effect: ", "lineage": "Lineage effect: "}
_INTERVALS = "Difference", "Calibrated interval", "Percentile interval", "Verdict"


def consultations(subject: Subject, arena: Arena) -> Iterator[Block]:
    for result in arena.results:
        if not result.declaration.exploratory:
            yield Heading(f"Consultation `{result.name}`" + ", superseded" * (not result.current))
            yield from _consultation(subject, result)
    if exploratory := [result for result in arena.results if result.declaration.exploratory]:
        yield Heading("Exploratory looks: which choices did the data resolve?")
        yield from _resolvability(subject, arena, exploratory)


def final_test(subject: Subject, result: Result) -> Iterator[Block]:
    declared = result.declaration
    protocol = (
        f"Frozen in ledger entry {result.declared.seq}, before the read, and reported in full in entry "
        f"{result.closing.seq}. No number here selects, tunes or gates anything."
    )
    model = "; ".join(f"`{result.names[run]}`, SHA-256 {sha}" for run, sha in declared.checkpoints.items())
    facts = {"Protocol": protocol, "Model": model, "Expectation": f"“{declared.expectation}”"}
    yield Facts({name: text for name, text in facts.items() if text})
    yield _differences(subject, result, result.judgement.rows, "Differences from the baselines", "")
    yield from _agreement([result])


def _consultation(subject: Subject, result: Result) -> Iterator[Block]:
    judgement, record = result.judgement, subject.record.consultations.get(result.name)
    question = [f"“{record.question}”"] if record and record.question else []
    rules = [
        phrases.rule(subject, pair.thresholds) for pair in result.declaration.comparisons if pair.thresholds
    ]
    entries = f"Declared in ledger entry {result.declared.seq} and concluded in entry {result.closing.seq}."
    if len(judgement.rulings) == len(subject.evidence.results) == 1 and result.current:
        yield Paragraph(" ".join([entries, *_skipped(result)]))  # page one has said the rest
    else:
        yield Paragraph(" ".join([*question, entries, *dict.fromkeys(rules), *_skipped(result)]))
        yield Bullets([f"{phrases.says(r)} {phrases.reason(r, judgement)}" for r in judgement.rulings])
    yield from forests(subject, result)
    main = [row for row in judgement.rows if row.effect == "candidate"]
    yield _differences(subject, result, main, f"Differences in `{result.name}`", "")
    if twins := [row for row in judgement.rows if row.effect != "candidate"]:
        meaning = (
            "A twin is the candidate with an input zeroed. Candidate less twin is what that input adds; "
            "twin less reference is what the lineage adds. "
        )
        yield _differences(subject, result, twins, f"Input and lineage effects in `{result.name}`", meaning)
    yield from _agreement([result])


def _skipped(result: Result) -> Iterator[str]:
    reached = {row.comparison for row in result.judgement.rows}
    if names := [pair.name for pair in result.declaration.comparisons if pair.name not in reached]:
        yield f"Not run, since the condition was not met: {words.named(names)}."


def _resolvability(subject: Subject, arena: Arena, results: list[Result]) -> Iterator[Block]:
    yield Paragraph(
        f"These looks lie outside the budget, and can neither adopt nor branch. {phrases.resolved(results)}"
    )
    headings = "Look", "Choice", "Primary metric", "Difference", "Interval", "Resolved", "The rule would say"
    choices = [
        _choice(subject, result, n) for result in results for n in range(len(result.judgement.rulings))
    ]
    caption = "A choice is resolved when the interval of its primary metric excludes zero."
    chosen = [
        run for result in results for r in result.judgement.rulings for run in (r.candidate, r.reference)
    ]
    basis = subject.scored_basis(arena.scorings, chosen)
    yield Table("Resolvability", caption, basis, headings, choices, grouped=True)
    for result in results:
        yield from forests(subject, result)
        yield _differences(subject, result, result.judgement.rows, f"Differences in `{result.name}`", "")
    yield from _agreement(results)


def _choice(subject: Subject, result: Result, position: int) -> cells.Entries:
    ruling = result.judgement.rulings[position]
    row, record = result.judgement.primary(ruling), subject.record.consultations.get(result.name)
    return [
        f"{result.name}: {record.question}"
        if record and record.question
        else result.name + ", superseded" * (not result.current),
        f"{row.candidate} − {row.reference}",
        subject.label(row.metric),
        cells.delta(row.delta),
        cells.interval(row.low, row.high),
        f"yes, {row.verdict}" if row.verdict in phrases.RESOLVED else "no",
        words.outcome(ruling.outcome_by_rule),
    ]


def _differences(subject: Subject, result: Result, rows: Sequence[Row], title: str, meaning: str) -> Table:
    bootstrap, ruled = result.declaration.bootstrap, bool(result.judgement.rulings)
    lines: list[cells.Entries] = [
        [
            f"{_EFFECTS[row.effect]}{row.candidate} − {row.reference}",
            subject.label(row.metric) + f", {row.role}" * ruled,
            row.candidate_value,
            row.reference_value,
            cells.delta(row.delta),
            cells.interval(row.calibrated_low, row.calibrated_high),
            cells.interval(row.percentile_low, row.percentile_high),
            (row.verdict or "undefined") + "†" * bool(phrases.disagreement([row])),
        ]
        for row in rows
    ]
    caption = (
        f"{meaning}Intervals are {phrases.level(bootstrap)}, and the {bootstrap.interval} one decides."
        + (" † The other disagrees." if phrases.disagreement(rows) else " The two agree throughout.")
        + " Values are means over seeds." * any("#" in run for run in result.scorings)
    )
    basis = subject.scored_basis(
        result.scorings, [run for row in rows for run in (row.candidate, row.reference)]
    )
    headings = "Comparison", "Metric", "Run", "Against", *_INTERVALS
    return Table(title, caption, basis, headings, lines, grouped=True)


def _agreement(results: Sequence[Result]) -> Iterator[Block]:
    rows = [row for result in results for row in phrases.disagreement(result.judgement.rows)]
    if not rows:
        return
    yield Paragraph(
        f"The two intervals disagree on {words.counted(len(rows), 'difference')}, marked †"
        f"{_on_primaries(rows)}. With few, overlapping windows the percentile interval is too narrow."
    )


def _on_primaries(rows: Sequence[Row]) -> str:
    found = [
        f"`{row.candidate}` − `{row.reference}` is {row.percentile_verdict} by the percentile interval and "
        f"{row.calibrated_verdict} by the calibrated one"
        for row in rows
        if row.role == "primary"
    ]
    return f". On the primary metric, {'; '.join(found)}" if found else ""
