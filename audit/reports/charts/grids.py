"""Panels of coloured cells: maps, and calendar month against lead."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from studyspec.audit.reports.charts.canvas import INK, Canvas
from studyspec.audit.reports.document import Panel
from studyspec.audit.statistics.records import Array
from studyspec.language.schema.domain import Domain

_MISSING = "#b3b3b3"
_MAP_WIDTH, _BELOW = 123, 42
_MONTHS = {1: "Jan", 4: "Apr", 7: "Jul", 10: "Oct"}


@dataclass(frozen=True)
class Scale:
    label: str
    low: float
    high: float

    @classmethod
    def of(cls, label: str, *fields: Array, centred: bool = False) -> "Scale":
        """One scale for all the fields, which clips none of them."""
        values = np.abs(np.concatenate([field[np.isfinite(field)] for field in fields]))
        high = float(values.max(initial=0)) or 1.0
        return cls(label, -high if centred else 0.0, high)

    @property
    def colours(self) -> Colormap:
        return colormaps["RdBu_r" if self.low else "YlOrBr"].with_extremes(bad=_MISSING)


def map_panel(title: str, field: Array, scale: Scale, domain: Domain) -> Panel:
    (south, north), (west, east) = domain.lat, domain.lon
    height = float(np.clip(_MAP_WIDTH * (north - south) / (east - west), 36, 130))
    canvas, axes = _cells(title, field, scale, (west, east, south, north), height, _BELOW)
    for box in (box for index in domain.scored_indices().values() for box in index.boxes):
        corner = west + (box.lon[0] - west) % 360, box.lat[0]
        size = box.lon[1] - box.lon[0], box.lat[1] - box.lat[0]
        axes.add_patch(Rectangle(corner, *size, fill=False, edgecolor=INK, linewidth=0.5))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 3, 6, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 3, 6, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _degrees((x + 180) % 360 - 180, "EW")))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: _degrees(y, "NS")))
    return canvas.panel()


def calendar_panel(title: str, values: Array, scale: Scale, dots: NDArray[np.bool_] | None = None) -> Panel:
    """`values` is (calendar month, lead)."""
    extent = 0.5, values.shape[1] + 0.5, 0.5, 12.5
    canvas, axes = _cells(title, values, scale, extent, 54, _BELOW + 9)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.set_yticks(list(_MONTHS), list(_MONTHS.values()))
    axes.set_xlabel("Lead (months)")
    if dots is not None:
        months, leads = np.nonzero(dots)
        axes.scatter(leads + 1, months + 1, s=1.2, color=INK, linewidths=0)
    axes.invert_yaxis()
    return canvas.panel()


def _cells(
    title: str,
    values: Array,
    scale: Scale,
    extent: tuple[float, float, float, float],
    height: float,
    below: float,
) -> tuple[Canvas, Axes]:
    canvas = Canvas(title, below + height + 15)
    axes, bar = canvas.axes(bottom=below, height=height), canvas.axes(bottom=22, height=4)
    shared = {"cmap": scale.colours, "vmin": scale.low, "vmax": scale.high, "aspect": "auto"}
    axes.imshow(values, extent=extent, origin="lower", interpolation="nearest", **shared)  # type: ignore[arg-type]
    ramp = np.linspace(scale.low, scale.high, 128)[None]
    bar.imshow(ramp, extent=(scale.low, scale.high, 0, 1), **shared)  # type: ignore[arg-type]
    bar.set(yticks=[], xlabel=scale.label)
    for framed in (axes, bar):
        framed.spines[:].set_visible(True)
    return canvas, axes


def _degrees(value: float, sides: str) -> str:
    return f"{abs(value):g}°{'' if abs(value) in (0, 180) else sides[int(value < 0)]}"
