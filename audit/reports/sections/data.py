"""The data, its anomalies and its indices, as Methods describes them."""

from collections.abc import Iterator

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.cells import plain
from studyspec.audit.reports.charts.grids import degrees
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.results.record import StoreRecord
from studyspec.language.metrics import index_label
from studyspec.language.schema.domain import Box, Grid
from studyspec.language.schema.stores import LatestYears
from studyspec.plan.settings import FitSettings
from studyspec.plan.summaries import StoreSummary

_QUANTITIES = {"sst": "sea surface temperature", "ssh": "sea surface height", "heat": "ocean heat content"}


def sources(context: ReportContext) -> Iterator[str]:
    grids: dict[str, list[str]] = {}
    held: dict[str, list[str]] = {}
    for name, store in context.record.stores.items():
        held.setdefault(_source(context, store), []).append(name)
        if not store.series:
            fit = _fit(context, store)
            grids.setdefault(_grid(fit.grid if fit else store.grid or context.record.domain), []).append(name)
    for what, names in held.items():
        yield f"{words.named(names)} {'hold' if names[1:] else 'holds'} {what}"
    yield from _for_each(grids, "Fields are on {}.")
    if context.record.target and len(context.record.stores) > 1:
        yield f"Forecasts are scored against `{context.record.target}`."


def anomalies(context: ReportContext) -> Iterator[str]:
    bases: dict[str, list[str]] = {}
    for name, store in context.record.stores.items():
        fit = _fit(context, store)
        detrend = fit.detrend if fit else store.detrend
        degree = "quadratic" if detrend == "quadratic" else "linear"
        trend = f"a {degree} least-squares trend is removed too" if detrend else "no trend is removed"
        bases.setdefault(f"{_base_period(context, store, fit)}; {trend}", []).append(name)
    return _for_each(bases, "Anomalies are departures from the monthly climatology of {}.")


def indices(context: ReportContext) -> Iterator[str]:
    known = context.record.domain.scored_indices()
    shown = {
        name for split in ("validation", "test") for one in context.groups(split) for name in one.indices
    }
    for name in filter(shown.__contains__ if shown else None, known):
        index = known[name]
        boxes = ", less that over ".join(map(_region, index.boxes))
        what = f"the mean anomaly over {boxes}"
        what = f"the anomaly of the series `{name}`" if name in context.record.domain.series else what
        yield f"{words.capital(index_label(name))} is {what}, scored as a {words.running_mean(index)}."


def _for_each(stores: dict[str, list[str]], sentence: str) -> Iterator[str]:
    """The sentence for each wording, with its stores named unless all are alike."""
    for wording, names in stores.items():
        text = sentence.format(wording)
        yield text if len(stores) == 1 else f"For {words.named(names)}, {text[0].lower()}{text[1:]}"


def _source(context: ReportContext, store: StoreRecord) -> str:
    what = f"the series {words.listed(map('`{}`'.format, store.series))}" if store.series else None
    what = what or f"monthly {_QUANTITIES.get(store.quantity, store.quantity)}"
    what += f", averaged over {'–'.join(map(plain, store.depth_mean))} m," if store.depth_mean else ""
    pin = store.artifacts.get("fit")
    members = len(context.evidence.workspace.pinned(pin).summary(StoreSummary).members) if pin else 1
    origin = "climate-model output" if store.simulated else "an observational record"
    origin = "studyspec's built-in simulator" if store.synthetic else origin
    details = [
        store.source if not store.synthetic else "",
        f"{store.regrid} regridding" if store.regrid and not store.synthetic else "",
        f"{members} members" if members > 1 else "",
        f"{len(store.holdout)} held out from training" if store.holdout else "",
        words.span(store.months) if store.allowed_use != "observed" else "",
    ]
    more = f" ({', '.join(filter(None, details))})" if any(details) else ""
    credit = f" Credit: {store.credit.removesuffix('.')}." if store.credit else ""
    return f"{what} from {origin}{more}.{credit}"


def _fit(context: ReportContext, store: StoreRecord) -> FitSettings | None:
    """It says what was done even where the study's record is too old to."""
    pin = store.artifacts.get("fit")
    settings = context.evidence.workspace.pinned(pin).manifest.settings if pin else None
    return settings if isinstance(settings, FitSettings) else None


def _base_period(context: ReportContext, store: StoreRecord, fit: FitSettings | None) -> str:
    splits = context.record.splits
    reaches_folds = not store.simulated and store.months.last >= splits.validation.first
    is_cut = store.allowed_use == "observed" or reaches_folds
    if not splits.folds or splits.folds.scheme == "fixed" or not is_cut:
        return words.span(fit.climatology) if fit else "the fitted months"
    if isinstance(store.climatology, LatestYears):
        return f"the latest {store.climatology.years} years on which each fold is fitted"
    within = f", within {words.span(store.climatology)}" if store.climatology else ""
    return f"the months on which each fold is fitted{within}"


def _grid(grid: Grid) -> str:
    rows, columns = grid.grid
    cell = f"{(grid.lat[1] - grid.lat[0]) / rows:.3g}° × {(grid.lon[1] - grid.lon[0]) / columns:.3g}°"
    return f"a grid of {rows} × {columns} cells of {cell} over {_region(grid)}"


def _region(box: Box) -> str:
    latitudes, longitudes = (
        "–".join(degrees(edge, s) for edge in ends) for ends, s in [(box.lat, "NS"), (box.lon, "EW")]
    )
    return f"{latitudes}, {'all longitudes' if box.lon[1] - box.lon[0] == 360 else longitudes}"
