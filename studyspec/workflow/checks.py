"""Trying whatever can fail before it would cost an amendment or a look. No check shows a value."""

from collections.abc import Sequence
from dataclasses import replace

from studyspec.audit.governance.actions import Check
from studyspec.audit.governance.state import StudyState
from studyspec.errors import InputError
from studyspec.plan.settings import EstimatorSettings, EvaluateSettings, ModelSettings, TrainSettings
from studyspec.plan.steps import Step, in_order
from studyspec.runtime.execution.code import allow_code, plugged_in
from studyspec.workflow.context import Context
from studyspec.workflow.simulations import refuse_observations


def perform_check(check: Check, state: StudyState, context: Context) -> None:
    missing = [step for step in check.steps if not context.workspace.has(check.keys.key(step))]
    if check.stage == "sources":
        _try_models(
            missing, check, context, skip_code=state.goal.aim == "amend" and not context.options.allow_code
        )
        refuse_observations(in_order(*check.steps), state, context)
        return
    for step in missing:
        if isinstance(step.settings, ModelSettings | EvaluateSettings):
            _check_members(step, check, context)
        is_due = step.reading and step.reading.part == check.stage
        if is_due and _is_new(check.keys.identity(step), context):
            (_check_record if step.kind == "record" else _check_mask)(step, check, context)
    if any(step.kind == "outside" for step in in_order(*missing)):
        from studyspec.workflow.outside import check_forecast_files

        check_forecast_files(replace(check, steps=missing), state, context)


def _is_new(what: str, context: Context) -> bool:
    new = what not in context.passed
    context.passed.add(what)
    return new


def _try_models(steps: Sequence[Step], check: Check, context: Context, *, skip_code: bool) -> None:
    if skip_code and plugged_in(steps):
        context.progress.note(
            "Plugged-in models were not tried. To try them before amending, pass --allow-code."
        )
        steps = [step for step in steps if not plugged_in([step])]
    allow_code(
        [*steps, *(parent for step in steps for parent in step.inputs.get("parent", ()))],
        context.options.allow_code,
    )
    for step in (step for step in steps if isinstance(step.settings, ModelSettings)):
        lineage = [one for one in in_order(step) if isinstance(one.settings, ModelSettings)]
        recipe = [
            (one.settings.model_dump_json(exclude={"seed"}), check.keys.data(one), len(one.inputs["train"]))
            for one in lineage
        ]
        if _is_new(str(recipe), context):
            try_model(step, context)


def try_model(step: Step, context: Context) -> None:
    """Each option of it. A plugged-in network is timed too, for the estimates."""
    assert isinstance(step.settings, ModelSettings)
    try:
        for settings in step.settings.options():
            if isinstance(settings, TrainSettings):
                from studyspec.runtime.training.trial import try_network

                if (seconds := try_network(step, settings)) is not None:
                    context.speeds.note_step(settings, seconds)
            elif isinstance(settings, EstimatorSettings) and step.plugin:
                from studyspec.runtime.training.estimator import try_estimator

                try_estimator(settings)
    except InputError as error:
        raise InputError(f"Cannot {step.label}. {error}") from None


def _check_members(step: Step, check: Check, context: Context) -> None:
    from studyspec.runtime.stores.series import check_fits

    assert isinstance(step.settings, ModelSettings | EvaluateSettings)
    keys = [check.keys.key(fit) for fit in step.inputs["fit"]]
    about = step.settings.model_dump_json(include={"domain", "holdout", "pooled", "protocol"})
    if all(map(context.workspace.has, keys)) and _is_new(f"{keys} {about}", context):
        check_fits(list(map(context.workspace.artifact, keys)), step.settings)


def _check_mask(step: Step, check: Check, context: Context) -> None:
    from studyspec.runtime.stores.build import fit_for

    assert step.reading
    fit = context.workspace.artifact(check.keys.key(step.inputs["fit"][0]))
    for member, maps in context.gate.fields(step.reading, context.checking_permit(step.reading)):
        fit_for(maps, member, fit, step.reading.months, f"The store `{step.reading.source.name}`")


def _check_record(step: Step, check: Check, context: Context) -> None:
    """Every fold must find values wherever the first had ocean."""
    from studyspec.runtime.stores.folds import check_ocean

    reading, steps = step.readings[0], in_order(*check.steps)
    own = [one for one in steps if one.readings and one.readings[0].source.name == reading.source.name]
    earliest = min((one.readings[0] for one in own if one.kind == "record"), key=lambda one: one.months)
    first, ours = (next(context.gate.fields(r, context.checking_permit(r)))[1] for r in (earliest, reading))
    scored = [
        one.settings.domain.on(reading.grid) for one in own if isinstance(one.settings, EvaluateSettings)
    ]
    check_ocean(first, ours, reading, scored[:1])
