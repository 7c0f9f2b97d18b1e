"""Which variable to read, and what its dimensions mean, from CF metadata."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from cf_xarray.criteria import coordinate_criteria
from numpy.typing import NDArray

from studyspec.language.schema.stores import StoreSpec
from studyspec.runtime.sources.opening import Unreadable, failing_as
from studyspec.runtime.sources.values import is_temperature, unpack

VERSIONS = "expver"
"""ERA5's dimension of final and preliminary data, of which one is filled in each month."""

_USUAL_NAMES = {
    "latitude": {"lat", "latitude", "nav_lat", "tlat", "geolat"},
    "longitude": {"lon", "longitude", "nav_lon", "tlong", "geolon"},
    "time": {"time", "valid_time", "date", "time_counter", "t"},
    "vertical": {"lev", "level", "depth", "deptht", "z", "z_t", "zlev", "olevel", "st_ocean"},
}
_AXES = {"time": ("T",), "vertical": ("Z",)}
_RANKS = {"latitude": (1, 2), "longitude": (1, 2), "time": (0, 1), "vertical": (1,)}
_STANDARD_NAMES = {
    "sst": {"sea_surface_temperature", "sea_surface_foundation_temperature"},
    "heat": {
        "sea_water_potential_temperature",
        "sea_water_temperature",
        "sea_water_conservative_temperature",
    },
}


@dataclass(frozen=True)
class Dated:
    """A variable and its time axis."""

    dataset: xr.Dataset
    variable: str
    time: str

    @property
    def field(self) -> xr.Variable:
        return self.dataset.variables[self.variable]

    def dims(self, name: str | None) -> tuple[Hashable, ...]:
        return self.dataset.variables[name].dims if name else ()

    def text(self, name: str, attribute: str) -> str:
        return text_of(self.dataset.variables[name], attribute)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A coordinate's values."""
        variable = self.dataset.variables[name]
        if variable.dtype.kind not in "iuf":
            raise Unreadable(f"holds text in its coordinate {name}. Rewrite it as numbers with CF units.")
        with failing_as(f"has an unreadable coordinate {name}"):
            packing = {key: value for key, value in variable.attrs.items() if not key.startswith("valid_")}
            return np.asarray(unpack(np.atleast_1d(variable.values), packing), np.float64)

    def bounds(self, name: str) -> tuple[str, NDArray[np.float64]] | None:
        """The name and the (cell, 2) values of a coordinate's bounds, if it has usable ones."""
        for key in (self.text(name, "bounds"), f"{name}_bnds", f"{name}_bounds", f"{name}_bound"):
            if key in self.dataset.variables:
                edges, dims = self.numbers(key), self.dims(key)
                if self.dims(name) and dims[-1:] == self.dims(name):
                    edges = np.swapaxes(edges, -1, 0)
                if edges.size and edges.shape[-1] == 2:  # concatenation may have added a time dimension
                    return key, np.sort(edges.reshape(-1, self.dataset.variables[name].size, 2)[0])
        return None


@dataclass(frozen=True)
class Layout(Dated):
    """A variable of maps."""

    lat: str
    lon: str
    depth: str | None

    @property
    def plane(self) -> tuple[Hashable, ...]:
        """The dimensions of the rows and the columns."""
        return tuple(dict.fromkeys(self.dims(self.lat) + self.dims(self.lon)))

    @property
    def curvilinear(self) -> bool:
        return len(self.dims(self.lat)) == 2


def find_layout(dataset: xr.Dataset, spec: StoreSpec) -> Layout:
    variable = _choose_variable(dataset, spec)
    lat, lon, time, depth = (coordinate(dataset, variable, kind) for kind in _RANKS)
    if not (lat and lon):
        raise Unreadable(f"has no latitude and longitude for {variable}. A store needs monthly maps.")
    if not time:
        raise Unreadable(f"has no time axis for {variable}. A store needs monthly maps.")
    layout = Layout(dataset, variable, time, lat, lon, depth)
    _check_dimensions(layout)
    return layout


