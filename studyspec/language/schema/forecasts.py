"""Forecasts that were made elsewhere."""

from typing import Annotated, Literal

from pydantic import Field

from studyspec.language.schema.base import NonNegative, Section


class Convention(Section):
    """Neither key has a default: a forecast read one month off still looks plausible."""

    init: Literal["last_observed", "first_forecast"] = Field(description="The month that `init` names.")
    first_lead: Annotated[NonNegative, Field(le=1)] = Field(
        description="The `lead` of the first forecast month: 0, 0.5 or 1."
    )


class ForecastSpec(Convention):
    path: str = Field(description="Anomalies, as gridded NetCDF or as a `.csv` file of one index.")
    variable: str | None = Field(None, description="The variable or column, when the choice is ambiguous.")
    index: str = Field("nino34", description="The index that a CSV file forecasts.")

    @property
    def gridded(self) -> bool:
        return not self.path.lower().endswith((".csv", ".tsv", ".txt"))
