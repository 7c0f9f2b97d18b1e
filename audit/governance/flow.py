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
from studyspec.audit.governance.final_test import final_test
from studyspec.audit.governance.history import History
from studyspec.audit.governance.revisiting import built_here, revisit
from studyspec.audit.governance.state import StudyState
from studyspec.audit.governance.tree import DecisionTree
from studyspec.audit.ledger import events
from studyspec.errors import GovernanceError, InputError
from studyspec.language.problems import suggest
from studyspec.plan.plan import PlannedConsultation
from studyspec.plan.settings import TrainSettings
from studyspec.plan.steps import Step, in_order


def next_action(state: StudyState) -> Action | None:
    """None once the command's goal is reached.

    Raises:
        GovernanceError: if the ledger forbids going on.
    """
    return next(_due(state), None)


def next_in_words(tree: DecisionTree, history: History, *, has_test: bool) -> str:
    """The stage that comes next, which `plan` and `status` can tell from the ledger alone."""
    for name in tree.waiting:
        digest = tree.consultations[name].digest
        if digest not in history.registered:
            return f"check the study, register it, and run `{name}`."
        if tree.consultations[name].split == "validation" and not history.ledger.first(
            events.Scoring, digest
        ):
            return f"train the runs of `{name}`, and then look at the validation months."
        return f"score the runs of `{name}`, and conclude it."
    if has_test and not history.find(events.Tested):
        return "run the final test." if history.find(events.Frozen) else "freeze the final test."
    return "nothing is left to do."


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


def certain_goals(state: StudyState) -> list[Step]:
    """What runs whatever the outcomes are."""
    plan, goal = state.plan, state.goal
    if goal.until:
        return _until(state, goal.until)
    goals = [step for name in state.tree.waiting for step in plan.certain_goals(plan.consultations[name])]
    return goals + (plan.unconsulted() if goal.whole else [])


def expected_steps(state: StudyState) -> list[Step]:
    """What the command is certain to need, for its estimate of the time."""
    if state.goal.aim == "train":
        return without_opening(state, certain_goals(state), state.keys)
    if state.goal.aim != "consult":
        return []
    ended = {name: entry for name in state.tree.path if (entry := state.tree.conclusion(name))}
    lost = [state.plan.consultations[name] for name, entry in ended.items() if not built_here(state, entry)]
    return [*(step for planned in lost for step in state.plan.certain_goals(planned)), *certain_goals(state)]


def possible_goals(state: StudyState) -> dict[str, list[Step]]:
    """By the consultation or the comparison that would have to be reached."""
    goals = {}
    for name in (name for name, status in state.tree.statuses.items() if status in ("next", "possible")):
        planned = state.plan.consultations[name]
        goals[name] = state.plan.certain_goals(planned)
        for comparison in (comparison for comparison in planned.comparisons if comparison.when):
            goals.setdefault(comparison.name, []).extend(state.plan.goals(planned, [comparison]))
    return goals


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
        networks = [r for r in runs.values() if r.models and isinstance(r.models[0].settings, TrainSettings)]
        trained = tuple(r.name for r in networks if state.workspace.has(state.keys.key(r.models[0])))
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


def _until(state: StudyState, name: str) -> list[Step]:
    runs = {planned.name: run for run, planned in state.plan.runs.items()}
    if name not in runs:
        raise InputError(
            f"--until: unknown run `{name}`. {suggest(name, runs, 'This study trains nothing.')}"
        )
    goals = state.plan.training([runs[name]])
    if any(step.opens for step in state.missing(goals, state.keys)):
        raise GovernanceError(
            f"`{name}` is selected on validation months, which open only to its consultation."
        )
    return goals