def labels_of(dataset: xr.Dataset, name: str) -> list[str]:
    """A coordinate's entries as text. A dimension without a coordinate counts from 0."""
    with failing_as(f"has an unreadable coordinate {name}"):
        entries = dataset[name].to_numpy()
    if entries.dtype == "S1":  # classic files spell text letter by letter
        entries = np.array([b"".join(letters) for letters in np.atleast_2d(entries)])
    if entries.dtype.kind == "S":
        entries = np.char.decode(entries, errors="replace")
    return [
        str(entry).strip().removesuffix(".0" if entries.dtype.kind == "f" else "") for entry in entries.flat
    ]


def _check_dimensions(layout: Layout) -> None:
    if len(layout.plane) != 2:
        raise Unreadable(
            "is on an unstructured grid, or at scattered points. "
            "Use the model's regridded output (grid label `gr`), or remap it with `cdo remapcon`."
        )
    known = {*layout.plane, *layout.dims(layout.time), *layout.dims(layout.depth), VERSIONS}
    for name, size in layout.field.sizes.items():
        if name not in known and size != 1:
            raise Unreadable(
                f"has a dimension {name} of length {size}, which is not time, depth or space. "
                "Write one file for each of its entries, and list them under `members`."
            )


def _choose_variable(dataset: xr.Dataset, spec: StoreSpec) -> str:
    maps = [str(name) for name in dataset.data_vars if is_map(dataset, str(name))]
    if spec.variable:
        if spec.variable not in dataset.data_vars:
            raise Unreadable(f"has no variable {spec.variable}. Set `variable` to one of: {', '.join(maps)}.")
        return spec.variable
    if not maps:
        raise Unreadable(
            "has no variable with latitude and longitude. A store needs monthly maps, or else `series`."
        )
    series = [name for name in maps if set(dataset.variables[name].dims) & _time_dims(dataset, name)] or maps
    warm = [name for name in series if is_temperature(text_of(dataset.variables[name], "units"))]
    standard = _STANDARD_NAMES.get(spec.quantity, set())
    named = [name for name in series if text_of(dataset.variables[name], "standard_name") in standard]
    for choice in (series, named, warm if standard else []):
        if len(choice) == 1:
            return choice[0]
    raise Unreadable(
        f"has several fields, so the choice is ambiguous. Set `variable` to one of: {', '.join(series)}."
    )


def _time_dims(dataset: xr.Dataset, variable: str) -> set[Hashable]:
    time = coordinate(dataset, variable, "time")
    return set(dataset.variables[time].dims) if time else set()


def is_map(dataset: xr.Dataset, name: str) -> bool:
    variable = dataset.variables[name]
    is_bounds = any(text_of(other, "bounds") == name for other in dataset.variables.values())
    if variable.ndim < 2 or variable.dtype.kind not in "iuf" or is_bounds:
        return False
    position = [coordinate(dataset, name, kind) for kind in ("latitude", "longitude")]
    return all(position) and not any(_evidence(name, variable, kind) for kind in ("latitude", "longitude"))


def coordinate(dataset: xr.Dataset, name: str, kind: str) -> str | None:
    """The variable's likeliest coordinate of a kind. A 2-D position beats the 1-D axis beside it."""
    field = dataset.variables[name]
    listed = text_of(field, "coordinates").split()
    ranks = {
        str(key): (other.ndim, evidence, key in listed, key in field.dims)
        for key, other in dataset.variables.items()
        if key != name and other.ndim in _RANKS[kind] and set(other.dims) <= set(field.dims)
        if (evidence := _evidence(str(key), other, kind))
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def _evidence(name: str, variable: xr.Variable, kind: str) -> int:
    """How strongly a variable claims to be such a coordinate. Attributes outweigh a usual name."""
    criteria = {**coordinate_criteria[kind], "long_name": (), "axis": _AXES.get(kind, ())}
    declared = any(text_of(variable, key) in wanted for key, wanted in criteria.items())
    dated = kind == "time" and " since " in text_of(variable, "units")
    return 2 * declared + 2 * dated + (name.lower() in _USUAL_NAMES[kind])


def text_of(variable: xr.Variable, attribute: str) -> str:
    return str(variable.attrs.get(attribute, "")).strip()
