"""Forecasts reduced to per-window, per-lead statistics, in float64."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.statistics.records import WindowStats
from studyspec.language.metrics import Values, field_statistics
from studyspec.months import month_name
from studyspec.runtime.evaluation.windows import Forecast, Windows
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import EQUATORIAL, FIELD

Columns = dict[str, Array]
_ROWS = {"field": FIELD, "equator": EQUATORIAL}
_CELLS_AT_ONCE = 2304
_SORTED_AT_ONCE = 100_000


def field_columns(
    forecast: Any, observed: Any, last: Any, weights: Any, regions: Collection[str] = _ROWS
) -> dict[str, Any]:
    """Each as something that broadcasts to (window, lead).

    All arguments are float64, and either NumPy's or on one device. `last` is the month of issue.
    """
    values = Values(forecast, observed, last)
    return {
        name: statistic.of(values) @ weights[_ROWS[statistic.region]]
        for name, statistic in field_statistics().items()
        if statistic.of and statistic.region in regions
    }


def index_columns(windows: Windows, **named: Array) -> Columns:
    """From (window, lead, index) arrays, a column for each index and name."""
    return {
        f"{index}_{name}": values[..., at]
        for name, values in named.items()
        for at, index in enumerate(windows.indices)
    }


def mean_columns(forecast: Forecast, windows: Windows, batch: slice) -> Columns:
    columns = index_columns(windows, forecast=forecast.indices.mean, observed=windows.observed[batch])
    if forecast.field is None:
        return columns
    contexts, targets = windows.split(windows.anomalies)
    fields = forecast.field, targets[batch], contexts[batch, -1:]
    # A large grid is taken in pieces, which stay in the processor's cache.
    for first in range(0, len(windows.ocean), _CELLS_AT_ONCE):
        cells = slice(first, first + _CELLS_AT_ONCE)
        values, observed, last = (one[..., cells].astype(float) for one in fields)
        regions = [region for region, row in _ROWS.items() if not first or windows.weights[row, cells].any()]
        for name, part in field_columns(values, observed, last, windows.weights[:, cells], regions).items():
            columns[name] = columns.get(name, 0) + part
    return columns


def spread_columns(members: Members, edges: Sequence[Array], windows: Windows, batch: slice) -> Columns:
    """`edges` are the two between the categories, each as (window, lead, index)."""
    observed = windows.observed[batch]
    columns = index_columns(windows, crps=members.crps(observed), rps=members.rps(observed, edges))
    if members.size == 1:
        return columns
    return columns | index_columns(
        windows,
        variance=members.variance,
        size=members.effective_size,
        rank=members.below(observed) + 0 * observed,
        below=members.below(edges[0]),
        above=1 - members.below(edges[1]),
        category=sum(observed >= edge for edge in edges) - 1 + 0 * observed,
    )


def field_crps(forecast: Forecast, windows: Windows, batch: slice) -> Columns:
    if forecast.field is None:
        return {}
    observed = windows.split(windows.anomalies)[1][batch]
    if forecast.crps:
        return {"crps": forecast.crps(observed) @ windows.weights[FIELD]}
    members = forecast.field_members()
    pieces = members.pieces(max(1, _SORTED_AT_ONCE // members.values[..., 0].size))
    scores = np.concatenate([piece.crps(observed[..., cells]) for cells, piece in pieces], axis=-1)
    return {"crps": scores @ windows.weights[FIELD]}


def window_stats(windows: Windows, batches: Sequence[Columns]) -> WindowStats:
    shapes = [(len(next(iter(batch.values()))), windows.domain.horizon) for batch in batches]
    columns = {
        name: np.concatenate(
            [np.broadcast_to(b[name], shape) for b, shape in zip(batches, shapes, strict=True)]
        )[None]
        for name in batches[0]
    }
    return WindowStats((windows.series.member,), tuple(map(month_name, windows.issued.tolist())), columns)
