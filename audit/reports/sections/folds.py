"""A hindcast's folds: which months each was fitted on, and which it forecast."""

from collections.abc import Iterator

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.timeline import FITTED, FORECAST, ISSUED, folds_panel
from studyspec.audit.reports.context import ResultGroup
from studyspec.audit.reports.document import Basis, Figure

_SCHEMES = {
    "fixed": "Everything was fitted once, on the train months.",
    "rolling": "Each fold was fitted afresh on the months up to its first forecast, and on no later one.",
    "blocked": "Each fold was fitted afresh on earlier months and, after a gap, on later years too.",
}


def folds(group: ResultGroup) -> Iterator[Figure]:
    declared = group.latest.declaration
    if declared.scheme and declared.split == "validation":
        count = words.counted(sum(len(fold.issued) for fold in declared.folds), "window")
        caption = (
            f"{_SCHEMES[declared.scheme.scheme]} That holds for climatology, trend, baselines, training and "
            f"the choice of checkpoint. The {count} of all folds make one comparison."
        )
        legend = {"fitted on": FITTED, "forecasts issued": ISSUED, "their later targets": FORECAST}
        yield Figure(
            "Folds", caption, Basis(), [folds_panel(declared.folds, declared.domain.horizon)], legend
        )
