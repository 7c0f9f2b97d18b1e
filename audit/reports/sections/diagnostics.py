"""Band audits and distribution shifts, which read train months and simulations only."""

from collections.abc import Iterator
from math import log10

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.lines import Line, bar_panel, line_panels
from studyspec.audit.reports.context import OBSERVED, ReportContext, stores_basis
from studyspec.audit.reports.document import Basis, Block, Figure, Heading, Paragraph, Style, Table
from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.metrics import index_label
from studyspec.plan.summaries import DiagnosticSummary

Measures = dict[str, dict[str, dict[str, float | None]]]  # measure, series, item

_SIDES = {"simulated": Style("#8c8c8c", (3, 1)), "observed": OBSERVED}
_LEGEND = {f"{side} inputs": style for side, style in _SIDES.items()}
_SHARES = {"index_variance": "Isolated Niño-3.4 variance", "loss": "Coefficient loss"}
_BY_LAG = {"lagged_correlation": "Correlation", "lagged_slope": "Regression slope"}
_BY_CHANNEL = {"target_channel_variance": "Target variance", "extra_channel_variance": "Extra input variance"}


def diagnostics(context: ReportContext) -> Iterator[Block]:
    for name, pin in context.record.diagnostics.items():
        artifact, measures = context.evidence.workspace.pinned(pin), Measures()
        for row in (summary := artifact.summary(DiagnosticSummary)).rows:
            measures.setdefault(row.measure, {}).setdefault(row.series, {})[row.item] = row.value
        describe = {"band_audit": _band_audit, "distribution_shift": _shift}[artifact.manifest.kind]
        yield from describe(name, summary.value, measures, _basis(context, artifact))


def _basis(context: ReportContext, artifact: Artifact) -> Basis:
    fits, stores = {fit.key for fit in artifact.manifest.inputs["fit"]}, context.record.stores.values()
    return stores_basis(
        [store for store in stores if any(pin.key in fits for pin in store.artifacts.values())]
    )


def _band_audit(name: str, value: float, measures: Measures, basis: Basis) -> Iterator[Block]:
    shares = measures["share"]
    bands = list(shares["loss"])
    yield Heading(f"Band audit `{name}`")
    yield Paragraph(
        "Does the loss go where the index varies? The highpass bands' share of the loss, less their share of "
        f"the index's variance, is {cells.rounded(value)}. A condition can test that value."
    )
    panels = [
        bar_panel(title, bands, [share or 0.0 for share in shares[series].values()], _SIDES["simulated"])
        for series, title in _SHARES.items()
    ]
    caption = "The index is rebuilt from one wavelet band at a time, so covariance between bands is left out."
    yield Figure("Variance and loss by band", caption, basis, panels)
    rows: list[cells.Entries] = [
        [title, *map(cells.percent, shares[series].values())] for series, title in _SHARES.items()
    ]
    yield Table("Shares by band", caption, basis, ("Share of", *bands), rows)


def _shift(name: str, value: float, measures: Measures, basis: Basis) -> Iterator[Block]:
    yield Heading(f"Distribution shift `{name}`")
    yield Paragraph(
        "Do the observed inputs resemble the simulated ones? Over all lags, the lagged correlations "
        f"differ by {cells.rounded(value)} (root mean square). A condition can test that value."
    )
    caption = "Niño-3.4 against the extra input's equatorial mean, some months earlier."
    lags = {title: _lines(measures[measure]) for measure, title in _BY_LAG.items()}
    yield Figure("Lagged response", caption, basis, line_panels(lags, "Lag (months)"), _LEGEND)
    caption = "Each wavelet channel before normalization, from the lowpass through highpasses 1 to 3."
    channels = {
        f"{title} (log10)": _lines(measures[measure], log=True) for measure, title in _BY_CHANNEL.items()
    }
    yield Figure("Variance by channel", caption, basis, line_panels(channels, "Channel"), _LEGEND)
    rows: list[cells.Entries] = [
        [words.capital(measure.replace("_", " ")), index_label(item), simulated, sides["observed"][item]]
        for measure, sides in measures.items()
        if measure not in _BY_LAG | _BY_CHANNEL
        for item, simulated in sides["simulated"].items()
    ]
    caption = "In each store's own units. The simulated side is a mean over its training members."
    yield Table("Regional moments", caption, basis, ("Measure", "Of", "Simulated", "Observed"), rows)


def _lines(sides: dict[str, dict[str, float | None]], *, log: bool = False) -> list[Line]:
    def drawn(value: float | None) -> float | None:
        return (log10(value) if value else None) if log else value

    return [
        Line(style, range(len(sides[side])), list(map(drawn, sides[side].values())))
        for side, style in _SIDES.items()
    ]
