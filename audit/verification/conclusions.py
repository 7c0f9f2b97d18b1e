"""Judging each consultation and final test again, from its declaration and the per-window records."""

from collections.abc import Iterator, Sequence

from studyspec.audit.governance.conclusions import models_of, reproductions, weights
from studyspec.audit.governance.judgement import Judge
from studyspec.audit.governance.post_hoc import post_hoc
from studyspec.audit.ledger import events
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.ledger.results import Judgement, Row, Ruling
from studyspec.audit.statistics.methods import METHODS
from studyspec.audit.statistics.records import RECORDS, WindowStats
from studyspec.audit.storage.artifacts import Artifact, Pin
from studyspec.audit.verification.index import ArtifactIndex
from studyspec.audit.verification.report import VerificationReport, disagreements, place_of
from studyspec.errors import StudyError
from studyspec.hashing import Json
from studyspec.months import Months
from studyspec.plan.keys import SEALED, identity_of
from studyspec.plan.settings import EvaluateSettings, PartSettings
from studyspec.plan.steps import RunRef
from studyspec.plan.summaries import DiagnosticSummary, EvaluateSummary

Faults = Iterator[str]


def check_conclusions(index: ArtifactIndex, ledger: Ledger, report: VerificationReport) -> None:
    for entry in ledger.find(events.Evaluated):
        report.collect(place_of(entry), _run_faults(entry, index))
        if isinstance(entry, events.Described | events.Rebuilt):
            report.collect(place_of(entry), _later_run_faults(entry, ledger))
        if isinstance(entry, events.Judged):
            report.collect(place_of(entry), _judgement_faults(entry, index, ledger, report))
        elif isinstance(entry, events.Rebuilt):
            report.collect(place_of(entry), _rebuild_faults(entry, index, ledger))


def _run_faults(entry: events.Evaluated, index: ArtifactIndex) -> Faults:
    """Each run must have been scored as it was declared."""
    for name, seeds in entry.evaluations.items():
        evaluations = [index.pinned(pin) for folds in seeds for pin in folds]
        scored = [need for one in evaluations for need in one.manifest.inputs.get("model", ())]
        models = models_of(entry, name, index)
        if {(need.key, need.content) for need in scored} != {(model.key, model.content) for model in models}:
            yield f"`{name}` was scored with another model than was declared"
        if isinstance(entry, events.Judged) and entry.checkpoints.get(name, ()) != weights(models):
            yield f"`{name}` was scored with another checkpoint than the entry names"
        for replicate, model in enumerate(models):
            if entry.declaration.checkpoints.get(str(RunRef(name, replicate))) not in (
                None,
                weights([model])[0],
            ):
                yield f"`{name}` was tested with another checkpoint than was frozen"
        if entry.declaration.folds and any(_months(folds, index) != _fold_months(entry) for folds in seeds):
            yield f"`{name}` was scored on other folds than were declared"
        if not all(_is_as_declared(one, name, entry, index) for one in evaluations):
            yield f"`{name}` was scored in another role, or on other data, than was declared"


def _months(folds: Sequence[Pin], index: ArtifactIndex) -> list[Months]:
    return [index.pinned(pin).summary(EvaluateSummary).months for pin in folds]


def _fold_months(entry: events.Evaluated) -> list[Months]:
    return [fold.scored(entry.declaration.domain) for fold in entry.declaration.folds]


def _later_run_faults(entry: events.Evaluated, ledger: Ledger) -> Faults:
    """After its conclusion, a consultation scores no new run but a built-in one."""
    if ended := ledger.before(entry).first(events.Concluded, entry.digest):
        scored, declared = set(map(ended.declaration.identities, ended.evaluations)), entry.declaration
        for name in entry.evaluations:
            if declared.runs[name].role != "built_in" and declared.identities(name) not in scored:
                yield f"`{name}` was scored after the conclusion, and is not a built-in run"


def _is_as_declared(evaluation: Artifact, name: str, entry: events.Evaluated, index: ArtifactIndex) -> bool:
    settings, declared = evaluation.settings(EvaluateSettings), entry.declaration
    read = (one for one in index.sources(evaluation) if isinstance(one.manifest.settings, PartSettings))
    parts = {
        _declared_identity(one, index) for one in read if one.settings(PartSettings).part == declared.split
    }
    same_role = declared.runs[name].role != "built_in" or settings.forecaster == name
    same_data = bool(parts) and parts <= set(declared.parts) and settings.domain == declared.domain
    return settings.split == declared.split and same_role and (same_data or declared.split == "holdout")


