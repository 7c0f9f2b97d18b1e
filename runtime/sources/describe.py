"""What a data file holds and how it would be read, from its metadata alone."""

import re
from dataclasses import dataclass, replace

import numpy as np

from studyspec.errors import InputError
from studyspec.hashing import Json
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months, month_name, spans
from studyspec.runtime.sources.dates import calendar_of
from studyspec.runtime.sources.depth import levels
from studyspec.runtime.sources.explanation import entry
from studyspec.runtime.sources.field_reader import Cropper, FieldReader, positions
from studyspec.runtime.sources.indices.store import series_files, stated_by_series, usable_steps
from studyspec.runtime.sources.indices.survey import holds_series, series_settings
from studyspec.runtime.sources.layout import Layout, find_layout
from studyspec.runtime.sources.locate import matches
from studyspec.runtime.sources.members import by_model, label, member_files
from studyspec.runtime.sources.names import listed
from studyspec.runtime.sources.opening import is_table, opened
from studyspec.runtime.sources.regrid.crop import Degrees, UnfitGrid
from studyspec.runtime.sources.regrid.curvilinear import without_placeholders
from studyspec.runtime.sources.regrid.rectilinear import longitude_range
from studyspec.runtime.sources.series import all_steps
from studyspec.runtime.sources.timeline import TimeStep, by_month, cadence, month_fault, stamp_doubt
from studyspec.runtime.sources.values import Attributes, is_temperature

_HEAT_DEPTHS = (0, 300)
_INSETS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4)
_MODEL_ATTRIBUTES = ("source_id", "model_id", "experiment_id", "model_doi_url", "case")
_KIND_ATTRIBUTES = ("product", "source_type", "activity_id", "project_id")


@dataclass(frozen=True)
class Description:
    name: str
    settings: Json
    """The keys of a store that reads the data, less `allowed_use`."""
    months: Months
    """The longest run of whole months that every member has."""
    lat: tuple[float, float]
    lon: tuple[float, float]
    domain: Grid
    """The default domain if the data covers it, and else its own extent."""
    facts: dict[str, str]
    """Headings and their texts, for printing."""
    warnings: tuple[str, ...]
    simulated: bool
    """Whether it is a model's output, and so no evidence about the real ocean."""

    def entry(self) -> str:
        """The YAML to paste into a spec."""
        use: Json = {"allowed_use": "observed"}
        if self.simulated:
            use = {
                "allowed_use": "pretrain_forecast",
                "simulation_calendar": True,
                "months": str(self.months),
            }
        return entry("stores", self.name, self.settings | use)


def describe(source: Source) -> Description:
    """Describe a store's files, and complete its settings. No value of the field is loaded.

    Raises:
        InputError: if the metadata already shows that no store could read them.
    """
    if source.spec.series or (source.spec.path and holds_series(matches(source, source.spec.path)[0])):
        return _describe_series(source)
    members, origin = _members(source)
    files = next(iter(members.values()))
    with opened(files[0]) as dataset:
        layout = find_layout(dataset, source.spec)
        spec = StoreSpec(**_settings(layout, source.spec) | origin)
        lat, lon = _extent(layout)
        domain = _domain(layout, lat, lon)
        facts = _facts(FieldReader(layout, Cropper(domain, spec.regrid)(layout), spec), spec, lat, lon)
        model = _model_attribute(dataset.attrs)
    months, step, warnings = _coverage([(label(own), all_steps(own, spec)) for own in members.values()])
    facts["Time"] = f"{months} ({len(months)} months), {step}; {facts['Time']}"
    facts["Files"] = str(sum(map(len, members.values())))
    if len(members) > 1:
        facts["Members"] = ", ".join(sorted(members))
    elif model:
        warnings.append(_taken_for_a_model(model))
    if domain != Grid():
        warnings.append(
            "It does not cover the default domain, 30°S–30°N and 120–280°E, so a study of it sets `domain`."
        )
    settings = spec.model_dump(mode="json", exclude_defaults=True)
    return Description(
        source.name,
        settings,
        months,
        lat,
        lon,
        domain,
        facts,
        tuple(warnings),
        bool(model) or "members" in settings,
    )


