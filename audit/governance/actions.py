"""What a command can be asked to do next, and the actions that every stage of a study shares."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from studyspec.audit.governance import seal
from studyspec.audit.governance.permits import permit_for
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger import events
from studyspec.plan.declaration import Declaration
from studyspec.plan.keys import BoundStep, Keys
from studyspec.plan.plan import ScoredRun, evaluations
from studyspec.plan.settings import ModelSettings, PartSettings
from studyspec.plan.steps import Step, in_order


@dataclass(frozen=True)
class RunSteps:
    steps: Sequence[BoundStep]


@dataclass(frozen=True)
class Check:
    """Try whatever could fail in these steps, without showing a validation or test value."""

    stage: Literal["sources", "validation", "test"]
    steps: Sequence[Step]
    keys: Keys


Action = events.Event | RunSteps | Check
Actions = Iterator[Action]


def run(state: StudyState, goals: Iterable[Step], keys: Keys) -> Actions:
    steps = state.missing(goals, keys)
    recorded = {
        month
        for read in state.ledger.find(events.Read)
        if read.purpose == "training"
        for month in read.months or ()
    }
    for reading in (step.reading for step in steps if step.reading):
        if reading.part == "train" and reading.observed and not recorded.issuperset(reading.months):
            yield events.Read(study=state.name, months=reading.months, purpose="training")
    if steps:
        yield RunSteps(
            [replace(keys.bind(step), permit=permit_for(step, keys, state.ledger)) for step in steps]
        )


def without_opening(state: StudyState, goals: Iterable[Step], keys: Keys) -> list[Step]:
    """As much of the goals as can be built without opening validation or test months."""
    blocked: set[Step] = set()
    for step in (ordered := in_order(*goals)):
        if (step.opens and not state.workspace.has(keys.key(step))) or not blocked.isdisjoint(step.needs()):
            blocked.add(step)
    return [step for step in ordered if step not in blocked]


def check(
    state: StudyState, stage: Literal["sources", "validation", "test"], steps: list[Step], keys: Keys
) -> Actions:
    if stage not in state.checked:
        yield Check(stage, steps, keys)


def seals(state: StudyState) -> Actions:
    for study, months in state.seals.items():
        if seal.is_due(state.ledger, study, months):
            yield seal.entry_for(state.ledger, study, months)


def open_months(
    state: StudyState, declared: Declaration, runs: list[ScoredRun], *, may_look: bool
) -> Actions:
    """Record, before it happens, that these runs are scored on the validation months."""
    if declared.split != "validation":
        return
    digest, (parts, models) = state.digest(declared), opened_by(state, declared, runs)
    if may_look and state.history.needs_look(digest, declared, parts, models):
        yield events.Look(
            study=state.name, months=declared.observed_months, digest=digest, counted=declared.spends_budget
        )
    opened = {
        one
        for scoring in state.ledger.stages(events.Scoring, digest)
        for one in (*scoring.parts, *scoring.models)
    }
    if not opened.issuperset([*parts, *models]):
        yield events.Scoring(
            study=state.name, months=declared.observed_months, digest=digest, parts=parts, models=models
        )


def opened_by(
    state: StudyState, declared: Declaration, runs: list[ScoredRun]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    steps = [step for step in in_order(*evaluations(runs)) if step.opens]
    parts = {state.keys.identity(step) for step in steps if isinstance(step.settings, PartSettings)}
    models = {state.keys.identity(step) for step in steps if isinstance(step.settings, ModelSettings)}
    return tuple(sorted(parts)), tuple(sorted(models.union(*(declared.identities(one.name) for one in runs))))
