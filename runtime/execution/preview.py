"""What `execute` would do. It writes nothing to the ledger, and works without the data."""

from collections.abc import Iterator
from dataclasses import dataclass

from studyspec.audit.governance.standing import Standing, Status
from studyspec.audit.results.record import StudyRecord
from studyspec.errors import GovernanceError, InputError
from studyspec.hashing import Json
from studyspec.language.study import Study
from studyspec.plan import cost
from studyspec.plan.plan import Plan
from studyspec.plan.steps import Reading, Step, in_order
from studyspec.runtime.execution.context import Context, Options
from studyspec.runtime.execution.programme import certain_goals, standings

_UNREAD = "unread"


@dataclass(frozen=True)
class StepPreview:
    step: Step
    condition: str | None
    """What must happen for it to run."""
    status: str
    seconds: float
    """Zero when there is nothing to do."""
    memory: float


@dataclass(frozen=True)
class StudyPreview:
    plan: Plan
    steps: list[StepPreview]
    statuses: dict[str, Status]
    looks_spent: int


@dataclass(frozen=True)
class Preview:
    studies: list[StudyPreview]
    device: str
    notes: list[str]


def preview(study: Study, options: Options) -> Preview:
    context = _Lenient(options)
    planned: set[str] = set()
    programme = list(standings(study, context))
    studies = [_study(standing, context, planned, main=standing is programme[-1]) for standing in programme]
    if context.faults:
        notes = list(context.faults.values())
    else:
        notes = [f"Needs an amendment. {departure}" for s in programme for departure in s.departures()]
    return Preview(studies, context.device, notes)


class _Lenient(Context):
    """Notes a store that cannot be read, and goes on."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.faults: dict[str, str] = {}

    def fingerprint(self, reading: Reading) -> str:
        try:
            return super().fingerprint(reading)
        except (InputError, GovernanceError) as fault:
            self.faults.setdefault(reading.source.name, str(fault))
            return f"{_UNREAD} {reading.source.spec.model_dump_json()}"


def _study(standing: Standing, context: Context, planned: set[str], *, main: bool) -> StudyPreview:
    record = StudyRecord.find(context.workspace, standing.study.name)
    steps = []
    for step, condition in _conditions(standing, main=main).items():
        key = standing.keys.key(step)
        if context.workspace.has(key):
            steps.append(
                StepPreview(step, condition, "pinned" if standing.keys.pin(step) else "cached", 0, 0)
            )
        elif key not in planned:
            status = _reason(step, standing, context, record)
            steps.append(
                StepPreview(step, condition, status, context.speeds.seconds(step), cost.memory(step))
            )
        planned.add(key)
    return StudyPreview(standing.plan, steps, standing.statuses(), standing.history.looks_spent())


def _conditions(standing: Standing, *, main: bool) -> dict[Step, str | None]:
    """The steps that run or may yet run. Those of a branch not taken are left out."""
    plan = standing.plan
    conditions: dict[Step, str | None] = dict.fromkeys(in_order(*certain_goals(standing, main=main)))
    for name, status in standing.statuses().items():
        consultation = plan.consultations[name]
        for comparison in consultation.comparisons if status in ("next", "possible") else ():
            entrants = [*comparison.entrants, *consultation.baselines]
            goals = [*plan.scoring(entrants), *consultation.preparations]
            condition = f"if {comparison.declared.name if comparison.declared.spec.when else name} is reached"
            conditions |= {step: condition for step in in_order(*goals) if step not in conditions}
    return conditions


def _reason(step: Step, standing: Standing, context: Context, record: StudyRecord | None) -> str:
    """Why a step is not cached, judged against what its label meant when the study last ran."""
    if (standing.keys.data(step) or "").startswith(_UNREAD):
        return "needs data"
    if not record or not context.workspace.has(record.steps.get(step.label, "none")):
        return "new"
    before = context.workspace.artifact(record.steps[step.label]).manifest
    if changed := list(_changed(before["settings"], step.settings.model_dump(mode="json"))):
        return f"changed: {', '.join(changed)}"
    if before["data"] != standing.keys.data(step):
        return "its data changed"
    return "its logic was upgraded" if before["version"] != step.settings.version else "an input changed"


def _changed(before: Json, after: Json) -> Iterator[str]:
    for name, value in after.items():
        if name in ("protocol", "model") and name in before:
            yield from _changed(before[name], value)
        elif before.get(name, value) != value:
            yield name
