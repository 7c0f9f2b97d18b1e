"""What page one's answers measure: the metric, the period, the interval and the rule."""

from collections.abc import Iterator

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.sections import phrases
from studyspec.audit.results.result import Result


def facts(context: ReportContext) -> dict[str, str]:
    results = context.evidence.results
    rows = [(result, row) for result in results for row in phrases.leading_rows(result)]
    found = {
        "Metric": [_metric(context, *one) for one in rows],
        "Period": list(map(_period, results)),
        "Intervals": list(_intervals(rows)),
        "Rule": [_rules(context)],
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


def _period(result: Result) -> str:
    declared = result.declaration
    starts = words.counted(len(result.issued), "monthly start")
    return f"{words.span(declared.months)}, {starts}. {result.tier}: {words.TIERS[result.tier]}."


def _intervals(rows: list[tuple[Result, Row]]) -> Iterator[str]:
    kinds = " or ".join(sorted({phrases.interval_kind(*one) for one in rows}))
    widened = (
        ", widened because several candidates compete" if any(phrases.is_widened(*r) for r in rows) else ""
    )
    yield f"{kinds}{widened}. A difference is clear when its interval excludes zero."
    if count := len(phrases.disagreement([row for _, row in rows])):
        yield f"The calibrated and percentile intervals (see Methods) disagree on {count} of {len(rows)}."


def _rules(context: ReportContext) -> str:
    rules = phrases.rules(context)
    if len(rules) > phrases.MOST_RULES:
        return "The comparisons have different rules, which stand with their results below."
    everywhere = len({tuple(names) for names in rules.values()}) == 1
    stated = [rule if everywhere else f"{rule} ({words.named(names)})" for rule, names in rules.items()]
    return f"To be adopted, a candidate must {'; or '.join(stated)}." if rules else ""
