"""Forecasts reduced to per-window, per-lead statistics, in float64."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from studyspec.audit.statistics.records import WindowStats
from studyspec.language.metrics import Values, field_statistics
from studyspec.language.schema.domain import Domain
from studyspec.months import month_name
from studyspec.runtime.evaluation.windows import Forecast, Windows
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import EQUATORIAL, FIELD, FIRST_INDEX

Columns = dict[str, Array]

_ROWS = {"field": FIELD, "equator": EQUATORIAL}


def statistics(forecast: Forecast, observed: Any, last: Any, weights: Any, domain: Domain) -> dict[str, Any]:
    """Each statistic of the realizations' mean, as something that broadcasts to (window, lead).

    All arguments are float64, and either NumPy's or on one device. `last` is the month of issue.
    """
    mean = forecast.values.mean(1)
    values = Values(last * np.nan if forecast.indices else mean, observed, last)
    columns = {
        name: statistic.of(values) @ weights[_ROWS[statistic.region]]
        for name, statistic in field_statistics().items()
        if statistic.of
    }
    for row, name in enumerate(domain.scored_indices(), FIRST_INDEX):
        columns |= {f"{name}_forecast": values.f @ weights[row], f"{name}_observed": observed @ weights[row]}
    return columns | {f"{name}_forecast": mean[..., at] for at, name in enumerate(forecast.indices)}


def with_running_means(columns: Columns, windows: Windows, already: Sequence[str] = ()) -> Columns:
    """A running mean reaches back into the observed context. An index forecast is `already` one."""
    averaged = dict(columns)
    for row, (name, index) in enumerate(windows.domain.scored_indices().items(), FIRST_INDEX):
        if index.mean > 1:
            before = windows.split(windows.anomalies @ windows.weights[row])[0][:, 1 - index.mean :]
            for column in (f"{name}_observed", *(() if name in already else (f"{name}_forecast",))):
                monthly = np.concatenate([before, columns[column]], axis=1)
                averaged[column] = np.lib.stride_tricks.sliding_window_view(monthly, index.mean, 1).mean(-1)
    return averaged


def window_stats(windows: Windows, columns: Columns) -> WindowStats:
    stacked = {name: values[None] for name, values in columns.items()}
    return WindowStats((windows.series.member,), tuple(map(month_name, windows.issued)), stacked)
