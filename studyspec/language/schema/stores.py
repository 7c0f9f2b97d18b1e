"""Stores: where monthly fields and series come from, and what they may be used for."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, JsonValue, Tag, model_validator

from studyspec.language.schema.base import (
    Ascending,
    Count,
    Integer,
    MonthRange,
    Name,
    Names,
    NonNegative,
    Number,
    Section,
    Seed,
    Sha256,
)
from studyspec.language.schema.domain import Grid, IndexBox, WithNino34Box

SOLE_MEMBER = "main"
MAX_MEMBERS = 200
MAX_SERIES = 100
PANGEO = "https://storage.googleapis.com/cmip6/pangeo-cmip6.csv"

Address = Annotated[str, Field(pattern=r"^https?://\S+$")]


def _numbered(members: Any) -> Any:
    if type(members) is not int:
        return members
    if not 1 <= members <= MAX_MEMBERS:
        raise ValueError(f"a simulator has 1 to {MAX_MEMBERS} members")
    return [f"sim{number}" for number in range(1, members + 1)]


class Simulator(Section):
    """The built-in recharge oscillator. Stores with the same seed and members are paired."""

    members: Annotated[Names, BeforeValidator(_numbered, json_schema_input_type=int | list[str])] = Field(
        (SOLE_MEMBER,), min_length=1, description="A count, which gives sim1, sim2 and so on, or names."
    )
    seed: Seed = Field(0, description="Chooses the members' physics and weather.")
    shift: Annotated[Integer, Field(ge=-120, le=120)] = Field(
        0, description="Delays the field by this many months, to plant a phase error."
    )


class Member(Section):
    path: str | None = Field(None, description="The member's file, glob or Zarr store.")
    institution: str | None = Field(None, description="Who built the model.")
    units: str | None = Field(None, description="This member's true units, in place of the store's `units`.")


def _members_form(value: Any) -> str:
    return "<glob>" if isinstance(value, str) else "<mapping>"


MembersOrigin = Annotated[
    Annotated[str, Tag("<glob>")]
    | Annotated[dict[str, Member], Field(min_length=1, max_length=MAX_MEMBERS), Tag("<mapping>")],
    Discriminator(_members_form),
]


class Download(Section):
    """Where `fetch` gets the files that `path` names."""

    url: Address | None = Field(None, description="May hold `{year}` and `{month}`: one file for each.")
    cds: str | None = Field(None, description="A Climate Data Store dataset, instead of a `url`.")
    request: dict[str, JsonValue] = Field({}, description="The `cdsapi` request, less its years and months.")
    months: MonthRange | None = Field(None, description="The months to get. Default: the store's `months`.")
    sha256: dict[str, Sha256] = Field({}, description="Checksums, by file name.")

    @model_validator(mode="after")
    def _one_origin(self) -> "Download":
        if (self.url is None) == (self.cds is None):
            raise ValueError("give either `url` or `cds`")
        return self


class Catalog(Section):
    """A query of the Pangeo CMIP6 catalogue, with one member for each model."""

    variable: Name = Field("tos", description="The `variable_id`, such as `tos` or `thetao`.")
    experiment: Name = Field("historical", description="The `experiment_id`.")
    variant: Name = Field("r1i1p1f1", description="The `member_id`.")
    table: Name = Field("Omon", description="The `table_id`.")
    url: Address = Field(PANGEO, description="The catalogue's CSV file.")


class LatestYears(Section):
    years: Annotated[Count, Field(le=1000)] = Field(description="How many of the latest fitted years.")


def _mapping_or_text(value: Any) -> str:
    return "<mapping>" if isinstance(value, dict | LatestYears) else "<text>"


def _degree(value: Any) -> Any:
    if value not in (True, False, "linear", "quadratic"):
        raise ValueError("expected `true`, `false` or `quadratic`")
    return True if value == "linear" else value


Climatology = Annotated[
    Annotated[MonthRange, Tag("<text>")] | Annotated[LatestYears, Tag("<mapping>")],
    Discriminator(_mapping_or_text),
]
Detrending = Annotated[bool | Literal["quadratic"], BeforeValidator(_degree)]


def _named_alike(series: Any) -> Any:
    return {str(name): name for name in series} if isinstance(series, list) else series


SeriesNames = Annotated[
    dict[Name, str],
    Field(max_length=MAX_SERIES),
    BeforeValidator(_named_alike, json_schema_input_type=dict[str, str] | list[str]),
]


class StoreSpec(Section):
    like: str | None = Field(None, description="A store whose settings this one starts from.")
    path: str | None = Field(None, description="A file, glob or Zarr store; absolute or under `--data`.")
    package: str | None = Field(None, description="An installed Python package that holds `path`.")
    members: MembersOrigin | None = Field(
        None, description="An ensemble: a glob with one member per `source_id`, or a mapping of names."
    )
    simulator: Simulator | None = Field(None, description="Synthetic fields instead of files.")
    catalog: Catalog | None = Field(
        None, description="An ensemble that `fetch` gets from Pangeo; a `members` mapping names its models."
    )
    download: Download | None = Field(None, description="Where `fetch` gets the files.")
    variable: str | None = Field(None, description="Needed only when the choice is ambiguous.")
    series: SeriesNames = Field(
        {}, description="Index series in place of a field: your name for each variable or column."
    )
    member_dimension: str | None = Field(
        None, description="With `series`: the dimension or column that tells an ensemble's members apart."
    )
    domain: Grid | None = Field(None, description="An input's own region and grid. Default: the study's.")
    indices: Annotated[dict[Name, IndexBox], WithNino34Box] = Field(
        {},
        max_length=MAX_SERIES,
        description="The boxes that it gives a model with `representation: indices`. Default: the domain's.",
    )
    quantity: Name = Field("sst", description="What the field is, such as `sst` or `heat`.")
    depth_mean: Annotated[tuple[NonNegative, NonNegative], Ascending] | None = Field(
        None, description="Average over these depths, in metres."
    )
    regrid: Literal["bilinear", "conservative"] = Field("bilinear", description="How to reach the grid.")
    units: str | None = Field(
        None, description="The true units, where the file's are wrong. `auto` tells kelvin from °C by value."
    )
    stamped_in: Literal["same_month", "next_month"] | None = Field(
        None, description="Says that the steps are monthly means, and where their time stamps lie."
    )
    missing_values: tuple[Number, ...] = Field((), description="Undeclared values that mean land or no data.")
    missing_tolerance: Annotated[NonNegative, Field(lt=0.5)] = Field(
        0.02, description="The share of months in which an ocean cell may be missing, and is filled."
    )
    missing_as_land: bool = Field(False, description="Past the tolerance, make a cell land; do not refuse.")
    allowed_use: Literal["observed", "pretrain_only", "pretrain_forecast"] | None = Field(
        None, description="`pretrain_only` serves masked rungs, `pretrain_forecast` any rung."
    )
    simulation_calendar: bool = Field(False, description="Its months are a model's, so no seal applies.")
    months: MonthRange | None = Field(None, description="The months of a pretraining store.")
    climatology: Climatology | None = Field(
        None, description="Months, or `{years: N}` for the latest fitted years. Default: all fitted months."
    )
    detrend: Detrending = Field(False, description="Remove each cell's trend: `true` is linear.")
    holdout: Names = Field((), description="Members that never train.")
    modes: Annotated[Count, Field(le=200)] | None = Field(
        None, description="Reduce an extra input to this many leading EOFs."
    )
    quantile_map: str | None = Field(
        None, description="Map each channel of an extra input onto this store's distribution."
    )
    credit: str | None = Field(None, description="Producer and terms, printed in the report.")

    @property
    def simulated(self) -> bool:
        return self.simulation_calendar or self.simulator is not None

    def for_member(self, name: str) -> "StoreSpec":
        """The settings that read one member's files."""
        member = self.members.get(name) if isinstance(self.members, dict) else None
        return self.model_copy(update={"units": member.units}) if member and member.units else self

    def member_names(self) -> tuple[str, ...] | None:
        """The sorted members, or None where only the data can tell."""
        if self.simulator:
            return tuple(sorted(self.simulator.members))
        if isinstance(self.members, dict):
            return tuple(sorted(self.members))
        return None if self.members or self.catalog or self.member_dimension else (SOLE_MEMBER,)
