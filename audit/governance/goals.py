"""What a command sets out to build. `plan` and `status` show it, so it imports no statistics."""

from studyspec.audit.governance.actions import (
    without_opening,
)
from studyspec.audit.governance.history import History
from studyspec.audit.governance.state import StudyState
from studyspec.audit.governance.tree import DecisionTree
from studyspec.audit.ledger import events
from studyspec.errors import GovernanceError, InputError
from studyspec.language.problems import suggest
from studyspec.plan.plan import evaluations
from studyspec.plan.steps import Step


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


def certain_goals(state: StudyState) -> list[Step]:
    """What runs whatever the outcomes are."""
    plan, goal = state.plan, state.goal
    if goal.until:
        return _until(state, goal.until)
    goals = [step for name in state.tree.waiting for step in plan.certain_goals(plan.consultations[name])]
    if goal.whole:
        goals += plan.unconsulted() + (evaluations(plan.development.values()) if goal.aim == "train" else [])
    return goals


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


def _until(state: StudyState, name: str) -> list[Step]:
    runs = {planned.name: run for run, planned in state.plan.runs.items()}
    if name not in runs:
        raise InputError(
            f"--until: unknown run `{name}`. {suggest(name, runs, 'This study trains nothing.')}"
        )
    goals = state.plan.training([runs[name]])
    if name in state.plan.development:
        developed = [
            one for one in state.plan.development.values() if one.name == name or one.run.role == "built_in"
        ]
        return goals + evaluations(developed)
    if not state.plan.study.splits.folds and any(step.opens for step in state.missing(goals, state.keys)):
        raise GovernanceError(
            f"`{name}` is selected on validation months, which open only to its consultation."
        )
    return goals


def built_here(state: StudyState, ended: events.Concluded) -> events.Evaluated | None:
    """The conclusion, or a rebuild of it, whose checkpoints and scores this machine has."""
    entries: list[events.Evaluated] = [ended, *state.ledger.stages(events.Rebuilt, ended.digest)]
    return next((entry for entry in entries if _is_built(state, entry)), None)


def _is_built(state: StudyState, entry: events.Evaluated) -> bool:
    models = [
        entry.pins[model] for name in entry.evaluations for model in entry.declaration.runs[name].models
    ]
    scores = [pin for seeds in entry.evaluations.values() for folds in seeds for pin in folds]
    return all(map(state.workspace.has_built, [*models, *scores]))
