"""Tables of scores, always beside the baselines."""

from collections.abc import Iterator, Sequence

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext, ResultGroup, Scores, baselines_last
from studyspec.audit.reports.document import Table
from studyspec.audit.reports.sections import phrases
from studyspec.audit.results.breakdown import featured_indices
from studyspec.audit.results.result import RunScores
from studyspec.audit.statistics.scores import Scorer, scores
from studyspec.language.metrics import METRICS, index_label
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Measure
from studyspec.months import Months
from studyspec.plan.steps import RunRef

_METRICS_PER_TABLE = 6
_MEANINGS = {
    "acc": "ACC is the anomaly correlation.",
    "amplitude": "Amplitude is the ratio of forecast to observed standard deviation.",
    "corr_flat": "A flat correlation pools all leads.",
    "cancellation_cosine": "The cancellation cosine and the opposing energy measure how far a forecast "
    "merely undoes persistence.",
}


def main_scores(context: ReportContext, group: ResultGroup) -> Iterator[Table]:
    """A row for each run, in the judged metrics and the usual ones."""
    judged = [row for result in group.results for row in result.judgement.rows if row.role != "diagnostic"]
    usual = (Measure(metric=name) for name in group.metrics)
    measures = list({m.key: m for m in [*judged, *usual]}.values())[:_METRICS_PER_TABLE]
    runs = [run for run in group.scores if not run.replicate]
    caption = words.sentences(
        _meanings(group, [m.metric for m in measures]),
        phrases.own_starts(group.scores),
        "Values are means over seeds." if len(runs) < len(group.scores) else "",
        _added(group),
    )
    rows: list[cells.Entries] = [
        [str(run), *(_mean_over_seeds(group, run, m) for m in measures)] for run in runs
    ]
    title = f"Scores over {words.counted(len(group.latest.issued), 'start')}"
    yield Table(
        title, caption, context.scored_basis(group.scores), ("Run", *map(context.measure, measures)), rows
    )


def every_metric(context: ReportContext, group: ResultGroup) -> Iterator[Table]:
    """Of the field and of each index, for each seed of the runs that forecast it."""
    defined = {
        run: {name for name, value in context.scores(one).items() if value is not None}
        for run, one in group.scores.items()
    }
    known, split = set().union(*defined.values()), group.latest.declaration.split
    for index in (None, *featured_indices(group.latest)):
        names = [
            name for name, metric in group.latest.metrics.items() if metric.index == index and name in known
        ]
        title = f"Every {split} score of {index_label(index) if index else 'the field'}"
        for position, batch in enumerate(words.batches(names, _METRICS_PER_TABLE)):
            runs = {run: one for run, one in group.scores.items() if defined[run].intersection(batch)}
            yield _of_seeds(context, group, title + (", continued" if position else ""), runs, batch)


def _of_seeds(
    context: ReportContext, group: ResultGroup, title: str, runs: Scores, names: Sequence[str]
) -> Table:
    rows: list[cells.Entries] = [
        [str(run), *(_score(context, one, name) for name in names)] for run, one in runs.items()
    ]
    seeds = "A number after # is a further seed." if any(run.replicate for run in runs) else ""
    caption = words.sentences(_meanings(group, names), seeds)
    return Table(title, caption, context.scored_basis(runs), ("Run", *map(context.label, names)), rows)


def _meanings(group: ResultGroup, names: Sequence[str]) -> str:
    metrics = {name: group.latest.metrics[name] for name in names}
    meanings = [_MEANINGS.get(name.removeprefix(f"{metric.index}_"), "") for name, metric in metrics.items()]
    leads = {
        group.latest.leads(Measure(metric=name)) for name, metric in metrics.items() if metric.index_leads
    }
    covered = " or ".join(f"{first}–{last}" for first, last in sorted(leads))
    scope = f"Index correlations cover leads {covered} unless stated." if leads else ""
    return words.sentences(*dict.fromkeys(meanings), scope)


