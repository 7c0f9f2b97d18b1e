"""How runs are compared, and what follows from each outcome."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from studyspec.language.schema.base import (
    Count,
    Distinct,
    Name,
    Names,
    NonNegative,
    Number,
    Positive,
    Section,
    Seed,
    Sorted,
)

MAX_RESAMPLES = 100_000

Outcome = Literal["adopted", "too_small", "unresolved", "ruled_out", "guard_failed", "worse"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)  # best first
MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class Measure(Section):
    """A metric, on all forecasts or on some."""

    metric: str = Field(description="The metric's name.")
    leads: tuple[Count, Count] | None = Field(None, description="The first and the last lead that count.")
    months: Annotated[tuple[Annotated[Count, Field(le=12)], ...], Distinct, Sorted] = Field(
        (), description="The calendar months of issue that count, from 1 to 12. Default: all."
    )

    @property
    def scope(self) -> str:
        """Such as ` at leads 6–12, issued in Feb, Mar`. Empty where all forecasts count."""
        first, last = self.leads or (0, 0)
        parts = [f"at lead {first}" if first == last else f"at leads {first}–{last}"] if self.leads else []
        parts += [f"issued in {', '.join(MONTH_NAMES[m - 1] for m in self.months)}"] if self.months else []
        return f" {', '.join(parts)}".rstrip()

    @property
    def key(self) -> str:
        return self.metric + self.scope

    def counts(self, issued: int) -> bool:
        return not self.months or issued % 12 + 1 in self.months


class Primary(Measure):
    metric: str = Field(description="The metric that decides.")
    min_effect: NonNegative = Field(0.0, description="The smallest gain worth adopting.")


class Guard(Measure):
    metric: str = Field(description="A metric that must not get worse.")
    max_regression: NonNegative = Field(0.0, description="The loss at which it fails.")


class Thresholds(Section):
    primary: Primary
    guards: tuple[Guard, ...] = Field((), max_length=20)
    must_beat_twin: bool = Field(False, description="Adoption also needs a better primary than the twin's.")

    @property
    def measures(self) -> tuple[Measure, ...]:
        return self.primary, *self.guards

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(measure.metric for measure in self.measures)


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
    references: Names = Field((), description="Several runs, each of which it must beat.")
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
    model: str = Field(
        "adopted",
        description="A run, or the last adopted candidate, else the first consultation's reference.",
    )
    references: Names = Field((), description="Runs to compare it with, besides the baselines.")
    after: Names = Field((), description="Studies that must be closed first.")
    metrics: Names = Field(("rmse",), min_length=1, description="Metrics that get intervals.")
    expectation: str = Field(min_length=1, description="What you expect, written before the read.")
