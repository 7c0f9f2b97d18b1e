"""An axis: its ends, and round ticks between them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, floor, isfinite, log10

from studyspec.audit.reports.cells import plain

_MARGIN = 0.05
_LEAST_SPAN = 0.02  # of the values' size, so that rounding noise does not look like a trend


@dataclass(frozen=True)
class Axis:
    start: float
    """At the left, or at the bottom."""
    end: float
    ticks: Mapping[float, str] = field(default_factory=dict)
    label: str = ""

    @classmethod
    def over(
        cls, values: Iterable[float | None], label: str = "", most: int = 5, *, whole: bool = False
    ) -> "Axis":
        """With a margin around those values that are defined."""
        known = [value for value in values if value is not None and isfinite(value)] or [0]
        low, high = min(known), max(known)
        least = 1 if whole else _LEAST_SPAN * max(abs(low), abs(high)) or 1
        margin = max(_MARGIN * (high - low), (least - (high - low)) / 2)
        return cls.between(low - margin, high + margin, label, most, whole=whole)

    @classmethod
    def between(
        cls, low: float, high: float, label: str = "", most: int = 5, *, whole: bool = False
    ) -> "Axis":
        steps = (1, 2, 3, 5, 10) if whole and high - low < 30 else (1, 2, 5, 10)
        found = round_values(low, high, most, steps, whole=whole)
        return cls(low, high, {value: plain(value) for value in found}, label)

    def share(self, value: float) -> float:
        """How far along it the value lies, kept within its ends."""
        return min(max((value - self.start) / (self.end - self.start), 0), 1)


def round_values(low: float, high: float, most: int, steps: Sequence[int], *, whole: bool) -> list[float]:
    """Multiples of the smallest round step that divides the range into at most `most` parts."""
    least = max((high - low) / most, 1 if whole else 0)
    step = next(size for n in steps if (size := n * 10.0 ** floor(log10(least))) >= least)
    return [n * step for n in range(ceil(low / step), floor(high / step) + 1)]