def _added(group: ResultGroup) -> str:
    added = {index_label(index) for one in group.scores.values() for index in one.added_indices}
    added |= {f"`{run}`" for run, one in group.scores.items() if one.added_afterwards}
    return f"Added afterwards: {', '.join(sorted(added))}." if added else ""


def unlooked(context: ReportContext, split: str) -> Iterator[Table]:
    """Scores that took no look, store by store."""
    free = {score.pins[0].key for score in context.record.scores}
    by_store: dict[str | None, dict[RunRef, RunScores]] = {}
    for one in context.evidence.scores:
        if one.split == split and one.artifact.key in free:
            by_store.setdefault(one.store, {})[RunRef(one.run.name, one.run.replicate)] = one
    for store, found in by_store.items():
        caution = " Checkpoints that were selected on this data are flattered by it."
        caution = " Each fold was fitted on earlier months alone." if split == "development" else caution
        yield _by_member(context, f"Scores on `{store}`", baselines_last(found), caution)


def consulted_members(context: ReportContext) -> Iterator[Table]:
    """The held-out scores that a consultation asked for, where no run's own checks had made them."""
    shown = {score.pins[0].key for score in context.record.scores}
    for group in context.groups("holdout"):
        found = {run: one for run, one in group.scores.items() if one.has_records}
        if not shown.issuperset(one.artifact.key for one in found.values()):
            yield _by_member(context, "Scores of the compared runs", found)


def _by_member(context: ReportContext, title: str, found: Scores, caution: str = "") -> Table:
    first = next(iter(found.values()))
    members, windows, _ = first.stats.shape
    correlation = _of_first_index(first.domain, "corr_flat" if first.split == "holdout" else "corr")
    amplitudes = ["amplitude", "equator_amplitude", *_of_first_index(first.domain, "amplitude")]
    error = [] if "mse" in first.stats.columns else _of_first_index(first.domain, "rmse")
    metrics = ["rmse", "coefficient_rmse", "acc", *correlation, *error, *amplitudes]
    metrics = [m for m in metrics if any(context.scores(one).get(m) is not None for one in found.values())]
    rows: list[cells.Entries] = [
        ["All members", str(run), *map(context.scores(one).get, metrics)] for run, one in found.items()
    ]
    for run, one in found.items():
        for member in one.stats.members if members > 1 else ():
            rows.append([member, str(run), *map(scores(one.stats.member(member), one.domain).get, metrics)])
    each = f" of each of {members} members, pooled with equal weight" if members > 1 else ""
    months = words.span(Months(*first.stats.targets[[0, -1], [0, -1]].tolist()))
    caption, skipped = (
        f"{words.counted(windows, 'window')}{each}, with targets in {months}.{caution}",
        int(members == 1),
    )
    headings = "Member", "Run", *map(context.label, metrics)
    return Table(
        title,
        caption,
        context.scored_basis(found),
        headings[skipped:],
        [row[skipped:] for row in rows],
        grouped=not skipped,
    )


def _of_first_index(domain: Domain, metric: str) -> list[str]:
    return [f"{index}_{metric}" for index in domain.scored_indices()][:1]


def _mean_over_seeds(group: ResultGroup, run: RunRef, measure: Measure) -> float | None:
    first, last = group.latest.leads(measure)
    scorer = Scorer(group.latest.metrics[measure.metric], slice(first - 1, last))
    values = [scorer.value(one.stats.where(measure.counts)) for one in group.seeds[run]]
    return None if None in values else sum(filter(None, values)) / len(values)


def _score(context: ReportContext, one: RunScores, name: str) -> cells.Cell:
    value = context.scores(one).get(name)
    (members, windows, leads) = one.stats.shape
    metric = METRICS.get(name)
    if value is None or not (metric and metric.is_share):
        return cells.cell(value)
    total = leads if metric.averaged_over == "leads" else members * windows
    return cells.out_of(round(value * total), total)
