"""Where and when: the grid, the windows, the index boxes and the splits."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from studyspec.language.schema.base import (
    Ascending,
    Count,
    Integer,
    MonthRange,
    Name,
    Number,
    Section,
    word_or_other,
)
from studyspec.months import Months

TRAIN_TAIL_MONTHS = 60
MAX_GRID_SIDE = 384

Latitude = Annotated[Number, Field(ge=-90, le=90)]
Longitude = Annotated[Number, Field(ge=-360, le=720)]


def _once_around(lon: tuple[float, float]) -> tuple[float, float]:
    if lon[1] - lon[0] > 360:
        raise ValueError("the longitudes span more than 360°")
    return lon


Latitudes = Annotated[tuple[Latitude, Latitude], Ascending]
Longitudes = Annotated[tuple[Longitude, Longitude], Ascending, AfterValidator(_once_around)]
Side = Annotated[Count, Field(le=MAX_GRID_SIDE)]


class Box(Section):
    lat: Latitudes = Field(description="Southern and northern edge.")
    lon: Longitudes = Field(
        description="Western and eastern edge, in degrees east. Across Greenwich, write [-60, 20]."
    )

    def overlaps(self, other: "Box") -> bool:
        east_west = any(
            (b.lon[0] - a.lon[0]) % 360 < a.lon[1] - a.lon[0] for a, b in [(self, other), (other, self)]
        )
        return east_west and self.lat[0] < other.lat[1] and other.lat[0] < self.lat[1]


class IndexBox(Section):
    """Where an index is taken. `nino34` and the series of a store need no box."""

    lat: Latitudes | None = Field(None, description="Southern and northern edge.")
    lon: Longitudes | None = Field(None, description="Western and eastern edge, in degrees east.")
    minus: Box | None = Field(None, description="A box to subtract, as for a dipole.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.lat is None) != (self.lon is None) or (self.minus and not self.lat):
            raise ValueError("a box needs both `lat` and `lon`")
        return self

    @property
    def boxes(self) -> list[Box]:
        """Its own, and then any that is subtracted."""
        own = [Box(lat=self.lat, lon=self.lon)] if self.lat and self.lon else []
        return [*own, *filter(None, [self.minus])]


Categories = Annotated[
    Annotated[Literal["terciles"], Tag("<word>")]
    | Annotated[tuple[Number, Number], Ascending, Tag("<other>")],
    Discriminator(word_or_other),
]


class Index(IndexBox):
    """A box's mean anomaly, or a series, which is scored like Niño-3.4."""

    leads: tuple[Count, Count] = Field((3, 14), description="First and last lead of its correlations.")
    mean: Literal[1, 3] = Field(1, description="3 averages each month with the two before it.")
    centred: bool = Field(False, description="With `mean: 3`, take the month before and the month after.")
    categories: Categories = Field(
        (-0.5, 0.5), description="The two edges between three categories, or each season's `terciles`."
    )

    def last_lead(self, horizon: int) -> int:
        """A centred mean needs the following month's forecast too."""
        return horizon - self.centred


def _with_nino34_box(indices: Any) -> Any:
    own = indices.get("nino34") if isinstance(indices, dict) else None
    if not isinstance(own, dict) or own.get("lat") or own.get("lon"):
        return indices
    return indices | {"nino34": own | {"lat": NINO34.lat, "lon": NINO34.lon}}


NINO34 = Index(lat=(-5, 5), lon=(190, 240))
EQUATOR = Box(lat=(-5, 5), lon=(0, 360))
WithNino34Box = BeforeValidator(_with_nino34_box)


