"""Folds along a time axis."""

from collections.abc import Sequence
from dataclasses import replace

from studyspec.audit.reports.charts.axis import Axis
from studyspec.audit.reports.charts.canvas import WIDTH, Canvas, rectangle
from studyspec.audit.reports.document import Panel, Style
from studyspec.language.folds import Fold
from studyspec.months import Months

FITTED, ISSUED, FORECAST = Style("#b3b3b3"), Style("#0072b2"), Style("#a6d3ee")


def folds_panel(folds: Sequence[Fold], horizon: int) -> Panel:
    bars = [
        (fold.number, style, (months.first / 12, (months.last + 1) / 12))
        for fold in folds
        for style, spans in [
            (FITTED, fold.stretches),
            (FORECAST, [Months(fold.issued.last + 1, fold.issued.last + horizon)]),
            (ISSUED, [fold.issued]),
        ]
        for months in spans
    ]
    canvas = Canvas("Months of each fold", 50 + min(5 * len(folds), 100), 2 * WIDTH)
    years = Axis.over([year for *_, ends in bars for year in ends], "Year", 10, whole=True)
    numbers = Axis.between(0.4, len(folds) + 0.6, whole=True)
    axes = canvas.axes(years, replace(numbers, start=numbers.end, end=numbers.start))
    for number, style, ends in bars:
        axes.area(rectangle(ends, (number - 0.35, number + 0.35)), style.colour)
    return canvas.panel()
