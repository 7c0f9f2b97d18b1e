"""How runs are compared, and what follows from each outcome."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from studyspec.language.schema.base import (
    Count,
    Name,
    Names,
    NonNegative,
    Number,
    Positive,
    Section,
    Seed,
)

MAX_RESAMPLES = 100_000

Outcome = Literal["adopted", "too_small", "unresolved", "guard_failed", "worse"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)  # best first


class Primary(Section):
    metric: str = Field(description="The metric that decides.")
    min_effect: NonNegative = Field(0.0, description="The smallest gain worth adopting.")


class Guard(Section):
    metric: str = Field(description="A metric that must not get worse.")
    max_regression: NonNegative = Field(0.0, description="The loss at which it fails.")


class Thresholds(Section):
    primary: Primary
    guards: tuple[Guard, ...] = Field((), max_length=20)
    must_beat_twin: bool = Field(False, description="Adoption also needs a better primary than the twin's.")

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.primary.metric, *(guard.metric for guard in self.guards)


class Bootstrap(Section):
    block: Count = Field(6, description="Consecutive windows in a block.")
    resamples: Annotated[Count, Field(ge=100, le=MAX_RESAMPLES)] = Field(10_000, description="Draws.")
    level: Annotated[Positive, Field(ge=0.5, lt=1)] = Field(0.9, description="Coverage of the intervals.")
    seed: Seed = Field(20260703, description="Seeds the draws.")
    interval: Literal["calibrated", "percentile"] = Field("calibrated", description="The one that decides.")


class Condition(Section):
    """Either `comparison` with `outcome`, or `diagnostic` with `above`."""

    comparison: str | None = Field(None, description="An earlier comparison of this consultation.")
    outcome: Outcome | None = Field(None, description="The outcome that it must have.")
    diagnostic: str | None = Field(None, description="A training-only diagnostic.")
    above: Number | None = Field(None, description="The value that it must exceed.")


class Contest(Section):
    reference: str | None = Field(None, description="The run to beat.")
    candidates: Names = Field((), description="The runs that try. Their twins come along.")
    thresholds: str | None = Field(None, description="The named rule; optional when only one is defined.")


class ComparisonSpec(Contest):
    name: Name | None = Field(None, description="For `when` and the report.")
    when: Condition | None = Field(None, description="Without it, the comparison always runs.")


class ConsultationSpec(Contest):
    question: str | None = Field(None, description="What it asks, printed in the report.")
    comparisons: tuple[ComparisonSpec, ...] = Field(
        (), max_length=50, description="Several comparisons in one look."
    )
    split: Literal["validation", "holdout"] = Field("validation", description="`holdout` spends no look.")
    exploratory: bool = Field(False, description="A recorded look that can neither adopt nor branch.")
    diagnostics: Names = Field((), description="Further metrics that get intervals and decide nothing.")
    branches: dict[Literal[Outcome, "otherwise"], str] = Field(
        {"otherwise": "stop"}, description="For each outcome, the next consultation or `stop`."
    )


class BranchAmendment(Section):
    after: str = Field(description="The consultation whose rule is overridden.")
    outcome: Outcome = Field(description="The outcome that it applies to.")
    take: str = Field(description="The consultation to run instead.")
    reason: str = Field(min_length=1, description="Printed on the report's first page.")


class DiagnosticSpec(Section):
    """A measurement on train months and simulations only."""

    type: Literal["band_audit", "distribution_shift"] = Field(description="What to measure.")
    runs: Names = Field((), description="`band_audit`: the forecast runs whose loss is split by band.")
    simulated: Names = Field((), description="`distribution_shift`: the simulated target and extra input.")
    observed: Names = Field((), description="`distribution_shift`: their observed counterparts.")


class FinalTest(Section):
    model: str = Field("adopted", description="A run, or the last adopted candidate, else the reference.")
    after: Names = Field((), description="Studies that must be closed first.")
    metrics: Names = Field(("rmse",), min_length=1, description="Metrics that get intervals.")
    expectation: str = Field(min_length=1, description="What you expect, written before the read.")
