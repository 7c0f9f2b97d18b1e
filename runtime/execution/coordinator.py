"""`execute`: check everything, then take the path through the consultations, then report."""

from contextlib import suppress
from dataclasses import dataclass

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.standing import Standing
from studyspec.audit.results.outputs import Outputs, publish, refresh_database
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.results.recording import save_record, spec_files
from studyspec.errors import GovernanceError, InputError, StudyError
from studyspec.language.problems import suggest
from studyspec.language.study import Run, Study
from studyspec.plan.steps import Step, in_order, without_opening
from studyspec.runtime.execution.context import Context, Options
from studyspec.runtime.execution.programme import certain_goals, standings
from studyspec.runtime.execution.readiness import make_ready
from studyspec.runtime.execution.runner import Runner


@dataclass(frozen=True)
class Extent:
    """How far to go. `until` stops once that run is trained; neither it nor `consult=False` takes a look."""

    until: str | None = None
    consult: bool = True

    @property
    def looks(self) -> bool:
        return self.consult and not self.until


def execute(study: Study, options: Options, extent: Extent) -> Outputs:
    with Context.exclusive(options) as context:
        context.device  # noqa: B018 (a wrong device is refused before any work)
        programme = make_ready(study, context)
        if not options.rehearse:
            options.remember_data(study.name)
        _expect(programme, context, extent)
        try:
            _advance_all(study, context, extent)
        except StudyError:  # what did finish can still be queried
            with suppress(StudyError):
                refresh_database(
                    context.workspace,
                    context.ledger,
                    StudyRecord.all(context.workspace),
                    context.progress.note,
                )
            raise
        if options.rehearse and extent.looks and study.spec.final_test:
            from studyspec.runtime.execution.final import rehearse_final_test

            rehearse_final_test(study, context)
        return publish(context.workspace, context.ledger, study.name, context.progress.note)


def report(study: Study, options: Options) -> Outputs:
    """An unedited spec is reported from its record, so the data need not be at hand."""
    with Context.exclusive(options) as context:
        record = StudyRecord.find(context.workspace, study.name)
        if record is None:
            raise InputError(f"`{study.name}` has not been executed in {context.workspace.root}.")
        if record.specs != spec_files(study):
            *_, standing = standings(study, context)
            standing.refuse_departures()
            save_record(standing, context.workspace)
        return publish(context.workspace, context.ledger, study.name, context.progress.note, again=True)


def estimate_power(study: Study, options: Options) -> dict[str, Artifact]:
    with Context.exclusive(options) as context:
        standing = context.standing(study)
        runner = Runner(context, standing)
        steps = {
            name: planned.power for name, planned in standing.plan.consultations.items() if planned.power
        }
        runner.ensure(steps.values())
        return {name: runner.artifact(step) for name, step in steps.items()}


def _expect(programme: list[Standing], context: Context, extent: Extent) -> None:
    """Tell the progress display what is certain to run."""
    steps: dict[str, Step] = {}
    for standing in programme:
        goals = certain_goals(standing, main=standing is programme[-1])
        if extent.until:
            goals = (
                standing.plan.training([_named(standing, extent.until)]) if standing is programme[-1] else []
            )
        for step in Runner(context, standing).missing(goals if extent.looks else without_opening(*goals)):
            steps.setdefault(standing.keys.key(step), step)
    context.progress.expect({step.label: context.speeds.seconds(step) for step in steps.values()})


def _advance_all(study: Study, context: Context, extent: Extent) -> None:
    undecided: set[str] = set()
    for standing in standings(study, context):
        try:
            save_record(standing, context.workspace)  # so that `status` knows the study while it runs
            _advance(standing, context, extent, undecided, main=standing.study.name == study.name)
        finally:
            save_record(standing, context.workspace)
        if not standing.closed:
            undecided.add(standing.study.name)


def _advance(
    standing: Standing, context: Context, extent: Extent, undecided: set[str], *, main: bool
) -> None:
    runner = Runner(context, standing)
    if extent.looks:
        standing.refuse_departures()  # an upstream decision may have changed what its names mean
        _take_path(standing, runner)
    if extent.until and main:
        runner.ensure(_until(standing, runner, extent.until, undecided))
    elif not extent.until and not undecided.intersection(standing.study.waits_for):
        goals = certain_goals(standing, main=main)
        runner.ensure(without_opening(*goals, done=runner.has))
    elif main:
        context.progress.note(f"{standing.study.name} waits for {', '.join(sorted(undecided))} to consult.")


def _take_path(standing: Standing, runner: Runner) -> None:
    for name in standing.path():
        if not standing.conclusion(name):
            from studyspec.runtime.execution.consulting import consult

            consult(name, standing, runner)
        standing.record_branch_amendment(name)


def _until(standing: Standing, runner: Runner, name: str, undecided: set[str]) -> list[Step]:
    run = _named(standing, name)
    if waits := undecided.intersection(
        ancestor.study for ancestor in run.lineage() if ancestor.role != "rung"
    ):
        raise GovernanceError(
            f"`{name}` waits for the consultation of {', '.join(sorted(waits))}. Execute that first."
        )
    goals = standing.plan.training([run])
    if any(step.opens and not runner.has(step) for step in in_order(*goals)):
        raise GovernanceError(
            f"`{name}` is selected on validation months, which open only to its consultation."
        )
    return goals


def _named(standing: Standing, name: str) -> Run:
    runs = {planned.name: run for run, planned in standing.plan.runs.items()}
    if name not in runs:
        raise InputError(
            f"--until: unknown run `{name}`. {suggest(name, runs, 'This study trains nothing.')}"
        )
    return runs[name]
