"""What page one's answers measure: the metric, the period, the interval and the rule."""

from collections.abc import Iterator

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.sections import phrases
from studyspec.audit.results.result import Result

_SPLITS = {"validation": "Validation", "holdout": "Held-out simulations", "test": "Sealed test"}


def facts(context: ReportContext) -> dict[str, str]:
    results = context.evidence.results
    rows = [(result, row) for result in results for row in phrases.leading_rows(result)]
    found = {
        "Metric": [_metric(context, *one) for one in rows],
        "Period": list(_periods(results)),
        "Evidence": [f"{tier}: {words.TIERS[tier]}." for tier in sorted({result.tier for result in results})],
        "Intervals": list(_intervals(rows)),
        "Rule": [_rules(context)],
        "Twin": [
            "The same model, fitted with an input set to zero." for r in results if phrases.twin_rows(r)
        ],
    }
    return {name: " ".join(dict.fromkeys(texts)) for name, texts in found.items() if any(texts)}


def _metric(context: ReportContext, result: Result, row: Row) -> str:
    metric, (first, last) = result.metrics[row.metric], result.leads(row)
    index = result.domain.scored_indices().get(metric.index or "")
    mean = f" of {words.running_mean(index)}s" if index and index.mean > 1 else ""
    how = "averaged over" if metric.averaged_over == "leads" else "over"
    leads = f"at lead {first}" if first == last else f"{how} leads of {first}–{last} months"
    season = row.model_copy(update={"leads": None}).scope
    better = f"; {context.better(row.metric)}" if metric.direction else ""
    return f"{context.label(row.metric)}{mean}, {leads}{season and f', for forecasts{season}'}{better}."


def _periods(results: list[Result]) -> Iterator[str]:
    periods: dict[str, list[str]] = {}
    for result in results:
        declared, starts = result.declaration, words.counted(len(result.issued), "monthly start")
        text = f"{_SPLITS[declared.split]}, {words.span(declared.months)}: {starts}"
        periods.setdefault(text, []).append(result.name)
    for text, names in periods.items():
        yield f"{text} ({words.named(names)})." if len(periods) > 1 else f"{text}."
    if any(result.shared(row) for result in results for row in result.judgement.rows):
        yield "Runs with gaps are compared on fewer, as their answers say."


def _intervals(rows: list[tuple[Result, Row]]) -> Iterator[str]:
    kinds = " or ".join(sorted({phrases.interval_kind(*one) for one in rows}))
    widened = (
        ", widened because several candidates compete" if any(phrases.is_widened(*r) for r in rows) else ""
    )
    yield f"{kinds}{widened}. A difference is clear when its interval excludes zero."
    if "calibrated" in kinds:
        yield "Calibrated intervals allow for the overlap between forecasts."
    if differing := phrases.disagreement([row for _, row in rows]):
        which = f"`{differing[0].candidate}` against `{differing[0].reference}`"
        which = f"{len(differing)} of {len(rows)}" if differing[1:] else which
        yield f"The calibrated and percentile intervals (see Methods) disagree on {which}."


def _rules(context: ReportContext) -> str:
    rules = phrases.rules(context)
    if len(rules) > phrases.MOST_RULES:
        return "The comparisons have different rules, which stand with their results below."
    everywhere = len({tuple(names) for names in rules.values()}) == 1
    stated = [rule if everywhere else f"{rule} ({words.named(names)})" for rule, names in rules.items()]
    either = ", depending on its comparison," if stated[1:] else ""
    return f"To be adopted, a candidate must{either} {'; or '.join(stated)}." if rules else ""