def _describe_series(source: Source) -> Description:
    """Its values are loaded, but only to find the months that have none."""
    members, origin = _members(source) if not source.spec.member_dimension else (series_files(source), {})
    files = next(iter(members.values()))
    spec = StoreSpec(**source.spec.given() | origin | series_settings(files, source.spec))
    source = replace(source, spec=spec)
    members, units = series_files(source), stated_by_series(source)
    distinct = {
        tuple(usable_steps(own, spec, name, member)): label(own)
        for member, own in members.items()
        for name in units
    }
    months, step, warnings = _coverage([(own, list(steps)) for steps, own in distinct.items()])
    facts = {
        "Series": listed(own + f" ({units[name]})" * bool(units[name]) for name, own in spec.series.items()),
        "Time": f"{months} ({len(months)} months), {step}",
    }
    model = None
    if len(members) > 1:
        facts["Members"] = f"{len(members)}: {listed(sorted(members))}"
    elif not is_table(files[0]):
        with opened(files[0]) as dataset:
            model = _model_attribute(dataset.attrs)
    warnings += [_taken_for_a_model(model)] if model else []
    settings, grid = spec.model_dump(mode="json", exclude_defaults=True), Grid()
    notes, simulated = tuple(dict.fromkeys(warnings)), bool(model) or len(members) > 1
    return Description(source.name, settings, months, grid.lat, grid.lon, grid, facts, notes, simulated)


def _taken_for_a_model(sign: str) -> str:
    return (
        f"Its {sign}, so it is taken for a model's output, and its scores are no observed evidence. "
        "If it holds observations, use `allowed_use: observed` without `simulation_calendar`."
    )


def _model_attribute(attributes: Attributes) -> str | None:
    """What marks a model's output. Observations and reanalyses in CMIP's format say what they are."""
    kind = " ".join(str(attributes.get(key, "")) for key in _KIND_ATTRIBUTES).lower()
    if re.search("obs|reanalysis|ana4mips|satellite|in.?situ", kind):
        return None
    keys = [*_MODEL_ATTRIBUTES, "product"] if "model" in kind else _MODEL_ATTRIBUTES
    return next((f"{key} is {attributes[key]}" for key in keys if key in attributes), None)


def _members(source: Source) -> tuple[dict[str, list[str]], Json]:
    """A `path` that matches several models' files is an ensemble."""
    members = member_files(source)
    if not source.spec.members and not source.spec.catalog:
        models = by_model(*members.values())
        if len(models) > 1 and "" not in models:
            return models, {"path": None, "members": source.spec.path}
    return members, {}


def _settings(layout: Layout, spec: StoreSpec) -> Json:
    found: Json = {"variable": layout.variable}
    units = spec.units or layout.text(layout.variable, "units")
    if layout.depth and layout.dataset.variables[layout.depth].size > 1:
        found |= {
            "quantity": "heat",
            "depth_mean": (_HEAT_DEPTHS[0], min(_HEAT_DEPTHS[1], levels(layout).max())),
        }
    if units and not is_temperature(units):
        found["quantity"] = re.sub(r"\W", "_", layout.variable)[:64]
    return found | {key: value for key, value in spec.given().items() if value is not None}


def _extent(layout: Layout) -> tuple[tuple[float, float], tuple[float, float]]:
    lat, lon = positions(layout)
    if layout.curvilinear:
        lat = without_placeholders(lat, lon)
    west, east = _scattered_range(lon[~np.isnan(lat)]) if layout.curvilinear else longitude_range(lon)
    return (float(np.nanmin(lat)), float(np.nanmax(lat))), (round(west, 4), round(east, 4))


