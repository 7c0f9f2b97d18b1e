"""Tables of scores, always beside the baselines."""

from collections.abc import Iterator, Mapping, Sequence

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Table
from studyspec.audit.reports.subject import (
    Arena,
    Subject,
    baselines_last,
    is_baseline,
    leading,
)
from studyspec.audit.results.evidence import Result, Scoring
from studyspec.audit.statistics.metrics import scores
from studyspec.language.metrics import directions
from studyspec.language.schema.domain import Domain

_RUNS_ON_PAGE_ONE, _METRICS_ON_PAGE_ONE, _RUNS_PER_TABLE = 4, 6, 8
_UNDEFINED = "A dash marks a value that is undefined."


def headline(subject: Subject) -> Iterator[Table]:
    """Page one's table: the leading consultation and the final test, each under its own tier."""
    evidence = subject.evidence
    results = [leading(evidence.consultations)] if evidence.consultations else []
    if not (results := results + evidence.tests[-1:]):
        return
    judged = [row.metric for result in results for row in result.judgement.rows if row.role != "diagnostic"]
    usual = ["rmse", "acc", *_of_first_index(results[0].declaration.domain, "corr"), "amplitude"]
    metrics = list(dict.fromkeys([*judged, *usual]))[:_METRICS_ON_PAGE_ONE]
    rows: list[cells.Entries] = [
        [_where(subject, result), run, *(_score(subject, result.scorings[run], metric) for metric in metrics)]
        for result in results
        for run in _contenders(result)
    ]
    caption = (
        "`persistence` repeats the last month, `zero` forecasts no anomaly, and `lim` is a linear inverse "
        "model. ACC is the anomaly correlation. Amplitude is the ratio of forecast to observed spread. "
        + "Each run is its first seed. " * any("#" in run for result in results for run in result.scorings)
        + _UNDEFINED
    )
    headings = "Evidence", "Run", *map(subject.label, metrics)
    yield Table("Scores beside the baselines", caption, "", headings, rows, grouped=True)


def every_metric(subject: Subject, arena: Arena) -> Iterator[Table]:
    leads = [
        f"{box.leads[0]} to {box.leads[1]} for {words.region(name)}"
        for name, box in arena.domain.boxes().items()
    ]
    caption = (
        "Field ACC is a mean over leads and window ACC a mean over windows. The cancellation cosine and the "
        "opposing energy measure how far a forecast merely undoes persistence. "
        + f"Index correlations cover leads {', '.join(leads)}. " * bool(leads)
        + "A number after # is a further seed. " * any("#" in run for run in arena.scorings)
        + _UNDEFINED
    )
    for runs in words.batches(list(arena.scorings), _RUNS_PER_TABLE):
        rows: list[cells.Entries] = [
            [subject.label(metric), *(_score(subject, arena.scorings[run], metric) for run in runs)]
            for metric in directions(arena.domain)
        ]
        title = f"Every score over {words.counted(arena.pair[0].stats.shape[1], 'window')}"
        yield Table(title, caption, subject.scored_basis(arena.scorings, runs), ("Metric", *runs), rows)


def unlooked(subject: Subject, split: str) -> Iterator[Table]:
    """Scores that took no look, store by store."""
    by_store: dict[str, dict[str, Scoring]] = {}
    scorings = {s.artifact.key: s for s in subject.evidence.scorings if s.split == split}
    for score in subject.record.scores:
        if score.split == split:
            by_store.setdefault(score.store, {})[score.run] = scorings[score.artifact]
    for store, found in by_store.items():
        flattered = " Checkpoints were selected on this data, which flatters them."
        yield _by_member(subject, f"Scores on `{store}`", baselines_last(found), flattered)


def consulted_members(subject: Subject) -> Iterator[Table]:
    """The held-out scores that a consultation asked for, where no run's selection had made them."""
    shown = {score.artifact for score in subject.record.scores}
    for arena in subject.arenas("holdout"):
        if not shown.issuperset(scoring.artifact.key for scoring in arena.scorings.values()):
            yield _by_member(subject, "Scores of the compared runs", baselines_last(arena.scorings))


def _by_member(subject: Subject, title: str, scorings: Mapping[str, Scoring], caution: str = "") -> Table:
    first = next(iter(scorings.values()))
    members, windows, _ = first.stats.shape
    correlation = _of_first_index(first.domain, "corr_flat" if first.split == "holdout" else "corr")
    amplitudes = ["amplitude", "equator_amplitude", *_of_first_index(first.domain, "amplitude")]
    metrics = ["rmse", "coefficient_rmse", "acc", *correlation, *amplitudes]
    rows: list[cells.Entries] = [
        ["All members", run, *map(subject.scores(scoring).get, metrics)] for run, scoring in scorings.items()
    ]
    for run, scoring in scorings.items():
        for member in scoring.stats.members if members > 1 else ():
            rows.append(
                [member, run, *map(scores(scoring.stats.member(member), scoring.domain).get, metrics)]
            )
    each = f" of each of {members} members, pooled with equal weight" if members > 1 else ""
    caption = (
        f"{words.counted(windows, 'window')}{each}, {words.span(first.artifact.summary['months'])}.{caution}"
    )
    headings = "Member", "Run", *map(subject.label, metrics)
    skipped = members == 1
    lines = [row[skipped:] for row in rows]
    return Table(
        title,
        caption,
        subject.scored_basis(scorings),
        headings[skipped:],
        lines,
        grouped=not skipped,
    )


def _of_first_index(domain: Domain, metric: str) -> list[str]:
    return [f"{index}_{metric}" for index in domain.boxes()][:1]


def _where(subject: Subject, result: Result) -> str:
    declared, shown = result.declaration, _contenders(result)
    windows = words.counted(result.scorings[shown[0]].stats.shape[1], "window")
    basis = subject.scored_basis(result.scorings, shown)
    return f"{words.capital(declared.split)}, {words.span(declared.months)}, {windows} · {basis}"


def _contenders(result: Result) -> Sequence[str]:
    judgement = result.judgement
    best = [judgement.best.candidate, judgement.best.reference] if judgement.rulings else []
    compared = dict.fromkeys([*best, *(row.candidate for row in judgement.rows)])
    trained = [run for run in compared if not is_baseline(run)][:_RUNS_ON_PAGE_ONE]
    return [*trained, *filter(is_baseline, baselines_last(result.scorings))]


def _score(subject: Subject, scoring: Scoring, metric: str) -> cells.Cell:
    value, (members, windows, leads) = subject.scores(scoring).get(metric), scoring.stats.shape
    total = {"windows_beating_persistence": members * windows, "leads_beating_zero": leads}.get(metric)
    return cells.out_of(round(value * total), total) if total and value is not None else cells.cell(value)
