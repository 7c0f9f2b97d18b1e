"""Where and when: the grid, the windows, the index boxes and the splits."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from studyspec.language.schema.base import Ascending, Count, Integer, MonthRange, Name, Number, Section
from studyspec.months import Months

TRAIN_TAIL_MONTHS = 60
MAX_GRID_SIDE = 384

Latitude = Annotated[Number, Field(ge=-90, le=90)]
Longitude = Annotated[Number, Field(ge=-360, le=720)]


class Box(Section):
    lat: Annotated[tuple[Latitude, Latitude], Ascending] = Field(description="Southern and northern edge.")
    lon: Annotated[tuple[Longitude, Longitude], Ascending] = Field(
        description="Western and eastern edge, in degrees east. Across Greenwich, write [-60, 20]."
    )

    @field_validator("lon")
    @classmethod
    def _once_around(cls, lon: tuple[float, float]) -> tuple[float, float]:
        if lon[1] - lon[0] > 360:
            raise ValueError("the longitudes span more than 360°")
        return lon

    def overlaps(self, other: "Box") -> bool:
        east_west = any(
            (b.lon[0] - a.lon[0]) % 360 < a.lon[1] - a.lon[0] for a, b in [(self, other), (other, self)]
        )
        return east_west and self.lat[0] < other.lat[1] and other.lat[0] < self.lat[1]


class Index(Box):
    """A box whose mean anomaly is scored like Niño-3.4."""

    leads: tuple[Count, Count] = Field((3, 14), description="First and last lead of its correlations.")
    mean: Literal[1, 3] = Field(1, description="3 averages each month with the two before it.")
    minus: Box | None = Field(None, description="A box to subtract, as for a dipole.")


NINO34 = Index(lat=(-5, 5), lon=(190, 240))
EQUATOR = Box(lat=(-5, 5), lon=(0, 360))


class Grid(Box):
    lat: Annotated[tuple[Latitude, Latitude], Ascending] = Field(
        (-30.0, 30.0), description="Southern and northern edge."
    )
    lon: Annotated[tuple[Longitude, Longitude], Ascending] = Field(
        (120.0, 280.0), description="Western and eastern edge, in degrees east."
    )
    grid: tuple[Count, Count] = Field((24, 48), description="Rows and columns, each a multiple of 8.")

    @field_validator("grid")
    @classmethod
    def _halves_three_times(cls, grid: tuple[int, int]) -> tuple[int, int]:
        if any(side % 8 or side > MAX_GRID_SIDE for side in grid):
            raise ValueError(f"rows and columns must be multiples of 8, up to {MAX_GRID_SIDE}")
        return grid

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
        return inside and all(self.cells(box))


class Domain(Grid):
    context: Annotated[Count, Field(le=60)] = Field(12, description="Months that a forecast sees.")
    horizon: Annotated[Count, Field(le=60)] = Field(14, description="Months that it predicts.")
    indices: dict[Name, Index] = Field({}, max_length=20, description="Index boxes besides `nino34`.")

    def space(self) -> Grid:
        return Grid(lat=self.lat, lon=self.lon, grid=self.grid)

    def boxes(self) -> dict[str, Index]:
        """Every index that can be scored here, with its leads cut to the horizon."""
        known = {"nino34": NINO34} if self.holds(NINO34) else {}
        return {
            name: box.model_copy(update={"leads": tuple(min(lead, self.horizon) for lead in box.leads)})
            for name, box in (known | self.indices).items()
        }

    def windows(self, months: Months) -> int:
        """How many forecast windows lie wholly inside the months."""
        return max(0, len(months) - self.context - self.horizon + 1)

    def masked_tail(self, months: Months) -> int:
        """How many of a store's last months a masked run is selected on: a tenth, and at least a window."""
        return max(self.context, len(months) // 10)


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
