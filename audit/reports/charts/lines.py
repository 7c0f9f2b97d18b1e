"""Panels of lines, and of bars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import isfinite, nan

from studyspec.audit.reports.charts.axis import Axis
from studyspec.audit.reports.charts.canvas import RULE, Axes, Canvas, Point, panel_width, rectangle
from studyspec.audit.reports.document import Panel, Style

_SHADE = "#ececec"


@dataclass(frozen=True)
class Line:
    style: Style
    x: Sequence[float]
    y: Sequence[float | None]
    marks: Mapping[float, str] = field(default_factory=dict)
    """A marker for some of the x."""
    band: Sequence[tuple[float | None, float | None]] = ()

    @property
    def points(self) -> list[Point]:
        return [(x, nan if y is None else y) for x, y in zip(self.x, self.y, strict=True)]

    @property
    def known(self) -> list[Point]:
        return [point for point in self.points if isfinite(point[1])]


def line_panels(
    panels: Mapping[str, Sequence[Line]],
    x_label: str,
    *,
    shaded: Sequence[tuple[float, float]] = (),
    shared: bool = False,
    height: float = 112,
    width: float = 0,
) -> list[Panel]:
    """A panel for each title that has anything to draw. With `shared`, all have the same axes."""
    drawn = {title: kept for title, lines in panels.items() if (kept := [one for one in lines if one.known])}
    everything = [line for lines in drawn.values() for line in lines]
    width = width or panel_width(len(drawn))
    found = []
    for title, lines in drawn.items():
        canvas = Canvas(title, height, width)
        _draw(_axes(canvas, everything if shared else lines, x_label), lines, shaded)
        found.append(canvas.panel())
    return found


def bar_panel(title: str, names: Sequence[str], shares: Sequence[float], style: Style) -> Panel:
    canvas = Canvas(title, 90)
    rows = Axis(len(names) - 0.5, -0.5, dict(zip(range(len(names)), names, strict=True)))
    axes = canvas.axes(Axis.between(0, 115, "Share (%)", 3), rows, left=42)
    for row, share in enumerate(shares):
        axes.area(rectangle((0, 100 * share), (row - 0.3, row + 0.3)), style.colour)
        x, y = axes.place(100 * share, row)
        canvas.text((x + 2, y + 2.5), f"{100 * share:.1f}", "start")
    return canvas.panel()


def _axes(canvas: Canvas, lines: Sequence[Line], x_label: str) -> Axes:
    xs, ys = zip(*(point for line in lines for point in line.known), strict=True)
    ends = (end for line in lines for both in line.band for end in both)
    x, y = Axis.over(xs, x_label, int(canvas.width / 28), whole=True), Axis.over([*ys, *ends], most=6)
    return canvas.axes(x, y, left=max(28, 6 + 4 * max(map(len, y.ticks.values()), default=0)))


def _draw(axes: Axes, lines: Sequence[Line], shaded: Sequence[tuple[float, float]]) -> None:
    for span in shaded:
        axes.area(rectangle(span, (axes.y.start, axes.y.end)), _SHADE)
    if axes.y.start < 0 < axes.y.end:
        axes.line([(axes.x.start, 0), (axes.x.end, 0)], RULE, 0.4)
    for line in reversed(lines):
        _band(axes, line)
        axes.line(line.points, line.style)
        for point in (point for point in line.known if point[0] in line.marks):
            axes.marks([point], line.marks[point[0]], line.style)


def _band(axes: Axes, line: Line) -> None:
    edges = [
        None if low is None or high is None else ((x, low), (x, high))
        for x, (low, high) in zip(line.x, line.band, strict=False)
    ]
    for is_known, stretch in groupby(edges, bool):
        if is_known:
            lower, upper = zip(*filter(None, stretch), strict=True)
            axes.area([*lower, *reversed(upper)], line.style.colour, 0.18)