def _scattered_range(lon: Degrees) -> tuple[float, float]:
    """Whole degrees show where the gap in scattered longitudes is, and the points beside it give the ends."""
    west, east = longitude_range(np.floor(lon))
    if east - west > 345:
        return 0, 360
    unrolled = (lon - west) % 360 + west
    return float(unrolled.min()), float(unrolled.max())


def _domain(layout: Layout, lat: tuple[float, float], lon: tuple[float, float]) -> Grid:
    """The default domain, or else the data's extent, drawn in until even a slanted grid covers it."""
    domains = [Grid()]
    if lat[0] < lat[1] and lon[0] < lon[1] and not (lon[1] - lon[0] == 360 and lat[0] < -30 and lat[1] > 30):
        lat = max(lat[0], -90), min(lat[1], 90)
        domains += [Grid(lat=_inset(lat, share), lon=_inset(lon, share)) for share in _INSETS]
    faults = []
    for domain in domains:
        try:
            Cropper(domain, "bilinear")(layout)
            return domain
        except UnfitGrid as fault:
            faults.append(fault)
    raise faults[-1]


def _inset(edges: tuple[float, float], share: float) -> tuple[float, float]:
    margin = share * (edges[1] - edges[0])
    return round(edges[0] + margin, 4), round(edges[1] - margin, 4)


def _facts(
    reader: FieldReader, spec: StoreSpec, lat: tuple[float, float], lon: tuple[float, float]
) -> dict[str, str]:
    layout, decoder = reader.layout, reader.decoder
    title = layout.text(layout.variable, "long_name") or layout.text(layout.variable, "standard_name")
    shape = " × ".join(str(layout.field.sizes[dim]) for dim in layout.plane)
    dating = "bounds and stamps" if layout.bounds(layout.time) else "stamps"
    facts = {
        "Variable": f"{layout.variable}({', '.join(map(str, layout.field.dims))}) {title}".strip(),
        "Units": f"{decoder.stated or 'not stated'}, read as {decoder.units or 'they are'}",
        "Time": f"{calendar_of(layout)} calendar, dated by {dating}",
        "Grid": f"{shape} {'curvilinear' if layout.curvilinear else 'rectilinear'}, {spec.regrid} regridding",
        "Extent": f"latitudes {lat[0]:g} to {lat[1]:g}, longitudes {lon[0]:g} to {lon[1]:g}",
    }
    if spec.depth_mean:
        depths, (top, bottom) = levels(layout), spec.depth_mean
        facts["Depth"] = (
            f"{len(depths)} levels from {depths.min():g} to {depths.max():g} m; "
            f"the mean over {top:g}–{bottom:g} m uses {len(reader.thickness)}"
        )
    return facts


def _coverage(members: list[tuple[str, list[TimeStep]]]) -> tuple[Months, str, list[str]]:
    """The longest run of whole months that the members share, their kind of step, and what is amiss."""
    whole, warnings = [], []
    for files, steps in members:
        held, days = by_month(steps), cadence(steps, files)
        faults = {month: month_fault(group, days) for month, group in held.items()}
        whole.append({month for month, fault in faults.items() if not fault})
        warnings += [fault for fault in faults.values() if fault][:3]
        if doubt := stamp_doubt(steps, days, Months(min(held), max(held))):
            warnings.append(doubt)
        if gaps := spans(set(range(min(held), max(held))) - held.keys()):
            warnings.append(f"{files} has gaps: {', '.join(map(_name, gaps[:6]))}.")
    runs = spans(set.intersection(*whole))
    if not runs:
        raise InputError(
            "\n".join([f"{members[0][0]} has no whole month that all members share.", *warnings])
        )
    return max(runs, key=len), "monthly" if days > 26 else f"averaged from {days:.1g}-day steps", warnings


def _name(months: Months) -> str:
    return str(months) if len(months) > 1 else month_name(months.first)
