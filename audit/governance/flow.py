"""The flow of a study, as one pure function from its state to the next thing to do.

Each generator yields what is still due at its stage. Only the first action is ever taken from them, so each
may assume that the stages before it are complete.
"""

from studyspec.audit.governance import amendments
from studyspec.audit.governance.actions import (
    Action,
    Actions,
    check,
    open_months,
    opened_by,
    run,
    seals,
    without_opening,
)
from studyspec.audit.governance.conclusions import BuiltRuns
from studyspec.audit.governance.development import record_development
from studyspec.audit.governance.final_test import final_test
from studyspec.audit.governance.goals import certain_goals, possible_goals
from studyspec.audit.governance.revisiting import revisit
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger import events
from studyspec.plan.plan import PlannedConsultation
from studyspec.plan.settings import ModelSettings
from studyspec.plan.steps import in_order


def next_action(state: StudyState) -> Action | None:
    """None once the command's goal is reached.

    Raises:
        GovernanceError: if the ledger forbids going on.
    """
    return next(_due(state), None)


def _due(state: StudyState) -> Actions:
    aim = state.goal.aim
    if aim in ("check", "amend"):
        yield from checks(state)
        return
    amendments.refuse(list(amendments.undeclared_changes(state)), state)
    yield from filter(None, [state.renaming])
    yield from _overrides(state)
    if aim in ("freeze", "test"):
        yield from final_test(state)
    elif aim != "record":
        yield from checks(state)
    if aim == "consult":
        yield from _register(state)
        for name in state.tree.path:
            ended = state.tree.conclusion(name)
            yield from revisit(state, name, ended) if ended else _consult(state, name)
    if aim in ("train", "consult"):
        yield from run(state, without_opening(state, certain_goals(state), state.keys), state.keys)
        yield from record_development(state)


def checks(state: StudyState) -> Actions:
    """Whatever can fail fails here, on every branch, before anything is registered."""
    if "validation" in state.checked:
        return
    goals = certain_goals(state)
    if state.goal.aim != "train":
        goals += [step for steps in possible_goals(state).values() for step in steps]
    steps = in_order(*goals)
    yield from check(state, "sources", steps, state.keys)
    yield from seals(state)
    yield from run(
        state, [step for step in steps if step.settings.before_registration and not step.opens], state.keys
    )
    yield from check(state, "validation", steps if state.goal.aim != "train" else [], state.keys)


def _overrides(state: StudyState) -> Actions:
    """A branch that the spec takes against the rule is entered before what it leads to."""
    for name, node in state.tree.unrecorded_overrides(state.history.registered, state.nodes).items():
        override = state.tree.override(name)
        assert override
        declared = state.tree.consultations[name].branches[override.outcome]
        change = f"after {name} ended {override.outcome}: {declared} → {override.take}"
        yield events.Amended(
            study=state.name, scope="branch", reason=override.reason, changes=(change,), consultations=(node,)
        )


def _register(state: StudyState) -> Actions:
    if nodes := state.unregistered:
        for name in state.tree.waiting:
            if state.tree.consultations[name].digest not in state.history.registered:
                _refuse_overspending(state, state.plan.consultations[name])
        runs = {r.name: r for node in nodes for r in state.plan.consultations[node.name].runs.values()}
        fitted = [r for r in runs.values() if r.models and isinstance(r.models[0].settings, ModelSettings)]
        trained = tuple(r.name for r in fitted if state.workspace.has(state.keys.key(r.models[0])))
        budget = state.budget if any(node.binding for node in nodes) else None
        yield events.Registered(study=state.name, consultations=nodes, budget=budget, already_trained=trained)


def _consult(state: StudyState, name: str) -> Actions:
    """Train all that needs no look, open the months, score and judge. A met condition adds a round."""
    plan, planned, declared = state.plan, state.plan.consultations[name], state.declarations[name]
    _refuse_overspending(state, planned)
    reached = [comparison for comparison in planned.comparisons if plan.rehearsal or not comparison.when]
    while True:
        runs, goals = planned.runs_of(reached), plan.goals(planned, reached)
        yield from run(state, without_opening(state, goals, state.keys), state.keys)
        yield from open_months(state, declared, runs, may_look=True)
        yield from run(state, goals, state.keys)
        found = BuiltRuns(state, declared, state.keys, runs, planned.preparations).conclude()
        if isinstance(found, events.Concluded):
            yield found
            return
        reached.append(found)


def _refuse_overspending(state: StudyState, planned: PlannedConsultation) -> None:
    declared, always = state.declarations[planned.name], [c for c in planned.comparisons if not c.when]
    if state.history.needs_look(
        state.digest(declared), declared, *opened_by(state, declared, planned.runs_of(always))
    ):
        state.history.refuse_overspending(planned.name, declared, state.budget)
