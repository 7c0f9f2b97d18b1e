"""The rows of a diagnostic's table."""

from collections.abc import Iterable

from studyspec.audit.statistics.scores import defined
from studyspec.plan.summaries import Measurement


def rows(measure: str, series: str, items: Iterable[str], values: Iterable[float]) -> list[Measurement]:
    return [
        Measurement(measure=measure, item=item, series=series, value=defined(value))
        for item, value in zip(items, values, strict=True)
    ]
