"""Forecasts of maps or of an index in a NetCDF file."""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, Literal

import numpy as np
import xarray as xr

from studyspec.months import Months
from studyspec.runtime.sources.archives.axes import Axes, find_axes
from studyspec.runtime.sources.archives.stored import (
    Request,
    Stored,
    choose_variable,
    in_memory,
    mask_codes,
    select_key,
    selected,
)
from studyspec.runtime.sources.field_reader import Cropper
from studyspec.runtime.sources.layout import Layout, coordinate, labels_of
from studyspec.runtime.sources.names import listed, named
from studyspec.runtime.sources.opening import Unreadable, failing_as
from studyspec.runtime.sources.regrid.crop import Crop, Indices
from studyspec.runtime.sources.values import Tally, Values, in_celsius, resolution, stated_units, unpack

_BLOCK_VALUES = 8_000_000
_DERIVED = ("_probability", "_mean", "_observed", "_weight")
_YEARS = r"(\d{4})\s*(?:-|–|\.\.|to|/)\s*(\d{4})(?: (?:climatology|mean|base period))?\W*"
_BASE_ATTRIBUTE = re.compile("clim|base|anom|reference_period", re.IGNORECASE)
_BASE_PHRASE = re.compile(
    rf"(?:relative to|w\.?r\.?t\.?|respect to|base period:?)(?: the)? {_YEARS}$", re.IGNORECASE
)


def stored_in_netcdf(dataset: xr.Dataset, file: str, request: Request) -> Stored:
    dataset = _select(dataset, request)
    axes, others = _choose(dataset, request)
    maps = _layout(axes)
    _check_dimensions(axes, maps)
    reader, tally = _Reader(axes, maps, request), Tally()
    mere_time = axes.time.lower() in ("time", "date") and not axes.text(axes.time, "standard_name")
    shape = f"{axes.variable}({', '.join(map(str, axes.field.dims))})"
    return Stored(
        layout=f"{'maps' if maps else 'an index'}, as {shape}",
        variable=axes.variable,
        others=others,
        inits=axes.inits(),
        leads=axes.leads(),
        models=reader.models,
        valid=axes.valid(),
        load=reader.maps if maps else in_memory(reader.index(tally)),
        where=lambda _: file,
        notes=(f"Its `{axes.time}` was taken as each forecast's start.",) * mere_time,
        gridded=bool(maps),
        base=_base(axes),
        exported_from=tuple(str(dataset.attrs.get("checkpoint_sha256", "")).split()),
        tally=tally,
    )


def forecasts_in(dataset: xr.Dataset, variable: str | None) -> dict[str, Axes]:
    """The variables with starts and leads, less times and what `forecast` derives from its members."""
    numeric = [
        str(name)
        for name, one in dataset.data_vars.items()
        if one.dtype.kind in "iuf" and " since " not in str(one.attrs.get("units"))
    ]
    found = {name: axes for name in numeric if (axes := find_axes(dataset, name))}
    return {
        name: axes
        for name, axes in found.items()
        if name not in (axes.time, axes.lead, axes.member)
        if name == variable
        or not any(name.endswith(end) and name.removesuffix(end) in found for end in _DERIVED)
    }


def _select(dataset: xr.Dataset, request: Request) -> xr.Dataset:
    labels = (name for name, one in dataset.variables.items() if one.ndim <= 1 + (one.dtype == "S1"))
    names = list(dict.fromkeys(map(str, (*dataset.dims, *labels))))
    kept: dict[Hashable, Any] = {}
    for key, wanted in request.contents.select.items():
        name = select_key(key, names)
        found = selected(name, labels_of(dataset, name), wanted)
        kept |= {dim: found & kept.get(dim, True) for dim in _along(dataset, name)}
    if not all(found.any() for found in kept.values()):
        raise Unreadable("has nothing that meets all of `select`. Loosen it.")
    return dataset.isel({dim: np.flatnonzero(found) for dim, found in kept.items()})


def _choose(dataset: xr.Dataset, request: Request) -> tuple[Axes, tuple[str, ...]]:
    if not (found := forecasts_in(dataset, request.contents.variable)):
        raise Unreadable(
            "has no variable with starts and leads. Name those dimensions `init` and `lead`. "
            f"It has {listed(map(str, dataset.dims))}."
        )
    names = sorted(found, key=lambda name: -found[name].field.ndim)
    maps = [name for name in names if _layout(found[name])]
    indices = [name for name in names if name not in maps]
    if request.index and (not indices or named(request.contents.variable or "", maps)):
        raise Unreadable(
            f"holds {listed(maps)} as maps, not as the index {request.index}. Remove `index`: "
            "the study takes its indices from the maps."
        )
    if _is_ours(dataset) and request.index and not request.contents.variable:
        request = replace(request, contents=request.contents.model_copy(update={"variable": request.index}))
    candidates = indices if request.index else names if request.contents.variable else maps or indices
    variable, others = choose_variable(candidates, request, "variable")
    if variable in maps and request.grid.series:
        raise Unreadable(
            f"holds {variable} as maps, but the study's target is series, which have no grid. "
            "Name the file's forecast of one series with `index`."
        )
    return found[variable], others


def _layout(axes: Axes) -> Layout | None:
    """None for an index, which may keep a position of length 1."""
    lat, lon = (coordinate(axes.dataset, axes.variable, kind) for kind in ("latitude", "longitude"))
    if not lat and {"S", "L", "Y", "X"} <= {*axes.field.dims} & {*axes.dataset.coords}:
        lat, lon = "Y", "X"  # the IRI Data Library's, even once their units are lost
    if not (lat and lon) or axes.dataset[lat].size * axes.dataset[lon].size == 1:
        return None
    layout = Layout(axes.dataset, axes.variable, axes.time, lat, lon, None)
    return layout if len(layout.plane) == 2 else None


