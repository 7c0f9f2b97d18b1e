"""Consent to run a spec's own Python."""

from collections.abc import Iterable

from studyspec.errors import InputError
from studyspec.plan.settings import TrainSettings
from studyspec.plan.steps import Step


def allow_code(steps: Iterable[Step], consent: bool) -> None:
    """Let the plugged-in models that these steps train or load be imported."""
    for step in _plugged_in(steps):
        assert step.plugin
        if not consent:
            raise InputError(
                f"The model {step.plugin.type} is Python code, which can do anything that you can. "
                "If you trust it, pass --allow-code."
            )
        from studyspec.runtime.models.plugins import allow

        allow(step.plugin)


def try_code(steps: list[Step], consent: bool) -> None:
    """Build each plugged-in model once, so that its mistakes show before anything is declared."""
    allow_code(steps, consent)
    for step in (step for step in steps if step.plugin):
        from studyspec.runtime.stores.packing import packing_for
        from studyspec.runtime.training.predictor import Predictor

        settings = step.settings
        assert isinstance(settings, TrainSettings)
        inputs = 1 if settings.pooled else len(step.inputs["train"])
        Predictor(settings, packing_for(settings.model.representation, settings.domain.grid), inputs)


def _plugged_in(steps: Iterable[Step]) -> list[Step]:
    return [one for step in steps for one in (step, *step.inputs.get("model", ())) if one.plugin]
