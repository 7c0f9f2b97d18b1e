"""Panels of lines, and of bars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from studyspec.audit.reports.charts.canvas import RULE, Canvas, dashes
from studyspec.audit.reports.document import Panel, Style

_HEIGHT = 112
_LEAST_SPAN = 0.02  # of the values' size, so that rounding noise does not look like a trend


@dataclass(frozen=True)
class Line:
    style: Style
    x: Sequence[float]
    y: Sequence[float | None]
    marks: Mapping[float, str] = field(default_factory=dict)
    """A matplotlib marker for some of the x."""
    band: Sequence[tuple[float | None, float | None]] = ()

    @property
    def defined(self) -> bool:
        return bool(np.isfinite(np.array(self.y, dtype=float)).any())


def line_panels(
    panels: Mapping[str, Sequence[Line]],
    x_label: str,
    *,
    shaded: Sequence[tuple[float, float]] = (),
    shared: bool = False,
) -> list[Panel]:
    """A panel for each title that has anything to draw. With `shared`, all have the same axes."""
    drawn = {title: [line for line in lines if line.defined] for title, lines in panels.items()}
    extent = [point for lines in drawn.values() for line in lines for point in _points(line)] * shared
    return [_panel(title, lines, x_label, shaded, extent) for title, lines in drawn.items() if lines]


def bar_panel(title: str, names: Sequence[str], shares: Sequence[float], style: Style) -> Panel:
    canvas = Canvas(title, 90)
    axes = canvas.axes(left=42)
    bars = axes.barh(names, [100 * share for share in shares], height=0.6, color=style.colour)
    axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=7.5)
    axes.set(xlim=(0, 115), xticks=[0, 50, 100], xlabel="Share (%)")
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    return canvas.panel()


def _points(line: Line) -> list[tuple[float, float]]:
    return [(x, y) for x, y in zip(line.x, line.y, strict=True) if y is not None and np.isfinite(y)]


def _panel(
    title: str,
    lines: Sequence[Line],
    x_label: str,
    shaded: Sequence[tuple[float, float]],
    extent: Sequence[tuple[float, float]],
) -> Panel:
    canvas = Canvas(title, _HEIGHT)
    axes = canvas.axes()
    for line in reversed(lines):
        _draw(axes, line)
    axes.update_datalim(extent)
    axes.update_datalim([(axes.dataLim.x0, axes.dataLim.y1 * (1 - _LEAST_SPAN))])
    axes.set_xlabel(x_label)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 3, 5, 10], min_n_ticks=1))
    if axes.dataLim.y0 < 0 < axes.dataLim.y1:
        axes.axhline(0, color=RULE, linewidth=0.4, zorder=1)
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    for start, end in shaded:
        axes.axvspan(start, end, color="#ececec", linewidth=0, zorder=0)
    return canvas.panel()


def _draw(axes: Axes, line: Line) -> None:
    values, colour = np.array(line.y, dtype=float), line.style.colour
    if line.band:
        axes.fill_between(line.x, *np.array(line.band, dtype=float).T, color=colour, alpha=0.18, linewidth=0)
    known = np.isfinite(values)
    are_apart = not (known[1:] & known[:-1]).any()
    axes.plot(line.x, values, color=colour, linestyle=dashes(line.style), marker="." if are_apart else "")
    for x, y in zip(line.x, values, strict=True):
        if marker := line.marks.get(x):
            face = colour if marker == "o" else "white"
            axes.plot(x, y, marker, color=colour, markerfacecolor=face, markersize=4, zorder=3)
