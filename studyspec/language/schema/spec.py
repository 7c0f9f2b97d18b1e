"""A whole spec file."""

from typing import Annotated

from pydantic import Field

from studyspec.language.schema.base import Integer, MonthRange, Name, Names, Section
from studyspec.language.schema.domain import Domain, Splits
from studyspec.language.schema.forecasts import ForecastSpec
from studyspec.language.schema.models import ModelSpec
from studyspec.language.schema.rules import (
    Bootstrap,
    BranchAmendment,
    ConsultationSpec,
    DiagnosticSpec,
    FinalTest,
    Thresholds,
)
from studyspec.language.schema.runs import EnsembleSpec, Protocol, RungSpec, RunSpec, TwinSpec
from studyspec.language.schema.stores import StoreSpec


class Spec(Section):
    """A studyspec study."""

    studyspec: Annotated[Integer, Field(ge=1, le=1)] = Field(description="The language's version.")
    study: Name = Field(description="The study's name.")
    title: str | None = Field(None, description="The question that it asks.")
    uses: Names = Field(
        (),
        description=(
            "Specs whose definitions it inherits, relative to this file. A bare name may be a shipped spec."
        ),
    )
    domain: Domain = Field(Domain(), description="Grid and window length.")
    splits: Splits | None = Field(None, description="Required unless inherited.")
    stores: dict[Name, StoreSpec] = Field({}, description="Required unless inherited.")
    target: str | None = Field(None, description="The truth; optional when one store is observed.")
    models: dict[Name, ModelSpec] = Field({}, description="Networks and estimators.")
    protocols: dict[Name, Protocol] = Field({}, description="Training recipes.")
    rungs: dict[Name, RungSpec] = Field({}, description="Pretraining runs.")
    candidates: dict[Name, RunSpec] = Field({}, description="Runs that train on observed months.")
    twins: dict[Name, TwinSpec] = Field({}, description="Candidates repeated with inputs zeroed.")
    forecasts: dict[Name, ForecastSpec] = Field({}, description="Runs that come as files.")
    ensembles: dict[Name, EnsembleSpec] = Field({}, description="Runs that combine others.")
    diagnostics: dict[Name, DiagnosticSpec] = Field({}, description="Training-only measurements.")
    baselines: Names = Field(
        ("persistence", "zero", "lim", "damped_persistence", "seasonal_lim"),
        min_length=1,
        description="The built-in runs that every look scores. A study of ensembles adds `climatology`.",
    )
    thresholds: dict[Name, Thresholds] = Field({}, description="Adoption rules.")
    bootstrap: Bootstrap = Field(Bootstrap(), description="How intervals are made.")
    budget: Annotated[Integer, Field(ge=0)] = Field(2, description="Looks at the validation split.")
    consultations: dict[Name, ConsultationSpec] = Field({}, description="Declared comparisons.")
    amendments: tuple[BranchAmendment, ...] = Field((), description="Branches taken against the rule.")
    case_studies: dict[Name, MonthRange] = Field({}, description="Target months to draw; never in a rule.")
    final_test: FinalTest | None = Field(None, description="What `freeze` fixes.")
    assumptions: tuple[str, ...] = Field((), description="Printed in the report.")
