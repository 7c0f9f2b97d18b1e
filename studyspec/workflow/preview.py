"""What `execute` would do. It writes nothing to the ledger, and works without the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from studyspec.audit.governance.amendments import undeclared_changes
from studyspec.audit.governance.goals import expected_steps, possible_goals
from studyspec.audit.governance.state import Goal, StudyState
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.storage.code import read_code
from studyspec.errors import GovernanceError, InputError
from studyspec.hashing import Json
from studyspec.language.plugins import without_prose
from studyspec.language.study import Study
from studyspec.plan import cost
from studyspec.plan.steps import Reading, Step, in_order
from studyspec.runtime.execution.code import allow_code
from studyspec.workflow.checks import try_model
from studyspec.workflow.context import Context, Options

_UNREAD = "unread"
_GUESSED = "The times of plugged-in networks are guesses. To time a step of each, pass --allow-code."


@dataclass(frozen=True)
class StepPreview:
    step: Step
    condition: str | None
    """What must happen for it to run."""
    status: str
    seconds: float = 0
    """Zero when there is nothing to do."""
    memory: float = 0


@dataclass(frozen=True)
class StudyPreview:
    state: StudyState
    steps: list[StepPreview]


@dataclass(frozen=True)
class Preview:
    studies: list[StudyPreview]
    device: str
    notes: list[str]
    certain: cost.Estimate
    """Of the steps that run whatever the outcomes are."""
    possible: cost.Estimate
    """With those on every branch."""


def preview(study: Study, options: Options) -> Preview:
    context, planned = _Lenient(options, study), set[str]()
    states = [replace(state, goal=Goal(whole=state.name == study.name)) for state in context.states(study)]
    guessed = [step for state in states for step in state.plan.steps() if context.speeds.is_guess(step)]
    for step in guessed if options.allow_code else ():
        if context.speeds.is_guess(step):
            allow_code([step, *step.inputs.get("parent", ())], consent=True)
            try_model(step, context)
    studies = [StudyPreview(state, list(_steps(state, context, planned))) for state in states]
    changes = (f"Needs an amendment. {change}" for state in states for change in undeclared_changes(state))
    notes = list(context.faults.values()) or list(dict.fromkeys(changes))
    notes += [_GUESSED] if guessed and not options.allow_code else []
    pending = [one for study in studies for one in study.steps if one.seconds]
    certain, possible = (
        context.executor.estimate({one.step: one.seconds for one in steps})
        for steps in ([one for one in pending if not one.condition], pending)
    )
    return Preview(studies, context.device, notes, certain, possible)


def why_missing(step: Step, state: StudyState) -> str:
    """Judged against what its label meant when the study last ran."""
    if (state.keys.data(step) or "").startswith(_UNREAD):
        return "needs data"
    record = StudyRecord.find(state.workspace, state.name)
    if not record or step.label not in record.steps:
        return "new"
    before = state.workspace.pinned(record.steps[step.label]).manifest
    if changed := list(_changed(before.settings.model_dump(), step.settings.model_dump())):
        return f"changed: {', '.join(changed)}"
    if before.data != state.keys.data(step):
        if not step.plugin:
            return "its data changed"
        kept = read_code(state.workspace.code / str(before.data))
        edited = (
            m
            for m, source in step.plugin.sources.items()
            if without_prose(source) != without_prose(kept.get(m, ""))
        )
        return f"the code in {', '.join(map(step.plugin.file_of, edited))} changed"
    if before.key == state.keys.key(step):
        return "not built here"
    return "its logic was upgraded" if before.version != step.settings.version else "an input changed"


class _Lenient(Context):
    """Notes a store that cannot be read, and goes on."""

    def __init__(self, options: Options, study: Study) -> None:
        super().__init__(options, study)
        self.faults: dict[str, str] = {}

    def fingerprint(self, reading: Reading) -> str:
        try:
            return super().fingerprint(reading)
        except (InputError, GovernanceError) as fault:
            self.faults.setdefault(reading.source.name, str(fault))
            return f"{_UNREAD} {reading.source.spec.model_dump_json()}"


def _steps(state: StudyState, context: Context, planned: set[str]) -> Iterator[StepPreview]:
    """Those that results rest on, those that run, and those that may. A branch not taken is left out."""
    ended = filter(None, map(state.tree.conclusion, state.tree.path))
    pinned = {i for entry in ended for i, pin in entry.pins.items() if context.workspace.has(pin.key)}
    conditions: dict[Step, str | None] = dict.fromkeys(
        in_order(*expected_steps(replace(state, goal=replace(state.goal, aim="consult"))))
    )
    for name, goals in possible_goals(state).items():
        conditions |= {step: f"if {name} is reached" for step in in_order(*goals) if step not in conditions}
    for step in (step for step in state.plan.steps() if step not in conditions):
        if state.keys.identity(step) in pinned:
            yield StepPreview(step, None, "pinned")
    for step, condition in conditions.items():
        if context.workspace.has(key := state.keys.key(step)):
            yield StepPreview(step, condition, "pinned" if state.keys.identity(step) in pinned else "cached")
        elif key not in planned:
            yield StepPreview(
                step, condition, why_missing(step, state), context.speeds.seconds(step), cost.memory(step)
            )
        planned.add(key)


def _changed(before: Json, after: Json) -> Iterator[str]:
    for name, value in after.items():
        if name in ("protocol", "model") and name in before:
            yield from _changed(before[name], value)
        elif before.get(name, value) != value:
            yield name
