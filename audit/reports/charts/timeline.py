"""Folds along a time axis."""

from collections.abc import Sequence

from matplotlib.ticker import MaxNLocator

from studyspec.audit.reports.charts.canvas import Canvas
from studyspec.audit.reports.document import Panel, Style
from studyspec.language.folds import Fold
from studyspec.months import Months

FITTED, ISSUED, FORECAST = Style("#b3b3b3"), Style("#0072b2"), Style("#a6d3ee")


def folds_panel(folds: Sequence[Fold], horizon: int) -> Panel:
    canvas = Canvas("Months of each fold", 60 + min(7 * len(folds), 110))
    axes = canvas.axes()
    for fold in folds:
        targets = Months(fold.issued.last + 1, fold.issued.last + horizon)
        for style, spans in [(FITTED, fold.stretches), (FORECAST, [targets]), (ISSUED, [fold.issued])]:
            years = [(months.first / 12, len(months) / 12) for months in spans]
            axes.broken_barh(years, (fold.number - 0.35, 0.7), color=style.colour, linewidth=0)
    axes.set(ylim=(len(folds) + 0.6, 0.4), xlabel="Year", ylabel="Fold")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    return canvas.panel()
