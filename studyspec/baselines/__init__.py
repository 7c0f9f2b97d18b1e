"""The registry of built-in runs. Their arithmetic is NumPy's, which is imported only when one runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Parameters: TypeAlias = Mapping[str, Array]


@dataclass(frozen=True)
class Record:
    """What a baseline is fitted on."""

    stretches: Sequence[Array]
    """Anomalies as (month, point), for each unbroken stretch of months."""
    areas: Array
    horizon: int


@dataclass(frozen=True)
class Baseline:
    description: str
    """Completes a sentence that starts with its name."""
    forecast: Callable[[Array, int, Parameters], Array]
    """From (window, month, point) contexts, the horizon and what was fitted, to (window, lead, point).

    The lead axis may have length 1, where every lead gets the same forecast.
    """
    fit: Callable[[Record], Parameters] | None = None


def _fit_lim(record: Record) -> Parameters:
    from studyspec.baselines.lim import fit

    return fit(record.stretches, record.areas, record.horizon)


def _forecast_lim(context: Array, horizon: int, fitted: Parameters) -> Array:
    from studyspec.baselines.lim import forecast

    return forecast(context[:, -1], horizon, **fitted)


BASELINES = {
    "persistence": Baseline("repeats the last month", lambda context, *_: context[:, -1:]),
    "zero": Baseline("forecasts no anomaly", lambda context, *_: 0 * abs(context[:, -1:])),
    "lim": Baseline("is a linear inverse model", _forecast_lim, _fit_lim),
}
