"""The registry of built-in runs. Their arithmetic is NumPy's, which is imported only when one runs."""

from importlib import import_module

from studyspec.baselines.contract import Baseline, Record

__all__ = ["BASELINES", "Baseline", "Record"]


def _fitted(description: str, module: str) -> Baseline:
    """One whose `fit` and `forecast` are in a module of this package."""
    name = f"{__name__}.{module}"
    return Baseline(
        description,
        lambda *given, **fitted: import_module(name).forecast(*given, **fitted),
        lambda record: import_module(name).fit(record),
    )


BASELINES = {
    "persistence": Baseline("repeats the last month", lambda context, *_: context[:, -1:]),
    "zero": Baseline("forecasts no anomaly", lambda context, *_: 0 * abs(context[:, -1:])),
    "lim": _fitted("is a linear inverse model", "lim"),
    "damped_persistence": _fitted("lets the last month decay", "damped"),
    "seasonal_lim": _fitted("is a linear inverse model that follows the seasons", "seasonal_lim"),
}
