"""Stores: where monthly fields come from, and what they may be used for."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from studyspec.language.schema.base import (
    Ascending,
    Count,
    Integer,
    MonthRange,
    Name,
    Names,
    NonNegative,
    Section,
    Seed,
)

SOLE_MEMBER = "main"
MAX_MEMBERS = 200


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


def _members_form(value: Any) -> str:
    return "<glob>" if isinstance(value, str) else "<mapping>"


Members = Annotated[
    Annotated[str, Tag("<glob>")]
    | Annotated[dict[str, Member], Field(min_length=1, max_length=MAX_MEMBERS), Tag("<mapping>")],
    Discriminator(_members_form),
]


class StoreSpec(Section):
    like: str | None = Field(None, description="A store whose settings this one starts from.")
    path: str | None = Field(None, description="A file, glob or Zarr store; absolute or under `--data`.")
    package: str | None = Field(None, description="An installed Python package that holds `path`.")
    members: Members | None = Field(
        None, description="An ensemble: a glob with one member per `source_id`, or a mapping of names."
    )
    simulator: Simulator | None = Field(None, description="Synthetic fields instead of files.")
    variable: str | None = Field(None, description="Needed only when the choice is ambiguous.")
    quantity: Name = Field("sst", description="What the field is, such as `sst` or `heat`.")
    depth_mean: Annotated[tuple[NonNegative, NonNegative], Ascending] | None = Field(
        None, description="Average over these depths, in metres."
    )
    regrid: Literal["bilinear", "conservative"] = Field("bilinear", description="How to reach the grid.")
    allowed_use: Literal["observed", "pretrain_only", "pretrain_forecast"] | None = Field(
        None, description="`pretrain_only` serves masked rungs, `pretrain_forecast` any rung."
    )
    simulation_calendar: bool = Field(False, description="Its months are a model's, so no seal applies.")
    months: MonthRange | None = Field(None, description="The months of a pretraining store.")
    climatology: MonthRange | None = Field(None, description="Default: the train split, or `months`.")
    detrend: bool = Field(False, description="Remove each cell's linear trend.")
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

    def member_names(self) -> tuple[str, ...] | None:
        """The sorted members, or None where only the data can tell."""
        if self.simulator:
            return tuple(sorted(self.simulator.members))
        if isinstance(self.members, dict):
            return tuple(sorted(self.members))
        return None if self.members else (SOLE_MEMBER,)
