"""Differences with both their intervals, against zero and the rule's threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

from studyspec.audit.ledger.results import Row
from studyspec.audit.reports.charts.axis import Axis
from studyspec.audit.reports.charts.canvas import INK, RULE, Axes, Canvas, shortened
from studyspec.audit.reports.document import Panel, Style

_ROW_HEIGHT, _CHARACTER_WIDTH = 26, 3.8


@dataclass(frozen=True)
class Estimate:
    row: Row
    style: Style
    threshold: float | None
    """Signed like the difference."""

    @property
    def intervals(self) -> dict[str, tuple[float | None, float | None]]:
        return {
            "calibrated": (self.row.calibrated_low, self.row.calibrated_high),
            "percentile": (self.row.percentile_low, self.row.percentile_high),
        }


def forest_panel(
    title: str, x_label: str, estimates: Sequence[Estimate], deciding: str, width: float
) -> Panel:
    canvas = Canvas(title, 42 + _ROW_HEIGHT * len(estimates), width)
    values = [
        value
        for one in estimates
        for value in (0, one.row.delta, one.threshold, *sum(one.intervals.values(), ()))
    ]
    axes = canvas.axes(Axis.over(values, x_label), Axis(len(estimates) - 0.5, -0.6), left=12)
    for position, estimate in enumerate(estimates):
        _draw(axes, position, estimate, deciding)
    return canvas.panel()


def _draw(axes: Axes, y: float, estimate: Estimate, deciding: str) -> None:
    row = estimate.row
    label = shortened(f"{row.candidate} − {row.reference}", int(axes.width / _CHARACTER_WIDTH))
    axes.line([(0, y - 0.14), (0, y + 0.42)], RULE, 0.6)  # zero is drawn in pieces, clear of the labels
    axes.canvas.text(axes.place(axes.x.start, y - 0.2), label, "start")
    if estimate.threshold is not None:
        axes.marks([(estimate.threshold, y + 0.3)], "triangle", INK)
    for name, (low, high) in estimate.intervals.items():
        if low is not None and high is not None:
            offset, width = (0, 2) if name == deciding else (0.17, 0.7)
            axes.line([(low, y + offset), (high, y + offset)], Style(estimate.style.colour), width)
    if row.delta is None:
        axes.canvas.text(axes.place(axes.x.start, y + 0.15), "undefined", "start", 7)
    else:
        axes.marks([(row.delta, y)], "dot", estimate.style)
