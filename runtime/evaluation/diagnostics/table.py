"""The rows of a diagnostic's table."""

from collections.abc import Iterable

from studyspec.audit.statistics.metrics import defined
from studyspec.hashing import Json


def rows(measure: str, series: str, items: Iterable[str], values: Iterable[float]) -> list[Json]:
    return [
        {"measure": measure, "item": item, "series": series, "value": defined(value)}
        for item, value in zip(items, values, strict=True)
    ]
