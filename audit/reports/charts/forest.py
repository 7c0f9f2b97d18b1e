"""Differences with both their intervals, against zero and the rule's threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports.charts.canvas import INK, RULE, Canvas, shortened
from studyspec.audit.reports.document import Panel, Style

_ROW_HEIGHT, _LABEL_CHARACTERS = 27, 42
_BEHIND_LABEL = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}


@dataclass(frozen=True)
class Estimate:
    row: Row
    style: Style
    threshold: float | None
    """Signed like the difference."""


def forest_panel(title: str, x_label: str, estimates: Sequence[Estimate], deciding: str) -> Panel:
    canvas = Canvas(title, 44 + _ROW_HEIGHT * len(estimates))
    axes = canvas.axes(left=12)
    axes.axvline(0, color=RULE, linewidth=0.5, zorder=1)
    for position, estimate in enumerate(estimates):
        _draw(axes, position, estimate, deciding)
    axes.set(ylim=(len(estimates) - 0.5, -0.6), yticks=[], xlabel=x_label)
    axes.margins(x=0.08)
    axes.locator_params("x", nbins=4)
    axes.ticklabel_format(axis="x", scilimits=(-4, 6))
    axes.spines["left"].set_visible(False)
    return canvas.panel()


def _draw(axes: Axes, y: float, estimate: Estimate, deciding: str) -> None:
    row, colour = estimate.row, estimate.style.colour
    label = shortened(f"{row.candidate} − {row.reference}", _LABEL_CHARACTERS)
    if row.delta is None:
        axes.text(0, y + 0.1, "undefined", transform=axes.get_yaxis_transform(), size=7, bbox=_BEHIND_LABEL)
    axes.text(0, y - 0.22, label, transform=axes.get_yaxis_transform(), size=7.5, bbox=_BEHIND_LABEL)
    if estimate.threshold is not None:
        axes.plot(estimate.threshold, y + 0.3, "^", color=INK, markersize=3.5, markeredgewidth=0, zorder=4)
    ends = {
        "calibrated": (row.calibrated_low, row.calibrated_high),
        "percentile": (row.percentile_low, row.percentile_high),
    }
    for name, (low, high) in ends.items():
        if low is not None and high is not None:
            offset, width = (0, 2) if name == deciding else (0.17, 0.7)
            axes.plot([low, high], [y + offset] * 2, color=colour, linewidth=width, solid_capstyle="butt")
    if row.delta is not None:
        axes.plot(row.delta, y, "o", color=colour, markeredgecolor="white", markersize=5.5)
