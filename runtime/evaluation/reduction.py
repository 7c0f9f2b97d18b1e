"""Forecasts reduced to per-window, per-lead statistics, on the device and in float64."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from studyspec.audit.statistics.records import WindowStats
from studyspec.language.schema.domain import Domain
from studyspec.runtime.evaluation.forecasters import Forecast
from studyspec.runtime.evaluation.windows import Scored, collect, issue_months
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import EQUATORIAL, FIELD, FIRST_INDEX
from studyspec.runtime.stores.series import Series
from studyspec.runtime.stores.wavelets import Wavelets

Columns = dict[str, Array]


def statistics(forecast: Forecast, member: Scored) -> dict[str, Tensor]:
    """Each statistic of one batch, as (window, lead) or something that broadcasts to it."""
    batch = forecast.batch
    # One shape and layout for every forecaster, so that equal forecasts are rounded alike.
    field = forecast.field.expand_as(batch.observed)
    f, o, p = (x.contiguous().double() for x in (field, batch.observed, batch.last))
    c = f - p
    sides = {"forecast": f, "observed": o}
    moments = {f"{side}_mean": x for side, x in sides.items()}
    moments |= {f"{side}_square": x * x for side, x in sides.items()}
    products = {
        "mse": (f - o) ** 2,
        "product": f * o,
        "persistence_mse": (p - o) ** 2,
        "persistence_square": p * p,
        "correction_square": c * c,
        "correction_product": c * p,
        "opposing_square": c * c * (c * p < 0),
    }
    columns = {name: x @ member.weights[FIELD] for name, x in (moments | products).items()}
    columns |= {f"equator_{name}": x @ member.weights[EQUATORIAL] for name, x in moments.items()}
    error = (forecast.coefficients - batch.target).square().mean(-1).double()
    comparable = isinstance(member.packing, Wavelets)
    return (
        columns
        | indices(forecast, sides, member)
        | {"coefficient_mse": error if comparable else error * torch.nan}
    )


def indices(forecast: Forecast, sides: dict[str, Tensor], member: Scored) -> dict[str, Tensor]:
    """A running mean reaches back into the observed context."""
    columns = {}
    for region, (name, index) in enumerate(member.indices.items(), FIRST_INDEX):
        for side, fields in sides.items():
            monthly = fields @ member.weights[region]
            if index.mean > 1:
                before = forecast.batch.recent[:, 1 - index.mean :].double() @ member.weights[region]
                monthly = torch.cat([before, monthly], dim=1).unfold(1, index.mean, 1).mean(-1)
            columns[f"{name}_{side}"] = monthly
    return columns | {f"{name}_forecast": values.double() for name, values in forecast.indices.items()}


def measure(forecasts: Iterable[Forecast], member: Scored) -> Columns:
    return collect((statistics(forecast, member) for forecast in forecasts), member.windows)


def window_stats(series: Sequence[Series], columns: Sequence[Columns], domain: Domain) -> WindowStats:
    stacked = {name: np.stack([member[name] for member in columns]) for name in columns[0]}
    return WindowStats(tuple(one.member for one in series), issue_months(series[0], domain), stacked)
