"""One panel, written as SVG. A plotting library took most of a report's time, and its output varies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from math import isfinite

from studyspec.audit.reports.charts.axis import Axis
from studyspec.audit.reports.document import Panel, Style

WIDTH = 160  # points: three panels fill a line of the page
RULE, INK = Style("#999999"), Style("#1a1a1a")

Point = tuple[float, float]

_CHARACTER_WIDTH, _TICK, _MINUS = 4.2, 2, " − "
_MARKERS = {
    "dot": "m-2 0a2 2 0 1 0 4 0a2 2 0 1 0 -4 0z",
    "speck": "m-.6 0a.6 .6 0 1 0 1.2 0a.6 .6 0 1 0 -1.2 0z",
    "diamond": "m-2.6 0l2.6 2.6l2.6 -2.6l-2.6 -2.6z",
    "triangle": "m-2 2h4l-2 -4z",
}


class Canvas:
    """Lengths are in points, from the top left."""

    def __init__(self, title: str, height: float, width: float = WIDTH) -> None:
        self.title, self.height, self.width = title, height, width
        self.parts: list[str] = []
        self.text((width / 2 + 5, 9), shortened(title, int(width / _CHARACTER_WIDTH)), size=8.5)

    def text(self, at: Point, text: str, anchor: str = "middle", size: float = 7.5) -> None:
        place = f'x="{at[0]:.1f}" y="{at[1]:.1f}" text-anchor="{anchor}" font-size="{size}"'
        self.parts.append(f"<text {place}>{escape(text, quote=False)}</text>")

    def stroke(self, path: str, style: Style, width: float) -> None:
        dashes = f' stroke-dasharray="{" ".join(map(str, style.dashes))}"' if style.dashes else ""
        self.parts.append(
            f'<path d="{path}" fill="none" stroke="{style.colour}" stroke-width="{width}"{dashes}/>'
        )

    def axes(self, x: Axis, y: Axis, left: float = 28, bottom: float = 24, height: float = 0) -> "Axes":
        base = self.height - bottom
        axes = Axes(self, x, y, left, base, self.width - left - 9, height or base - 16)
        axes.draw_ticks()
        return axes

    def panel(self) -> Panel:
        size = f'width="{self.width:g}pt" height="{self.height:g}pt"'
        return Panel(
            self.title,
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {self.width:g} {self.height:g}" '
            f'font-family="STIXGeneral, serif" fill="{INK.colour}" stroke-linejoin="round">'
            f"{''.join(self.parts)}</svg>",
            self.width,
            self.height,
        )


@dataclass(frozen=True)
class Axes:
    """A rectangle of a canvas, drawn on in the data's coordinates."""

    canvas: Canvas
    x: Axis
    y: Axis
    left: float
    base: float
    width: float
    height: float

    def place(self, x: float, y: float) -> Point:
        return self.left + self.width * self.x.share(x), self.base - self.height * self.y.share(y)

    def draw_ticks(self) -> None:
        path = f"M{self.left} {self.base:g}h{self.width:g}"
        path += f"M{self.left} {self.base:g}v{-self.height:g}" if self.y.ticks else ""
        for value, label in self.x.ticks.items():
            x = self.place(value, self.y.start)[0]
            path += f"M{x:.1f} {self.base:g}v{_TICK}"
            self.canvas.text((x, self.base + 10), label)
        for value, label in self.y.ticks.items():
            y = self.place(self.x.start, value)[1]
            path += f"M{self.left} {y:.1f}h{-_TICK}"
            self.canvas.text((self.left - 4, y + 2.5), label, "end")
        self.canvas.stroke(path, INK, 0.5)
        if self.x.label:
            self.canvas.text((self.left + self.width / 2, self.base + 20), self.x.label, size=8)

    def line(self, points: Iterable[Point], style: Style, width: float = 1.1) -> None:
        """It breaks where a value is undefined, and a lone point becomes a speck."""
        stretches = [list(run) for known, run in groupby(points, lambda point: isfinite(point[1])) if known]
        self.canvas.stroke("".join(map(self._path, stretches)), style, width)
        self.marks([run[0] for run in stretches if len(run) == 1], "speck", style)

    def area(self, points: Sequence[Point], colour: str, opacity: float = 1) -> None:
        self.canvas.parts.append(
            f'<path d="{self._path(points)}z" fill="{colour}" fill-opacity="{opacity}"/>'
        )

    def marks(self, points: Sequence[Point], shape: str, style: Style) -> None:
        if path := "".join(self._path([point]) + _MARKERS[shape] for point in points):
            fill = "white" if shape == "diamond" else style.colour
            self.canvas.parts.append(
                f'<path d="{path}" fill="{fill}" stroke="{style.colour}" stroke-width="0.5"/>'
            )

    def _path(self, points: Iterable[Point]) -> str:
        return "M" + "L".join("{:.1f} {:.1f}".format(*self.place(*point)) for point in points)


def panel_width(count: int) -> float:
    """Of each of a figure's panels, so that they fill its lines."""
    return 1.5 * WIDTH if count in (1, 2, 4) else WIDTH


def rectangle(x: Sequence[float], y: Sequence[float]) -> list[Point]:
    """The way round it, from each coordinate's two ends."""
    return [(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1]), (x[0], y[0])]


def shortened(text: str, most: int) -> str:
    """Names tend to differ at their ends, so the middle goes: of each name, in a difference."""
    if len(text) <= most:
        return text
    if len(names := text.split(_MINUS)) == 2:
        return _MINUS.join(shortened(name, (most - len(_MINUS)) // 2) for name in names)
    return f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"
