"""Consent to run a spec's own Python."""

from collections.abc import Iterable

from studyspec.errors import InputError
from studyspec.plan.steps import Step


def allow_code(steps: Iterable[Step], consent: bool) -> None:
    """Let the plugged-in models that these steps train or load be imported."""
    for step in plugged_in(steps):
        assert step.plugin
        if not consent:
            raise InputError(
                f"The model {step.plugin.type} is Python code, which can do anything that you can. "
                "If you trust it, pass --allow-code."
            )
        from studyspec.runtime.models.plugins import allow

        allow(step.plugin)


def plugged_in(steps: Iterable[Step]) -> list[Step]:
    """Those that are plugged in, and the plugged-in models that they load."""
    return [one for step in steps for one in (step, *step.models) if one.plugin]
