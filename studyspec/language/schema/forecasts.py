"""Forecasts that were made elsewhere."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from studyspec.language.schema.base import MonthRange, NonNegative, Number, Section, one_or_several
from studyspec.language.schema.domain import Index


class Convention(Section):
    """Neither key has a default: a forecast read one month off still looks plausible."""

    init: Literal["last_observed", "first_forecast"] = Field(description="The month that `init` names.")
    first_lead: Annotated[NonNegative, Field(le=1)] = Field(
        description="The `lead` of the first forecast month: 0, 0.5 or 1."
    )


Label = bool | int | float | str


class ForecastContents(Section):
    """Which values to take from a file."""

    variable: str | None = Field(
        None, description="The variable, column or sheet, when the choice is ambiguous."
    )
    select: dict[str, Annotated[tuple[Label, ...], BeforeValidator(one_or_several), Field(min_length=1)]] = (
        Field({}, description="Rows or coordinates to keep. Several models are a multi-model ensemble.")
    )
    missing_values: tuple[Number, ...] = Field(
        (), description="Codes for no forecast, besides the usual ones such as -9.99 and -999."
    )


class ForecastMeaning(Section):
    """How a file's values relate to the truth's anomalies."""

    values: Literal["anomalies", "absolute"] = Field("anomalies", description="What the file holds.")
    base: (
        Annotated[
            Annotated[Literal["target"], Tag("<word>")] | Annotated[MonthRange, Tag("<other>")],
            Discriminator(lambda value: "<word>" if value == "target" else "<other>"),
        ]
        | None
    ) = Field(
        None,
        description="The years that its anomalies refer to, or `target` if they are defined as the truth's.",
    )
    mean: Literal[1, 3] | None = Field(
        None, description="3 if the file holds three-month means, and 1 if it holds monthly values."
    )
    centred: bool = Field(False, description="With `mean: 3`, `lead` counts to the middle month.")
    debias: bool = Field(
        False, description="Remove each start month's and lead's mean error in the fitted months."
    )

    def mismatch(self, index: Index) -> tuple[str, str] | None:
        """Why the file's values cannot be taken as this index, and the fix."""
        if self.mean == 3 and (index.mean, index.centred) != (3, self.centred):
            kind, setting = ("centred", ", centred: true") if self.centred else ("trailing", "")
            cause = f"the file holds {kind} three-month means, and the index is defined otherwise"
            return cause, f"Define it alike under `domain.indices`, with `mean: 3{setting}`."
        if self.mean is None and index.centred:
            cause = (
                "the index is a centred three-month mean, and the spec does not say if the file's values are"
            )
            return cause, "Add `mean: 3, centred: true` if they are, or `mean: 1` if they are monthly."
        return None


class ForecastSpec(ForecastMeaning, ForecastContents, Convention):
    path: str = Field(description="NetCDF, a table as text, or an Excel workbook.")
    index: str = Field("nino34", description="The index that it forecasts, if it holds no maps.")
    optional: bool = Field(False, description="Leave it out of its comparisons if the file is missing.")

    @property
    def is_table(self) -> bool:
        suffixes = (".csv", ".tsv", ".txt", ".dat", ".data", ".ascii", ".xlsx", ".xlsm")
        return self.path.lower().removesuffix(".gz").endswith(suffixes)

    @property
    def gridded(self) -> bool:
        """Whether it may be. Only the file can tell if it is."""
        return not self.is_table and "index" not in self.model_fields_set and self.mean != 3
