"""Consultations and final tests: their rulings, their differences and both intervals."""

from collections.abc import Iterator, Sequence

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext, ResultGroup
from studyspec.audit.reports.document import MOST_PRINTED_ROWS, Block, Facts, Heading, Paragraph, Table
from studyspec.audit.reports.sections import phrases
from studyspec.audit.reports.sections.forests import forests
from studyspec.audit.results.result import Result
from studyspec.audit.results.verdict import marks

_EFFECTS = {"candidate": "", "input": "Input effect: ", "lineage": "Lineage effect: "}
_EXPLORATORY = "It lies outside the budget of looks, and can neither adopt nor branch."
_INTERVALS = "Difference", "Calibrated interval", "Percentile interval", "Verdict"


def consultations(context: ReportContext, group: ResultGroup) -> Iterator[Block]:
    for result in group.results:
        yield Heading(", ".join([f"Comparisons in `{result.name}`", *marks(result)]))
        yield from _consultation(context, result)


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


def _consultation(context: ReportContext, result: Result) -> Iterator[Block]:
    judgement, rules = result.judgement, phrases.rules(context)
    own = [rule for rule, names in rules.items() if result.name in names and len(rules) > phrases.MOST_RULES]
    first, last = result.registered.number, result.closing.number
    yield Paragraph(
        words.sentences(
            f"Registered in ledger entry {first} and concluded in entry {last}.",
            f"A candidate must {'; or '.join(own)}." if own else "",
            _EXPLORATORY if result.declaration.exploratory else "",
            *_skipped(result),
        )
    )
    yield from () if _is_crowded(context) else forests(context, result)
    main = [row for row in judgement.rows if row.effect == "candidate"]
    yield _differences(context, result, main, f"Differences in `{result.name}`", "")
    if twins := [row for row in judgement.rows if row.effect != "candidate"]:
        meaning = (
            "A twin is the candidate with an input zeroed. Candidate less twin is what that input adds; "
            "twin less reference is what the lineage adds: the model and its training. "
        )
        yield _differences(context, result, twins, f"Input and lineage effects in `{result.name}`", meaning)


def _is_crowded(context: ReportContext) -> bool:
    """Then page one's table runs over pages, and printing its differences again helps nobody."""
    return sum(len(result.judgement.rulings) for result in context.evidence.results) > MOST_PRINTED_ROWS


def _skipped(result: Result) -> Iterator[str]:
    reached = {row.comparison for row in result.judgement.rows}
    if names := [pair.name for pair in result.declaration.comparisons if pair.name not in reached]:
        yield f"Not run, since the condition was not met: {words.named(names)}."


def _differences(
    context: ReportContext, result: Result, rows: Sequence[Row], title: str, meaning: str
) -> Table:
    bootstrap, ruled = result.declaration.bootstrap, bool(result.judgement.rulings)
    lines: list[cells.Entries] = [
        [
            f"{_EFFECTS[row.effect]}{row.candidate} − {row.reference}",
            context.measure(row)
            + (f", {'added afterwards' if row.added_afterwards else row.role}" if ruled else "")
            + phrases.shared(result, row),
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
        + _agreement(rows)
        + (" Values are means over seeds." if any(run.replicate for run in result.scores) else "")
    )
    basis = context.rows_basis(result, rows)
    headings: Sequence[str] = "Comparison", "Metric", "Score", "Reference", *_INTERVALS
    if len({row.key for row in rows}) == 1:  # then the metric is the heading, and is said once
        headings = headings[1], headings[0], *headings[2:]
        lines = [[metric, pair, *rest] for pair, metric, *rest in lines]
    table = Table(title, caption, basis, headings, lines, grouped=True)
    table.printed = not (ruled and _is_crowded(context))
    return table


def _agreement(rows: Sequence[Row]) -> str:
    if not (apart := phrases.disagreement(rows)):
        return " The two agree throughout."
    narrower = all(row.calibrated_verdict == "unresolved" for row in apart)
    why = ": with overlapping forecasts, the percentile interval tends to be too narrow" if narrower else ""
    return f" † The other disagrees{why}."
