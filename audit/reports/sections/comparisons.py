"""Consultations and final tests: their rulings, their differences and both intervals."""

from collections.abc import Iterator, Sequence

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext, ResultGroup
from studyspec.audit.reports.document import Block, Bullets, Facts, Heading, Paragraph, Table
from studyspec.audit.reports.sections import phrases
from studyspec.audit.reports.sections.forests import forests
from studyspec.audit.results.result import Result
from studyspec.audit.results.verdict import marks

_EFFECTS = {"candidate": "", "input": "Input effect: ", "lineage": "Lineage effect: "}
_INTERVALS = "Difference", "Calibrated interval", "Percentile interval", "Verdict"


def consultations(context: ReportContext, group: ResultGroup) -> Iterator[Block]:
    for result in group.results:
        if not result.declaration.exploratory:
            yield Heading(", ".join([f"Consultation `{result.name}`", *marks(result)]))
            yield from _consultation(context, result)
    if exploratory := [result for result in group.results if result.declaration.exploratory]:
        yield Heading("Exploratory looks: which choices did the data resolve?")
        yield from _resolvability(context, group, exploratory)


def final_test(context: ReportContext, result: Result) -> Iterator[Block]:
    declared = result.declaration
    protocol = (
        f"Frozen in ledger entry {result.registered.number}, before the read, and reported in full in entry "
        f"{result.closing.number}. No number here selects, tunes or gates anything."
    )
    model = "; ".join(f"`{run}`, SHA-256 {sha}" for run, sha in declared.checkpoints.items())
    refit = "".join(f"Every run was fitted afresh on {words.span(f.fitted)}." for f in declared.folds)
    facts = {
        "Protocol": protocol,
        "Final fit": refit,
        "Model": model,
        "Expectation": f"“{declared.expectation}”",
    }
    yield Facts({name: text for name, text in facts.items() if text})
    yield _differences(context, result, result.judgement.rows, "Differences from the references", "")
    yield from _agreement([result])


def _consultation(context: ReportContext, result: Result) -> Iterator[Block]:
    judgement, asked = result.judgement, phrases.question(context, result)
    question = [f"“{asked}”"] if asked else []
    rules = [
        phrases.rule(context, pair.thresholds) for pair in result.declaration.comparisons if pair.thresholds
    ]
    first, last = result.registered.number, result.closing.number
    entries = f"Registered in ledger entry {first} and concluded in entry {last}."
    if len(judgement.rulings) == len(context.evidence.results) == 1 and result.current:
        yield Paragraph(" ".join([entries, *_skipped(result)]))  # page one has said the rest
    else:
        yield Paragraph(" ".join([*question, entries, *dict.fromkeys(rules), *_skipped(result)]))
        yield Bullets(
            [f"{phrases.says(r, result)} {phrases.reason(context, r, result)}" for r in judgement.rulings]
        )
    yield from forests(context, result)
    main = [row for row in judgement.rows if row.effect == "candidate"]
    yield _differences(context, result, main, f"Differences in `{result.name}`", "")
    if twins := [row for row in judgement.rows if row.effect != "candidate"]:
        meaning = (
            "A twin is the candidate with an input zeroed. Candidate less twin is what that input adds; "
            "twin less reference is what the lineage adds. "
        )
        yield _differences(context, result, twins, f"Input and lineage effects in `{result.name}`", meaning)
    yield from _agreement([result])


def _skipped(result: Result) -> Iterator[str]:
    reached = {row.comparison for row in result.judgement.rows}
    if names := [pair.name for pair in result.declaration.comparisons if pair.name not in reached]:
        yield f"Not run, since the condition was not met: {words.named(names)}."


def _resolvability(context: ReportContext, group: ResultGroup, results: list[Result]) -> Iterator[Block]:
    yield Paragraph(
        f"These looks lie outside the budget, and can neither adopt nor branch. {phrases.resolved(results)}"
    )
    headings = "Look", "Choice", "Primary metric", "Difference", "Interval", "Resolved", "The rule would say"
    choices = [
        _choice(context, result, n) for result in results for n in range(len(result.judgement.rulings))
    ]
    caption = "A choice is resolved when the interval of its primary metric excludes zero."
    chosen = [
        result.ref(run)
        for result in results
        for r in result.judgement.rulings
        for run in (r.candidate, r.reference)
    ]
    basis = context.scored_basis(group.scores, chosen)
    yield Table("Resolvability", caption, basis, headings, choices, grouped=True)
    for result in results:
        yield from forests(context, result)
        yield _differences(context, result, result.judgement.rows, f"Differences in `{result.name}`", "")
    yield from _agreement(results)


def _choice(context: ReportContext, result: Result, position: int) -> cells.Entries:
    ruling = result.judgement.rulings[position]
    row, asked = result.judgement.primary(ruling), phrases.question(context, result)
    return [
        f"{result.name}: {asked}" if asked else result.name + ("" if result.current else ", superseded"),
        f"{row.candidate} − {row.reference}",
        context.measure(row),
        cells.delta(row.delta),
        cells.interval(row.low, row.high),
        f"yes, {row.verdict}" if row.verdict in phrases.RESOLVED else "no",
        words.outcome(ruling.outcome_by_rule),
    ]


def _differences(
    context: ReportContext, result: Result, rows: Sequence[Row], title: str, meaning: str
) -> Table:
    bootstrap, ruled = result.declaration.bootstrap, bool(result.judgement.rulings)
    lines: list[cells.Entries] = [
        [
            f"{_EFFECTS[row.effect]}{row.candidate} − {row.reference}",
            context.measure(row)
            + (f", {'added afterwards' if row.added_afterwards else row.role}" if ruled else ""),
            row.candidate_value,
            row.reference_value,
            cells.delta(row.delta),
            cells.interval(row.calibrated_low, row.calibrated_high),
            cells.interval(row.percentile_low, row.percentile_high),
            (row.verdict or "undefined") + ("†" if phrases.disagreement([row]) else ""),
        ]
        for row in rows
    ]
    caption = (
        f"{meaning}Intervals are {phrases.level(bootstrap.level)}, and the {bootstrap.interval} one decides."
        + (phrases.widened(result) if any(row.effect == "candidate" for row in rows) else "")
        + (" † The other disagrees." if phrases.disagreement(rows) else " The two agree throughout.")
        + (" Values are means over seeds." if any(run.replicate for run in result.scores) else "")
    )
    basis = context.rows_basis(result, rows)
    headings = "Comparison", "Metric", "Run", "Against", *_INTERVALS
    return Table(title, caption, basis, headings, lines, grouped=True)


def _agreement(results: Sequence[Result]) -> Iterator[Block]:
    rows = [row for result in results for row in phrases.disagreement(result.judgement.rows)]
    if not rows:
        return
    narrower = all(row.calibrated_verdict == "unresolved" for row in rows)
    why = " With few, overlapping windows the percentile interval is too narrow." if narrower else ""
    yield Paragraph(
        f"The two intervals disagree on {words.counted(len(rows), 'difference')}, marked †"
        f"{_on_primaries(rows)}.{why}"
    )


def _on_primaries(rows: Sequence[Row]) -> str:
    found = [
        f"`{row.candidate}` − `{row.reference}` is {row.percentile_verdict} by the percentile interval and "
        f"{row.calibrated_verdict} by the calibrated one"
        for row in rows
        if row.role == "primary"
    ]
    return f". On the primary metric, {'; '.join(found)}" if found else ""
