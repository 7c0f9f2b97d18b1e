"""The actions of `freeze` and `final-test`."""

from studyspec.audit.governance import amendments
from studyspec.audit.governance.actions import Actions, check, run, seals, without_opening
from studyspec.audit.governance.conclusions import BuiltRuns, pins_of, weights
from studyspec.audit.governance.permits import REFIT
from studyspec.audit.governance.protocol import TestProtocol
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger import events
from studyspec.errors import GovernanceError
from studyspec.months import Months
from studyspec.plan.declaration import declare
from studyspec.plan.keys import Keys
from studyspec.plan.plan import PlannedConsultation, ScoredRun, evaluations
from studyspec.plan.steps import RunRef, Step, in_order

_NOT_FROZEN = "This protocol is not frozen. Run `studyspec freeze` first."


def protocol_of(state: StudyState) -> tuple[TestProtocol, Keys] | None:
    """With the keys of the checkpoints that were judged. None until its runs are trained."""
    planned, final = _planned(state), state.plan.study.spec.final_test
    assert final
    keys, checkpoints = _judged_keys(state, planned), {}
    for one in _frozen_runs(planned):
        if not all(state.workspace.has(keys.key(model)) for model in one.models):
            return None
        for replicate, model in enumerate(state.artifacts(one.models, keys)):
            checkpoints[str(RunRef(one.name, replicate))] = weights([model])[0]
    expectation = " ".join(final.expectation.split())
    declared = declare(state.plan, planned, keys, expectation=expectation, checkpoints=checkpoints)
    return TestProtocol(state.history, declared, state.digest(declared)), keys


def final_test(state: StudyState) -> Actions:
    planned = _planned(state)
    runs, keys = list(planned.runs.values()), _judged_keys(state, planned)
    if state.goal.aim == "test" and not state.history.find(events.Frozen):
        raise GovernanceError(_NOT_FROZEN)
    yield from seals(state)
    if planned.folds or any(
        reading.part == "validation" for step in evaluations(runs) for reading in step.readings
    ):
        yield from _refit(
            state, runs, keys, None if planned.simulated else state.plan.study.splits.validation
        )
    yield from run(state, [model for one in runs if one.run.role == "built_in" for model in one.models], keys)
    if (found := protocol_of(state)) is None:
        name = next(one.name for one in runs if state.missing(one.models, keys))
        raise GovernanceError(
            f"`{name}` has not been trained here as it is now declared. Execute the study first."
        )
    protocol, keys = found
    amendments.refuse(list(amendments.protocol_changes(protocol)), state)
    ready = without_opening(state, evaluations(runs), keys)
    ready = [*(step for one in runs for step in one.models), *(step for step in ready if not step.opens)]
    if state.goal.aim == "freeze":
        yield from run(state, ready, keys)
        yield from check(state, "validation", evaluations(runs), keys)
        if not protocol.is_frozen:
            pins = pins_of(state, ready, keys)
            yield events.Frozen(
                study=state.name, digest=protocol.digest, declaration=protocol.declaration, pins=pins
            )
    elif not state.ledger.first(events.Tested, protocol.digest):
        yield from _read_test(state, protocol, runs, ready)


def _planned(state: StudyState) -> PlannedConsultation:
    """A protocol of format 1 froze the first seed alone."""
    assert state.plan.test
    is_old = any(entry.format == 1 for entry in state.history.find(events.Frozen)[-1:])
    return state.plan.test.with_first_seed() if is_old else state.plan.test


def _frozen_runs(planned: PlannedConsultation) -> list[ScoredRun]:
    model = planned.comparisons[0].candidates[0]
    return [one for one in planned.runs.values() if one.name == model or one.run.role != "built_in"]


def _judged_keys(state: StudyState, planned: PlannedConsultation) -> Keys:
    behind = (state.pins_behind(one.models) for one in reversed(_frozen_runs(planned)))
    return state.pinned_keys({identity: pin for pins in behind for identity, pin in pins.items()})


def _refit(state: StudyState, runs: list[ScoredRun], keys: Keys, months: Months | None) -> Actions:
    """A hindcast is fitted once more on all before the test. That, or a base period, reads these months."""
    models = [model for one in runs for model in one.models]
    yield from check(state, "sources", in_order(*evaluations(runs)), keys)
    readers = {keys.identity(step) for step in in_order(*models) if not step.settings.is_data}
    readers |= {one.name for one in runs if one.run.role == "built_in"}
    earlier = (
        read for read in state.ledger.find(events.Read) if (read.purpose, read.months) == (REFIT, months)
    )
    if not any(readers <= set(read.models) for read in earlier):
        yield events.Read(study=state.name, months=months, purpose=REFIT, models=tuple(sorted(readers)))
    yield from run(state, models, keys)


def _read_test(
    state: StudyState, protocol: TestProtocol, runs: list[ScoredRun], ready: list[Step]
) -> Actions:
    """The read is recorded before it is made. After a crash, this same protocol may complete it."""
    digest = protocol.digest
    months = protocol.declaration.observed_months
    frozen = state.ledger.first(events.Frozen, protocol.digest)
    if frozen is None:
        raise GovernanceError(_NOT_FROZEN)
    keys = state.pinned_keys(frozen.pins)
    yield from check(state, "sources", evaluations(runs), keys)
    yield from run(state, ready, keys)
    if not state.ledger.first(events.TestRead, digest):
        yield events.TestRead(
            study=state.name, months=months, digest=digest, second=bool(protocol.earlier_reads())
        )
    keys, steps = state.pinned_keys(frozen.pins, state.test_keys), in_order(*evaluations(runs))
    parts = tuple(keys.identity(step) for step in steps if step.reading and step.reading.part == "test")
    if (fixed := state.ledger.first(events.TestValues, digest)) is None:
        yield from check(state, "test", steps, keys)
        yield events.TestValues(study=state.name, months=months, digest=digest, parts=parts)
    elif not set(fixed.parts) <= set(parts):
        raise GovernanceError(
            f"The test months' values changed after their read began (ledger entry {fixed.number}). "
            "Restore the data to complete it."
        )
    yield from run(state, steps, keys)
    yield BuiltRuns(state, protocol.declaration, keys, runs).test()