class Grid(Box):
    lat: Latitudes = Field((-30.0, 30.0), description="Southern and northern edge.")
    lon: Longitudes = Field((120.0, 280.0), description="Western and eastern edge, in degrees east.")
    grid: tuple[Side, Side] = Field(
        (24, 48), description="Rows and columns. The Earthformer and the wavelets need multiples of 8."
    )
    series: SkipJsonSchema[tuple[str, ...]] = ()
    """Named series lie side by side in one row, so that whatever is done to each cell is done to them."""

    @staticmethod
    def of_series(names: Sequence[str]) -> "Grid":
        return Grid(grid=(1, len(names)), series=tuple(names))

    @property
    def in_eights(self) -> bool:
        """Whether it can be halved three times."""
        return not (self.series or self.grid[0] % 8 or self.grid[1] % 8)

    def place(self, cell: int) -> str:
        row, column = divmod(cell, self.grid[1])
        if self.series:
            return f"the series `{self.series[cell]}`"
        return f"latitude {self.latitudes()[row]:.4g}, longitude {self.longitudes()[column]:.4g}"

    def latitudes(self) -> list[float]:
        """Cell centres, south to north."""
        return _centres(*self.lat, self.grid[0])

    def longitudes(self) -> list[float]:
        """Cell centres, west to east."""
        return _centres(*self.lon, self.grid[1])

    def cells(self, box: Box) -> tuple[list[int], list[int]]:
        """The rows and the columns whose centres lie in the box."""
        west, east = box.lon
        rows = [i for i, lat in enumerate(self.latitudes()) if box.lat[0] <= lat <= box.lat[1]]
        return rows, [j for j, lon in enumerate(self.longitudes()) if (lon - west) % 360 <= east - west]

    def holds(self, box: Box) -> bool:
        """Whether the whole box lies in the domain and has a cell."""
        width = self.lon[1] - self.lon[0]
        reach = (box.lon[0] - self.lon[0]) % 360 + box.lon[1] - box.lon[0]
        inside = self.lat[0] <= box.lat[0] and box.lat[1] <= self.lat[1] and (reach <= width or width == 360)
        return inside and all(self.cells(box)) and not self.series

    def has(self, name: str, index: IndexBox) -> bool:
        return name in self.series or (bool(index.boxes) and all(map(self.holds, index.boxes)))


class Domain(Grid):
    context: Annotated[Count, Field(le=60)] = Field(12, description="Months that a forecast sees.")
    horizon: Annotated[Count, Field(le=60)] = Field(14, description="Months that it predicts.")
    indices: Annotated[dict[Name, Index], WithNino34Box] = Field(
        {}, max_length=100, description="Index boxes besides `nino34`, and the settings of any index."
    )

    def space(self) -> Grid:
        return Grid(lat=self.lat, lon=self.lon, grid=self.grid, series=self.series)

    def on(self, grid: Grid) -> "Domain":
        """The same windows on another grid, with the indices that can be had there."""
        indices = {name: index for name, index in self.indices.items() if grid.has(name, index)}
        return self.model_copy(
            update={key: getattr(grid, key) for key in Grid.model_fields} | {"indices": indices}
        )

    def scored_indices(self) -> Mapping[str, Index]:
        """Every index that can be scored here, with its leads cut to the horizon."""
        return _scored_indices(self.space(), tuple(self.indices.items()), self.horizon)

    def windows(self, months: Months) -> int:
        """How many forecast windows lie wholly inside the months."""
        return max(0, len(months) - self.context - self.horizon + 1)

    def masked_tail(self, months: Months) -> int:
        """How many of a store's last months a masked run is selected on: a tenth, and at least a window."""
        return max(self.context, len(months) // 10)


@lru_cache(maxsize=64)
def _scored_indices(grid: Grid, declared: tuple[tuple[str, Index], ...], horizon: int) -> Mapping[str, Index]:
    usual = dict.fromkeys(grid.series, Index()) or ({"nino34": NINO34} if grid.has("nino34", NINO34) else {})
    return {
        name: index.model_copy(
            update={"leads": tuple(min(lead, index.last_lead(horizon)) for lead in index.leads)}
        )
        for name, index in (usual | dict(declared)).items()
    }


class Folds(Section):
    scheme: Literal["fixed", "rolling", "blocked"] = Field(
        description="A fold is fitted on the train months, on all earlier months, or on all other months."
    )
    months: Count | None = Field(None, description="Consecutive months of issue in a fold.")
    gap: Annotated[Integer, Field(ge=0, le=600)] = Field(
        12, description="`blocked`: months after a fold's last target that are left out too."
    )


class Splits(Section):
    train: MonthRange | None = Field(None, description="Months to fit on. Optional with `blocked` folds.")
    validation: MonthRange = Field(description="Months that only a declared consultation opens.")
    test: MonthRange | None = Field(None, description="Months that stay sealed until `final-test`.")
    folds: Folds | None = Field(
        None, description="Judge by a hindcast, in which every fold is fitted afresh."
    )
    development: MonthRange | None = Field(
        None, description="The train months that `--no-consult` scores in folds. Default: the last third."
    )

    @property
    def earliest(self) -> Months:
        return self.train or self.validation

    def named(self) -> list[tuple[str, Months]]:
        found = {"train": self.train, "validation": self.validation, "test": self.test}
        return [(name, months) for name, months in found.items() if months]


def _centres(low: float, high: float, count: int) -> list[float]:
    return [low + (high - low) * (i + 0.5) / count for i in range(count)]
