"""The actions of `freeze` and `final-test`."""

from studyspec.audit.governance import amendments
from studyspec.audit.governance.actions import Actions, check, run, seals, without_opening
from studyspec.audit.governance.conclusions import BuiltRuns, pins_of, weights
from studyspec.audit.governance.protocol import TestProtocol
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger import events
from studyspec.errors import GovernanceError
from studyspec.plan.declaration import declare
from studyspec.plan.keys import Keys
from studyspec.plan.plan import ScoredRun, evaluations
from studyspec.plan.steps import Step, in_order


def protocol_of(state: StudyState) -> tuple[TestProtocol, Keys] | None:
    """With the keys of the checkpoints that were judged. None until its model is trained."""
    planned, final = state.plan.test, state.plan.study.spec.final_test
    assert planned and final
    model = planned.runs[planned.comparisons[0].candidates[0]]
    keys = state.pinned_keys(state.pins_behind(model.models))
    if not all(state.workspace.has(keys.key(m)) for m in model.models):
        return None
    hashes = weights(state.artifacts(model.models, keys))
    checkpoints = {model.name: hashes[0]} if hashes else {}
    declared = declare(
        state.plan, planned, keys, expectation=" ".join(final.expectation.split()), checkpoints=checkpoints
    )
    return TestProtocol(state.history, declared, state.digest(declared)), keys


def final_test(state: StudyState) -> Actions:
    planned = state.plan.test
    assert planned
    model, runs = planned.runs[planned.comparisons[0].candidates[0]], list(planned.runs.values())
    yield from seals(state)
    yield from run(
        state,
        model.models if model.run.role == "built_in" else (),
        state.pinned_keys(state.pins_behind(model.models)),
    )
    if (found := protocol_of(state)) is None:
        raise GovernanceError(
            f"`{model.name}` has not been trained here as it is now declared. Execute the study first."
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


def _read_test(
    state: StudyState, protocol: TestProtocol, runs: list[ScoredRun], ready: list[Step]
) -> Actions:
    """The read is recorded before it is made. After a crash, this same protocol may complete it."""
    digest = protocol.digest
    months = protocol.declaration.observed_months
    frozen = state.ledger.first(events.Frozen, protocol.digest)
    if frozen is None:
        raise GovernanceError("This protocol is not frozen. Run `studyspec freeze` first.")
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