def _declared_identity(part: Artifact, index: ArtifactIndex) -> str:
    """Test months could not be hashed when their protocol was frozen."""
    settings, fits = part.settings(PartSettings), [fit.manifest.identity for fit in index.needs(part)]
    return identity_of(
        settings, {"fit": fits} if fits else {}, SEALED if settings.part == "test" else part.manifest.data
    )


def _judgement_faults(
    entry: events.Judged, index: ArtifactIndex, ledger: Ledger, report: VerificationReport
) -> Faults:
    found = {
        name: [list(map(index.pinned, folds)) for folds in seeds] for name, seeds in entry.evaluations.items()
    }
    is_kept = all(fold.has(RECORDS) for seeds in found.values() for folds in seeds for fold in folds)
    if entry.declaration.split == "holdout" and not is_kept:
        report.note(f"{place_of(entry)} was not recomputed: git does not keep the records of simulations.")
        return
    if entry.method not in METHODS:
        raise StudyError(
            f"it uses version {entry.method} of the statistics, which this release lacks. Upgrade studyspec"
        )
    stats = {name: list(map(WindowStats.of_folds, seeds)) for name, seeds in found.items()}
    judge = Judge(entry.declaration, METHODS[entry.method], stats, _post_hoc(entry, stats, index, ledger))
    if isinstance(entry, events.Described):
        derived = judge.describe(entry.added.metrics)
    else:
        walked = judge.walk(
            lambda identity: index.pinned(entry.pins[identity]).summary(DiagnosticSummary).value
        )
        if not isinstance(walked, Judgement):
            raise StudyError(f"`{walked.name}` was reached, but was not scored as declared")
        derived = walked
    yield from _differences(_claims(entry.judgement), _claims(derived))
    if isinstance(entry, events.Concluded) and entry.outcome != derived.deciding.outcome:
        yield f"its outcome is {entry.outcome}, but the evidence gives {derived.deciding.outcome}"
    report.checked.update(intervals=len(derived.rows), outcomes=len(derived.rulings))


def _post_hoc(
    entry: events.Judged, stats: dict[str, list[WindowStats]], index: ArtifactIndex, ledger: Ledger
) -> set[str]:
    if not isinstance(entry, events.Concluded):
        return set()
    known = ledger.before(entry)
    past = known.before(known.registrations[entry.digest][0])
    trusted = set() if past.complete else {r.candidate for r in entry.judgement.rulings if r.post_hoc}
    if entry.post_hoc_then is not None:
        return trusted.union(entry.post_hoc_then)
    return trusted | post_hoc(entry.declaration, past, entry.checkpoints, stats, index)


def _rebuild_faults(entry: events.Rebuilt, index: ArtifactIndex, ledger: Ledger) -> Faults:
    ended = ledger.before(entry).first(events.Concluded, entry.digest)
    stated = {one.run: one for one in entry.runs}
    if len(stated) < len(entry.runs) or stated.keys() - entry.evaluations.keys():
        yield "it reports on a run twice, or on one that it did not rebuild"
    for derived in reproductions(entry, ended, index) if ended else ():
        if derived.run not in stated:
            yield f"it does not say how `{derived.run}` came out"
        else:
            claims = (
                {"identical": one.identical, **one.differences} for one in (stated[derived.run], derived)
            )
            yield from (f"`{derived.run}`: {fault}" for fault in disagreements(*claims))


def _claims(judgement: Judgement) -> dict[str, list[Json]]:
    """Each row and ruling under a title. Comparisons go by their order, which renaming keeps."""
    order = {name: at for at, name in enumerate(dict.fromkeys(row.comparison for row in judgement.rows), 1)}
    claims: dict[str, list[Json]] = {}
    items: list[Row | Ruling] = [*judgement.rows, *judgement.rulings]
    for item in items:
        fields = item.model_dump(exclude={"candidate", "reference", "comparison"})
        what = f"{item.key} ({item.effect} effect)" if isinstance(item, Row) else "the ruling"
        title = f"{what} of {item.candidate} against {item.reference} in comparison {order[item.comparison]}"
        claims.setdefault(title, []).append(fields)
    return claims


def _differences(stated: dict[str, list[Json]], derived: dict[str, list[Json]]) -> Faults:
    for title in stated | derived:
        ours, theirs = stated.get(title, []), derived.get(title, [])
        if len(ours) != len(theirs):
            yield f"{title} is stated {len(ours)} times, and the declaration gives it {len(theirs)}"
        for pair in zip(ours, theirs, strict=False):
            yield from (f"{title}: {fault}" for fault in disagreements(*pair))
