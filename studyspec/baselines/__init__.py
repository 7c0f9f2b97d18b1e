"""The registry of built-in runs. Their arithmetic is NumPy's, which is imported only when one runs."""

from importlib import import_module
from typing import Any

from studyspec.baselines.contract import Baseline, Record

__all__ = ["BASELINES", "CLIMATOLOGY", "Baseline", "Record"]

CLIMATOLOGY = "climatology"


def _fitted(description: str, module: str) -> Baseline:
    """One whose `fit` and `forecast` are in a module of this package."""
    name = f"{__name__}.{module}"
    return Baseline(
        description,
        lambda *given, **fitted: import_module(name).forecast(*given, **fitted),
        lambda record: import_module(name).fit(record),
        spread="noise",
    )


def _no_anomaly(context: Any, *_: object) -> Any:
    return 0 * abs(context[:, -1:])


BASELINES = {
    "persistence": Baseline("repeats the last month", lambda context, *_: context[:, -1:]),
    "zero": Baseline("forecasts no anomaly", _no_anomaly),
    "lim": _fitted("is a linear inverse model", "lim"),
    "damped_persistence": _fitted("lets the last month decay", "damped"),
    "seasonal_lim": _fitted("is a linear inverse model that follows the seasons", "seasonal_lim"),
    CLIMATOLOGY: Baseline("is the ensemble of the fitted years", _no_anomaly, spread="years"),
}
