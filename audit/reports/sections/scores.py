"""Tables of scores, always beside the baselines."""

from collections.abc import Iterator, Sequence

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext, ResultGroup, Scores, baselines_last, is_baseline
from studyspec.audit.reports.document import Basis, Table
from studyspec.audit.results.breakdown import featured_indices
from studyspec.audit.results.result import RunScores
from studyspec.audit.statistics.scores import Scorer, scores
from studyspec.baselines import BASELINES
from studyspec.language.metrics import index_label, metrics_of
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Measure
from studyspec.months import Months
from studyspec.plan.steps import RunRef

_RUNS_ON_PAGE_ONE, _METRICS_ON_PAGE_ONE, _RUNS_PER_TABLE = 4, 6, 8
_UNDEFINED = "A dash marks a value that is undefined."


def headline(context: ReportContext) -> Iterator[Table]:
    """Page one's table, of the latest validation and test months. It shows all their runs or is left out."""
    groups = [*(context.groups("validation") or context.groups("holdout"))[-1:], *context.groups("test")[-1:]]
    shown = [(group, [run for run in group.scores if not run.replicate]) for group in groups]
    shown = [
        (group, runs)
        for group, runs in shown
        if group.latest.has_records and sum(not is_baseline(run) for run in runs) <= _RUNS_ON_PAGE_ONE
    ]
    if not shown:
        return
    judged = [row for group, _ in shown for row in group.latest.judgement.rows if row.role != "diagnostic"]
    index = featured_indices(shown[0][0].latest)[:1]
    usual = [f"{name}_{metric}" for name in index for metric in ("corr", "rmse", "amplitude")]
    if all(one.stats.columns.keys() >= {"mse"} for group, _ in shown for one in group.pair):
        usual = ["rmse", "acc", *usual[:1], "amplitude"]
    measures = [
        *{
            m.key: Measure(metric=m.metric, leads=m.leads, months=m.months)
            for m in [*judged, *(Measure(metric=name) for name in usual)]
        }.values()
    ][:_METRICS_ON_PAGE_ONE]
    rows: list[cells.Entries] = [
        [_where(context, group, runs), str(run), *(_mean_over_seeds(group, run, m) for m in measures)]
        for group, runs in shown
        for run in runs
    ]
    baselines = dict.fromkeys(run.name for _, runs in shown for run in runs if is_baseline(run))
    seeds = any(run.replicate for group, _ in shown for run in group.scores)
    caption = words.sentences(
        words.listed(f"`{name}` {BASELINES[name].description}" for name in baselines) + "."
        if baselines
        else "",
        "ACC is the anomaly correlation." if "acc" in usual else "",
        "Amplitude is the ratio of forecast to observed spread.",
        _own_windows([group for group, _ in shown]),
        "Values are means over seeds." if seeds else "",
        _UNDEFINED,
    )
    yield Table(
        "Scores beside the baselines",
        caption,
        Basis(),
        ("Evidence", "Run", *map(context.measure, measures)),
        rows,
        grouped=True,
    )


def every_metric(context: ReportContext, group: ResultGroup) -> Iterator[Table]:
    leads = [
        f"{box.leads[0]} to {box.leads[1]} for {index_label(name)}"
        for name, box in group.domain.scored_indices().items()
        if name in featured_indices(group.latest)
    ]
    added = {index_label(index) for one in group.scores.values() for index in one.added_indices}
    added |= {f"`{run}`" for run, one in group.scores.items() if one.added_afterwards}
    caption = words.sentences(
        ""
        if group.domain.series
        else "Field ACC is a mean over leads and window ACC a mean over windows. The cancellation cosine and "
        "the opposing energy measure how far a forecast merely undoes persistence.",
        f"Index correlations cover leads {', '.join(leads)}." if leads else "",
        _own_windows([group]),
        "A number after # is a further seed." if any(run.replicate for run in group.scores) else "",
        f"Added afterwards: {', '.join(sorted(added))}." if added else "",
        _UNDEFINED,
    )
    for runs in words.batches(list(group.scores), _RUNS_PER_TABLE):
        rows: list[cells.Entries] = [
            [context.label(metric), *(_score(context, group.scores[run], metric) for run in runs)]
            for metric, about in metrics_of(group.domain).items()
            if about.index in (None, *featured_indices(group.latest))
            if any(context.scores(one).get(metric) is not None for one in group.scores.values())
        ]
        title = f"Every score over {words.counted(group.pair[0].stats.shape[1], 'window')}"
        yield Table(
            title, caption, context.scored_basis(group.scores, runs), ("Metric", *map(str, runs)), rows
        )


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


def _own_windows(groups: Sequence[ResultGroup]) -> str:
    partial = [str(run) for group in groups for run, one in group.scores.items() if one.has_gaps]
    return (
        f"{words.named(partial)}: over the starts and leads that it has, so not like for like."
        if partial
        else ""
    )


def _of_first_index(domain: Domain, metric: str) -> list[str]:
    return [f"{index}_{metric}" for index in domain.scored_indices()][:1]


def _where(context: ReportContext, group: ResultGroup, runs: list[RunRef]) -> str:
    declared, windows = group.latest.declaration, words.counted(group.pair[0].stats.shape[1], "window")
    basis = context.scored_basis(group.scores, runs)
    return f"{words.capital(declared.split)}, {words.span(declared.months)}, {windows} · {basis}"


def _mean_over_seeds(group: ResultGroup, run: RunRef, measure: Measure) -> float | None:
    seeds = [one for ref, one in group.scores.items() if ref.run == run]
    if measure.metric not in metrics_of(seeds[0].domain):
        return None
    scorer = Scorer.of(measure.metric, seeds[0].domain, measure.leads)
    values = [scorer.value(one.stats.where(measure.counts)) for one in seeds]
    return None if None in values else sum(filter(None, values)) / len(values)


def _score(context: ReportContext, one: RunScores, name: str) -> cells.Cell:
    value = context.scores(one).get(name)
    (members, windows, leads) = one.stats.shape
    metric = metrics_of(one.domain).get(name)
    if value is None or not (metric and metric.is_share):
        return cells.cell(value)
    total = leads if metric.averaged_over == "leads" else members * windows
    return cells.out_of(round(value * total), total)
