"""Ordinary statistical forecasts of tropical Pacific SST over a whole record, as per-window statistics.

Each fifth of the record is forecast by models that were fitted on the rest, so none is scored in sample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.eofs import leading_modes
from studyspec.language.schema.domain import Domain
from studyspec.months import month_name

DOMAIN = Domain()
LEADS = np.arange(1, DOMAIN.horizon + 1)
FOLDS, MODES, ANALOGS = 5, 20, 15


@dataclass(frozen=True)
class Record:
    field: Array  # (month, cell) anomalies from January on, scaled so that a sum of squares is an area mean
    area: Array  # field @ area is the area mean
    box: Array  # field @ box is Niño-3.4
    modes: Array  # (mode, cell)
    pcs: Array  # (month, mode)

    @classmethod
    def read(cls, path: Path) -> "Record":
        """Without its seasonal cycle and a quadratic trend, and with nothing after 2020."""
        (sst,) = xr.load_dataset(path).data_vars.values()
        sst = sst.sel(time=slice(None, "2020"), lat=slice(*DOMAIN.lat), lon=slice(*DOMAIN.lon))
        step = max(1, sst.sizes["lon"] // 32)  # about 5°
        sst = sst[:, step // 2 :: step, ::step].stack(cell=("lat", "lon")).dropna("cell")
        time, lat, lon = np.arange(len(sst)), sst["lat"].values, sst["lon"].values
        trend = np.c_[np.eye(12)[time % 12], time / len(time), (time / len(time)) ** 2]
        weight = np.cos(np.deg2rad(lat))
        area = np.sqrt(weight / weight.sum())
        field = (sst.values - trend @ np.linalg.lstsq(trend, sst.values)[0]) * area
        box = area * ((abs(lat) <= 5) & (lon >= 190) & (lon <= 240))
        modes = leading_modes([field], MODES)
        return cls(field, area, box / (box @ area), modes, field @ modes.T)


Forecaster = Callable[[Record, Array, Array], Array]
"""From the months of issue to fit on and to forecast from, (window, lead, cell) forecasts."""


def persistence(record: Record, fitted: Array, issued: Array) -> Array:
    return np.repeat(record.field[issued, None], len(LEADS), axis=1)


def damped(record: Record, fitted: Array, issued: Array) -> Array:
    now = record.field[fitted]
    slopes = [(now * record.field[fitted + lead]).sum(axis=0) / (now * now).sum(axis=0) for lead in LEADS]
    return record.field[issued, None] * slopes


def harmonics(state: Array, months: Array, seasonal: bool) -> Array:
    angle = 2 * np.pi * months[:, None] / 12
    return np.c_[state, state * np.cos(angle), state * np.sin(angle)] if seasonal else state


def lim(record: Record, fitted: Array, issued: Array, modes: int = 12, seasonal: bool = False) -> Array:
    pcs = record.pcs[:, :modes]
    step = np.linalg.lstsq(harmonics(pcs[fitted], fitted, seasonal), pcs[fitted + 1])[0]
    states = [pcs[issued]]
    for lead in LEADS:
        states.append(harmonics(states[-1], issued + lead - 1, seasonal) @ step)
    return np.stack(states[1:], axis=1) @ record.modes[:modes]


def regression(
    record: Record,
    fitted: Array,
    issued: Array,
    modes: int = 8,
    lags: tuple[int, ...] = (0,),
    seasonal: bool = False,
) -> Array:
    def inputs(months: Array) -> Array:
        return harmonics(np.hstack([record.pcs[months - lag, :modes] for lag in lags]), months, seasonal)

    slopes = np.linalg.lstsq(inputs(fitted), record.pcs[fitted[:, None] + LEADS].reshape(len(fitted), -1))[0]
    return (inputs(issued) @ slopes).reshape(len(issued), len(LEADS), -1) @ record.modes


def analog(record: Record, fitted: Array, issued: Array) -> Array:
    """What followed the most similar states within a month of the same season."""
    ours, theirs = (np.c_[record.pcs[months], record.pcs[months - 3]] for months in (issued, fitted))
    distance = (theirs**2).sum(axis=1) - 2 * ours @ theirs.T
    distance[(issued[:, None] - fitted + 1) % 12 > 2] = np.inf
    nearest = fitted[np.argsort(distance, axis=1)[:, :ANALOGS]]
    return record.pcs[nearest[..., None] + LEADS].mean(axis=1) @ record.modes


FORECASTERS: dict[str, Forecaster] = {
    "persistence": persistence,
    "damped persistence": damped,
    "LIM": lim,
    "small LIM": partial(lim, modes=4),
    "seasonal LIM": partial(lim, seasonal=True),
    "regression": regression,
    "seasonal regression": partial(regression, seasonal=True),
    "lagged regression": partial(regression, lags=(0, 3, 6)),
    "autoregression": partial(regression, modes=1, lags=(0, 1, 3, 6, 11)),
    "analog": analog,
}


def hindcast(record: Record, forecaster: Forecaster) -> WindowStats:
    """Whole years of windows, from the record's second January."""
    months = np.arange(12, (len(record.field) - len(LEADS)) // 12 * 12)
    folds, gap = [], DOMAIN.context + len(LEADS)
    for issued in np.array_split(months, FOLDS):
        f = forecaster(record, months[(months < issued[0] - gap) | (months > issued[-1] + gap)], issued)
        o = record.field[issued[:, None] + LEADS]
        ff, oo, fo = np.vecdot(f, f), np.vecdot(o, o), np.vecdot(f, o)
        folds.append(
            {"mse": ff + oo - 2 * fo, "forecast_square": ff, "observed_square": oo, "product": fo}
            | {"forecast_mean": f @ record.area, "observed_mean": o @ record.area}
            | {"nino34_forecast": f @ record.box, "nino34_observed": o @ record.box}
        )
    columns = {name: np.concatenate([fold[name] for fold in folds])[None] for name in folds[0]}
    return WindowStats(("record",), tuple(map(month_name, months)), columns)
