"""What is checked before anything is declared or trained, so that mending it costs no amendment."""

from collections.abc import Iterator
from contextlib import suppress

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance import seal
from studyspec.audit.governance.standing import Standing
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.workspace import Workspace
from studyspec.errors import GovernanceError, InputError
from studyspec.hashing import file_digest
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.stores import SOLE_MEMBER
from studyspec.language.study import Study
from studyspec.months import Months, month_name, parse_month, spans
from studyspec.plan.plan import Entrant, Plan
from studyspec.plan.settings import FitSettings, TrainSettings
from studyspec.plan.steps import Reading, Step
from studyspec.runtime.execution.code import try_code
from studyspec.runtime.execution.context import Context
from studyspec.runtime.execution.programme import standings
from studyspec.runtime.execution.runner import Runner


def make_ready(study: Study, context: Context) -> list[Standing]:
    """Check the data, the seal, the ledger, plugged-in code and imported files; and seal the test months."""
    programme = list(standings(study, context))
    for months, name in _tests(study, context).items():
        seal.refuse_read(context.ledger, name, months)
    _refuse_disguises(programme, context)
    missing = [step for s in programme for step in Runner(context, s).missing(s.plan.steps())]
    for standing in programme:
        standing.join_namesakes()
        standing.refuse_departures()
    try_code(missing, context.options.allow_code)
    for step in missing:
        _check_weights(step)
    seal_tests(study, context)
    for standing in programme:
        for entrant, months in _outside(standing.plan):
            check_windows(entrant, months, standing.study.domain, Runner(context, standing))
    return programme


def seal_tests(study: Study, context: Context) -> None:
    for months, name in _tests(study, context).items():
        seal.seal(context.ledger, name, months)


def check_windows(entrant: Entrant, months: Months, domain: Domain, runner: Runner) -> None:
    """An outside forecast must hold every window of the split, whole."""
    for step in (step for step in entrant.models if step.kind == "outside"):
        runner.ensure([step])
        summary = runner.artifact(step).summary
        needed = Months(months.first + domain.context - 1, months.last - domain.horizon)
        if absent := set(needed) - set(map(parse_month, summary["issued"])):
            partial = " Some are there, but lack a lead or an ocean cell." * any(
                month_name(m) in summary["incomplete"] for m in absent
            )
            raise InputError(
                f"{step.file} does not match the windows of {months}. They are issued in {needed}, and it "
                f"has no whole forecast issued in {', '.join(map(str, spans(absent)[:5]))}.{partial} "
                "`issued` is the last observed month: check `init`, or add the forecasts."
            )


def _tests(study: Study, context: Context) -> dict[Months, str]:
    if context.options.rehearse:
        return {}
    observing = [s for s in [*study.upstream.values(), study] if s.target and not s.target.spec.simulated]
    return {s.splits.test: s.name for s in observing if s.splits.test}


def _refuse_disguises(programme: list[Standing], context: Context) -> None:
    """A record that this workspace knows as observed does not escape the seal by claiming to be a model's."""
    readings = [
        step.reading for s in programme for step in s.plan.steps() if step.kind == "fit" and step.reading
    ]
    sources = [reading.source for reading in readings if reading.source.spec.simulation_calendar]
    for source in (s for s in sources if s.spec.member_names() == (SOLE_MEMBER,) and not s.spec.simulator):
        for name, fit in _observed_fits(context.workspace):
            settings = FitSettings.model_validate(fit.settings)
            same_months = Reading(source, settings.grid, "train", settings.months.hull(settings.climatology))
            with suppress(InputError):  # it lacks those months
                if context.fingerprint(same_months) == fit.manifest["data"]:
                    raise GovernanceError(
                        f"`{source.name}` holds the same values as the observed store `{name}`, so the seal "
                        "applies to it. Remove `simulation_calendar`."
                    )


def _observed_fits(workspace: Workspace) -> Iterator[tuple[str, Artifact]]:
    for record in StudyRecord.all(workspace):
        for name, store in record.stores.items():
            if not store.simulated and workspace.has(key := store.artifacts.get("fit", "none")):
                yield f"{record.study}.{name}", workspace.artifact(key)


def _check_weights(step: Step) -> None:
    if step.file and isinstance(step.settings, TrainSettings):
        found = file_digest(step.file) if step.file.is_file() else "missing"
        if found != step.settings.weights_sha256:
            raise InputError(f"Cannot {step.label}: the SHA-256 of {step.file} is {found}, not as declared.")


def _outside(plan: Plan) -> Iterator[tuple[Entrant, Months]]:
    for consultation in plan.consultations.values():
        yield from (
            (entrant, consultation.months) for entrant in consultation.entrants if entrant.run.forecast
        )
