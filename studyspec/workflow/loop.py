"""The one loop that moves a study on."""

from collections.abc import Callable
from dataclasses import replace

from studyspec.audit.governance.actions import Action, Check, RunSteps
from studyspec.audit.governance.flow import next_action
from studyspec.audit.governance.state import StudyState
from studyspec.workflow.checks import perform_check
from studyspec.workflow.context import Context


def advance(
    context: Context,
    state: StudyState,
    decide: Callable[[StudyState], Action | None] = next_action,
    before_steps: Callable[[StudyState], None] = lambda state: None,
) -> StudyState:
    """Perform each action until none is due."""
    while action := decide(state := replace(state, ledger=context.ledger)):
        match action:
            case Check():
                perform_check(action, state, context)
                state = replace(state, checked=state.checked | {action.stage})
            case RunSteps():
                before_steps(state)
                context.run(action.steps)
            case _:
                context.record(action)
    return state
