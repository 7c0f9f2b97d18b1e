"""One panel: its size, its type, and its SVG, the same whatever the user's matplotlib settings."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from studyspec.audit.reports.document import Panel, Style

WIDTH = 160  # points: three panels fill a line of the page
RULE, INK = "#999999", "#1a1a1a"

_TITLE_CHARACTERS, _MINUS = 38, " − "
_SETTINGS = {
    "font.family": ["STIXGeneral", "serif"],
    "font.serif": ["STIXGeneral", "Times New Roman"],
    "font.size": 8,
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "studyspec",
    "axes.linewidth": 0.5,
    "axes.labelpad": 2,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-3, 6),
    "lines.linewidth": 1.1,
    "lines.scale_dashes": False,
    "lines.markeredgewidth": 0.7,
    **{f"{axis}tick.labelsize": 7.5 for axis in "xy"},
    **{f"{axis}tick.major.size": 2 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.5 for axis in "xy"},
    **{f"{axis}tick.major.pad": 2 for axis in "xy"},
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from"
        )  # text stays text, so the viewer falls back
        yield


class Canvas:
    """Lengths are in points. Margins are fixed, since a layout engine would draw everything twice."""

    def __init__(self, title: str, height: float) -> None:
        self.title, self.height = title, height
        self.figure = Figure(figsize=(WIDTH / 72, height / 72), dpi=220, frameon=False)
        heading = shortened(title, _TITLE_CHARACTERS)
        self.figure.text(0.53, 1 - 9 / height, heading, fontsize=8.5, horizontalalignment="center")

    def axes(self, left: float = 28, bottom: float = 24, height: float | None = None) -> Axes:
        height = height or self.height - bottom - 16
        box = left / WIDTH, bottom / self.height, (WIDTH - left - 9) / WIDTH, height / self.height
        axes = self.figure.add_axes(box)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return axes

    def panel(self) -> Panel:
        text = io.StringIO()
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        FigureCanvasSVG(self.figure).print_svg(text, metadata=unsigned)  # type: ignore[no-untyped-call]
        svg = text.getvalue()
        return Panel(self.title, re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


def dashes(style: Style) -> tuple[float, tuple[float, ...]]:
    return 0, style.dashes


def shortened(text: str, most: int) -> str:
    """Names tend to differ at their ends, so the middle goes: of each name, in a difference."""
    if len(text) <= most:
        return text
    if len(names := text.split(_MINUS)) == 2:
        return _MINUS.join(shortened(name, (most - len(_MINUS)) // 2) for name in names)
    return f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"