def _check_dimensions(axes: Axes, maps: Layout | None) -> None:
    for name in (name for name, size in axes.field.sizes.items() if not size):
        raise Unreadable(f"has nothing along its dimension {name}. Get the file again.")
    roles = axes.time, axes.lead, axes.member, axes.model
    known = {*(dim for name in roles for dim in _along(axes.dataset, name)), *(maps.plane if maps else ())}
    unknown = [str(name) for name, size in axes.field.sizes.items() if name not in known and size != 1]
    for name in (axes.time, axes.lead, *unknown):
        if name not in axes.dataset.variables:
            raise Unreadable(f"gives no values for its dimension {name}. Add that coordinate.")
    for name in unknown:
        raise Unreadable(
            f"has a dimension {name}, which is not a start, lead, member, model, latitude or longitude. "
            f"Choose one entry, as in `select: {{{name}: {labels_of(axes.dataset, name)[0]}}}`."
        )


def _along(dataset: xr.Dataset, name: str | None) -> tuple[Hashable, ...]:
    """A coordinate's dimension. A second one would be the letters of its text."""
    return dataset[name].dims[:1] if name else ()


def _is_ours(dataset: xr.Dataset) -> bool:
    return str(dataset.attrs.get("source", "")).startswith("studyspec")


def _base(axes: Axes) -> Months | Literal["target"] | None:
    if _is_ours(axes.dataset):
        return "target"
    stated = set()
    for key, value in (*axes.dataset.attrs.items(), *axes.field.attrs.items()):
        text = str(value).strip()
        match = (_BASE_ATTRIBUTE.search(str(key)) and re.fullmatch(_YEARS, text)) or _BASE_PHRASE.search(text)
        if match and len(re.findall(r"\d{4}", text)) == 2 and match[1] <= match[2]:
            stated.add(Months.parse(f"{match[1]}..{match[2]}"))
    return stated.pop() if len(stated) == 1 else None


class _Reader:
    """A variable's values. Its realizations are numbered model by model."""

    def __init__(self, axes: Axes, maps: Layout | None, request: Request) -> None:
        self._axes, self._maps, self._request = axes, maps, request
        roles = {"_init": axes.time, "_lead": axes.lead, "_model": axes.model, "_member": axes.member}
        dims = [(*_along(axes.dataset, name), absent)[0] for absent, name in roles.items()]
        self._init, self._lead, model, member = dims
        # A file may name each member's model, in place of having a dimension for it.
        self._across = ("_model" if model == member else model), member
        counts = (range(axes.field.sizes.get(dim, 1)) for dim in self._across)
        self._places = np.array(list(product(*counts))).reshape(-1, 2)
        names = labels_of(axes.dataset, axes.model) if axes.model else [""]
        self.models = tuple(names[at] for at in self._places[:, int(model == member)])

    def index(self, tally: Tally) -> Values:
        """All of it, as (init, realization, lead)."""
        raw = self._raw({}, [self._init, *self._across, self._lead])
        return self._decoded(raw.reshape(len(raw), -1, raw.shape[-1]), tally)

    def maps(self, init: int, leads: Indices, realizations: Indices, tally: Tally) -> Values:
        """As many members at once as a block holds, which for a regional study is all of a model's."""
        crop, places = self._crop, self._places[realizations]
        size = len(leads) * (np.ptp(crop.rows) + 1) * (np.ptp(crop.columns) + 1)
        batches = places[:, 0] * len(self._places) + places[:, 1] // max(1, _BLOCK_VALUES // size)
        blocks = [self._block(init, leads, places[batches == batch], tally) for batch in np.unique(batches)]
        return np.concatenate(blocks)

    @cached_property
    def _crop(self) -> Crop:
        assert self._maps
        return Cropper(self._request.grid, "bilinear")(self._maps)

    def _block(self, init: int, leads: Indices, places: Indices, tally: Tally) -> Values:
        assert self._maps
        crop, order = self._crop, [self._across[1], self._lead, *self._maps.plane]
        wanted = places[:, 1], leads, crop.rows, crop.columns
        window = {dim: slice(at.min(), at.max() + 1) for dim, at in zip(order, wanted, strict=True)}
        raw = self._raw(window | {self._init: init, self._across[0]: places[0, 0]}, order)
        for axis, at in enumerate(wanted):
            raw = raw.take(at - at.min(), axis) if np.any(np.diff(at) != 1) else raw
        members = self._decoded(raw.reshape(len(places), len(leads), -1).take(crop.used, axis=-1), tally)
        # One member's maps at a time stay in the processor's cache.
        return np.stack([crop.regrid(np.ascontiguousarray(one.T)).T for one in members], dtype=np.float32)

    def _raw(self, window: dict[Hashable, Any], order: list[Hashable]) -> np.ndarray:
        field = self._axes.field
        with failing_as("cannot be read"):
            block = field.isel({dim: 0 for dim in field.dims if dim not in order} | window, "ignore").load()
        absent = [axis for axis, dim in enumerate(order) if dim not in block.dims]
        return np.expand_dims(block.transpose(*order, missing_dims="ignore").to_numpy(), absent)

    def _decoded(self, raw: np.ndarray, tally: Tally) -> Values:
        field = self._axes.field
        values = unpack(raw, field.attrs, tally).astype(np.float32, copy=False)
        values = mask_codes(values, self._request, tally, resolution(field.attrs, field.dtype))
        return in_celsius(values, stated_units(self._axes.dataset, self._axes.variable))
