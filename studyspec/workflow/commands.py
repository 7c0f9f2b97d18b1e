"""`execute`, `report`, `power`, `amend`, `freeze` and `final-test`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from studyspec.audit.governance import actions, amendments
from studyspec.audit.governance.final_test import protocol_of
from studyspec.audit.governance.goals import expected_steps
from studyspec.audit.governance.state import Aim, Goal, StudyState
from studyspec.audit.ledger.events import Event, Frozen, Tested
from studyspec.audit.reports.outputs import Outputs, publish
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.results.recording import save_record, spec_files
from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import GovernanceError, InputError
from studyspec.language.study import Study
from studyspec.plan.optional import missing_forecasts
from studyspec.workflow.context import Context, Options
from studyspec.workflow.loop import advance


@dataclass(frozen=True)
class Extent:
    """How far to go. `until` stops once that run is trained; neither it nor `consult=False` takes a look."""

    until: str | None = None
    consult: bool = True

    @property
    def aim(self) -> Aim:
        return "consult" if self.consult and not self.until else "train"


def execute(study: Study, options: Options, extent: Extent) -> Outputs:
    with Context.exclusive(options, study) as context:
        context.device  # noqa: B018 (a wrong device is refused before any work)
        if not options.rehearse:
            options.remember_data(study.name)
            for run in missing_forecasts(study, options.data):
                context.progress.note(f"`{run.name}` is left out, because there is no file {run.spec.path}.")
        if extent.aim == "consult" and study.awaited(options.rehearse):
            _check_programme(study, context)
        undecided: set[str] = set()
        for state in context.states(study):
            goal = _goal(state, extent, undecided, context, main=state.name == study.name)
            if _pursue(context, replace(state, goal=goal)).tree.waiting:
                undecided.add(state.name)
        if options.rehearse and extent.aim == "consult" and study.spec.final_test:
            for aim in ("freeze", "test"):
                _pursue(context, _closed(study, context, aim))
        return publish(context.workspace, study.name, context.progress.note)


def report(study: Study, options: Options) -> Outputs:
    """An unedited spec is reported from its record, so the data need not be at hand."""
    with Context.exclusive(options, None) as context:
        if StudyRecord.require(context.workspace, study.name).specs != spec_files(study):
            _pursue(context, list(context.states(study))[-1])
        return publish(context.workspace, study.name, context.progress.note, again=True)


def estimate_power(study: Study, options: Options) -> dict[str, Artifact]:
    with Context.exclusive(options, study) as context:
        state = context.state(study)
        steps = {name: step for one in state.plan.consultations.values() for name, step in one.power.items()}
        advance(context, state, lambda now: next(actions.run(now, steps.values(), now.keys), None))
        return dict(zip(steps, state.artifacts(steps.values(), state.keys), strict=True))


def amend(
    study: Study, reason: str, options: Options, show: Callable[[str], None], *, write: bool = True
) -> list[Event]:
    """Show each change and what it costs, check the amended study, and only then write."""
    if not reason.strip():
        raise InputError("An amendment needs a reason, which the report prints on its first page.")
    with Context.exclusive(options, study) as context:
        *upstream, state = context.states(study)
        for awaited in upstream:
            amendments.refuse(
                [c for c in amendments.undeclared_changes(awaited) if c.amendment.scope != "seal"], awaited
            )
        changes = list(amendments.undeclared_changes(state)) or list(_test_changes(study, context))
        if not changes:
            raise InputError(f"There is nothing to amend: `{study.name}` agrees with the ledger.")
        for change in changes:
            show("\n".join([str(change), *amendments.costs(state, change.amendment)]))
        return list(_write(changes, reason, state, context)) if write else []


def freeze(study: Study, options: Options) -> Frozen:
    with Context.exclusive(options, study) as context:
        return _pursue(context, _closed(study, context, "freeze")).history.find(Frozen)[-1]


def final_test(study: Study, options: Options) -> Outputs:
    with Context.exclusive(options, study) as context:
        state = _closed(study, context, "test")
        if (found := protocol_of(state)) and (done := context.ledger.first(Tested, found[0].digest)):
            raise GovernanceError(
                f"This protocol has had its one read (ledger entry {done.number}); see the report."
            )
        _pursue(context, state)
        return publish(context.workspace, study.name, context.progress.note)


def _pursue(context: Context, state: StudyState) -> StudyState:
    """Advance to the goal. The record is saved around the work, so that `status` sees what finished."""
    working: list[StudyState] = []

    def before_steps(now: StudyState) -> None:
        if not working:
            times = context.speeds.times(now.missing(expected_steps(now), now.keys))
            context.progress.expect(times, context.executor.estimate(times).seconds)
            save_record(now)
        working.append(now)

    try:
        state = advance(context, state, before_steps=before_steps)
        working.append(state)
    finally:
        if working:
            save_record(replace(state, ledger=context.ledger))
    return state


def _check_programme(study: Study, context: Context) -> None:
    """A mistake in the last study shows before the first takes a look."""
    states = [
        replace(state, goal=Goal("check", whole=state.name == study.name)) for state in context.states(study)
    ]
    for state in states:
        amendments.refuse(list(amendments.undeclared_changes(state)), state)
        if state.tree.waiting:  # what follows may mean other runs once this has decided
            break
    for state in states:
        advance(context, state)


def _goal(state: StudyState, extent: Extent, undecided: set[str], context: Context, *, main: bool) -> Goal:
    if extent.until and main:
        lineage = [
            a for run, one in state.plan.runs.items() if one.name == extent.until for a in run.lineage()
        ]
        if waits := undecided.intersection(run.study for run in lineage if run.role != "rung"):
            raise GovernanceError(
                f"`{extent.until}` waits for {', '.join(sorted(waits))} to consult. Execute that first."
            )
        return Goal("train", extent.until)
    study = state.plan.study
    if extent.until or undecided.intersection(study.waits_for if extent.consult else study.decided_by):
        if main:
            context.progress.note(f"{state.name} waits for {', '.join(sorted(undecided))} to consult.")
        return Goal("record")
    return Goal(extent.aim, whole=main)


def _closed(study: Study, context: Context, aim: Aim) -> StudyState:
    """The study with its final model decided. Refused while a consultation that it depends on is open."""
    if study.spec.final_test is None:
        raise InputError(f"`{study.name}` has no `final_test` section. Add one with your `expectation`.")
    states = list(context.states(study))
    for state in states:
        amendments.refuse(list(amendments.undeclared_changes(state)), state)
    waiting = [state.name for state in states if state.tree.waiting]
    waiting += [name for name in study.spec.final_test.after if not _has_ended(name, study, context)]
    if waiting:
        names = " and ".join(f"`{name}`" for name in dict.fromkeys(waiting))
        raise GovernanceError(
            f"The final test must wait: {names} has a consultation still to run. Execute it first."
        )
    for state in states[:-1]:
        advance(context, state)
    return replace(context.state(context.decided(study, states)), goal=Goal(aim))


def _has_ended(name: str, study: Study, context: Context) -> bool:
    if name in study.upstream:
        return not any(state.tree.waiting for state in context.states(study.upstream[name]))
    record = StudyRecord.find(context.workspace, name)
    return record is not None and not record.tree(context.ledger).waiting


def _test_changes(study: Study, context: Context) -> Iterator[amendments.UndeclaredChange]:
    try:
        found = protocol_of(_closed(study, context, "freeze")) if study.spec.final_test else None
    except GovernanceError:  # it has no protocol yet, so none to depart from
        return
    yield from amendments.protocol_changes(found[0]) if found else ()


def _write(
    changes: list[amendments.UndeclaredChange], reason: str, state: StudyState, context: Context
) -> Iterator[Event]:
    """The seal goes first, since the checks may read the months that it frees."""
    if state.renaming:
        context.record(state.renaming)
    for change in changes:
        if change.amendment.scope == "declaration":
            advance(context, replace(state, goal=Goal("amend")))
        yield context.record(change.amendment.model_copy(update={"reason": reason}))
    _pursue(context, replace(state, goal=Goal("record")))
