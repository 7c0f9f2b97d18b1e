"""What a built-in run is given, and what it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"


@dataclass(frozen=True)
class Record:
    """What a baseline is fitted on."""

    stretches: Sequence[Array]
    """Anomalies as (month, point), for each unbroken stretch of months."""
    starts: Sequence[int]
    """Each stretch's first month."""
    areas: Array
    horizon: int
    of_series: bool = False
    """Whether the points are named series. Their `areas` then put them on one scale."""


@dataclass(frozen=True)
class Baseline:
    description: str
    """Completes a sentence that starts with its name."""
    forecast: Callable[..., Array]
    """From (window, month, point) contexts, their months of issue and the horizon, to (window, lead, point).

    What was fitted arrives by keyword. The lead axis may have length 1, where all leads are alike.
    If the fit has `patterns` (mode, point), the forecast is of their amplitudes, and is not given them.
    """
    fit: Callable[[Record], Mapping[str, Array]] | None = None
    spread: Literal["noise", "years"] | None = None
    """Its realizations: its own errors in each fitted year, or those years themselves."""
