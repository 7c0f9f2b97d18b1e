"""A rolling hindcast of linear references, as a careful user writes it with xarray, NumPy and `arch`.

    python -m benchmarks.linear_peer FILE

The file is read and regridded once. It prints each run's scores, and the intervals of one difference.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr
from arch.bootstrap import MovingBlockBootstrap
from numpy import ndarray as Array
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import eigh

CONTEXT, HORIZON, FOLD_MONTHS, MAX_RANK = 12, 14, 24, 30
LAT, LON = np.linspace(-30, 30, 49)[1::2], np.linspace(120, 280, 97)[1::2]
Scored = tuple[Array, Array]
"""The field's squared error and the forecast of Niño-3.4, each as (window, lead)."""


@dataclass(frozen=True)
class Fold:
    anomalies: Array
    """(month, cell), from the first month to the last target, with zero on land."""
    issued: range
    area: Array
    nino34: Array

    @property
    def fitted(self) -> Array:
        return self.anomalies[: self.issued.start + 1]

    def truth(self, issued: range) -> Array:
        return sliding_window_view(self.anomalies[1:], HORIZON, axis=0)[issued].swapaxes(1, 2)

    def scored(self, forecast: Array) -> Scored:
        forecast = np.broadcast_to(forecast, (len(forecast), HORIZON, len(self.area)))
        return (forecast - self.truth(self.issued)) ** 2 @ self.area, forecast @ self.nino34


def regridded(path: str) -> xr.DataArray:
    """Bilinear over the ocean's points. A cell that is less than half ocean is land."""
    with xr.open_dataarray(path) as whole:
        field = whole.sel(lat=slice(-32, 32), lon=slice(118, 282)).load()
    total, share = (one.interp(lat=LAT, lon=LON) for one in (field.fillna(0), 1.0 * field[0].notnull()))
    return total / share.where(share > 0.5 - 1e-9).drop_vars("time")


def folds(field: xr.DataArray) -> Iterator[Fold]:
    area = field[0].notnull() * np.cos(np.deg2rad(field.lat))
    box = area.where((abs(area.lat) <= 5) & (area.lon >= 190) & (area.lon <= 240), 0)
    weights = [(one / one.sum()).values.ravel() for one in (area, box)]
    values = field.fillna(0).values.reshape(len(field), -1)
    issues = range(field.sel(time=slice("2001")).sizes["time"] - 1, len(values) - HORIZON)
    for first in range(0, len(issues), FOLD_MONTHS):
        issued = issues[first : first + FOLD_MONTHS]
        climatology = np.stack([values[month : issued.start + 1 : 12].mean(0) for month in range(12)])
        months = np.arange(issued.stop + HORIZON)
        yield Fold(values[months] - climatology[months % 12], issued, *weights)


def eofs(weighted: Array, count: int) -> Array:
    """From the months' Gram matrix, which is several times as fast as an SVD."""
    months = len(weighted)
    variances, vectors = eigh(weighted @ weighted.T, subset_by_index=(months - count, months - 1))
    return (vectors / np.sqrt(variances))[:, ::-1].T @ weighted


def advanced(states: Array, training: Array) -> Array:
    """(state, lead, mode), by the Yule-Walker propagator."""
    propagator = np.linalg.solve(training.T @ training, training[:-1].T @ training[1:])
    return np.stack([states := states @ propagator for _ in range(HORIZON)], axis=1)


def best_rank(weighted: Array) -> int:
    """The one that best forecasts the last quarter from the rest."""
    early, late = np.split(weighted, [len(weighted) - len(weighted) // 4])
    modes = eofs(early, MAX_RANK)
    early, late = early @ modes.T, late @ modes.T

    def error(rank: int) -> float:
        forecast = advanced(late[:, :rank], early[:, :rank])
        pairs = ((forecast[:-lead, lead - 1], late[lead:, :rank]) for lead in range(1, HORIZON + 1))
        return sum((f * (f - 2 * o)).sum() for f, o in pairs)

    return min(range(1, MAX_RANK + 1), key=error)


def linear_runs(fold: Fold) -> dict[str, list[Scored]]:
    fitted, last = fold.fitted, fold.anomalies[fold.issued]
    roots = np.sqrt(np.cos(np.deg2rad(LAT))).repeat(len(LON))
    weighted = fitted * roots
    modes = eofs(weighted, best_rank(weighted))
    damping = (fitted[:-1] * fitted[1:]).sum(0).clip(0) / (fitted**2).sum(0).clip(1e-30)
    forecasts = {
        "persistence": last[:, None],
        "zero": 0 * last[:, None],
        "damped_persistence": last[:, None] * damping ** np.arange(1, HORIZON + 1)[:, None],
        "lim": advanced(last * roots @ modes.T, weighted @ modes.T) @ (modes / roots),
    }
    return {name: [fold.scored(forecast)] for name, forecast in forecasts.items()}


def scores(o: Array, mse: Array, f: Array) -> Array:
    """The correlation at leads 3 to 14 and the RMSE, each averaged over seeds. Windows come first."""
    o, f = o - o.mean(0), f - f.mean(0)
    spread = np.sqrt((f * f).sum(0) * (o * o).sum(0)).clip(1e-30)
    return np.array([((f * o).sum(0) / spread).mean(), np.sqrt(mse.mean(0)).mean()])


def hindcast(path: str, runs_of: Callable[[Fold], dict[str, list[Scored]]], pair: tuple[str, str]) -> None:
    found, truths = defaultdict(list), []
    for fold in folds(regridded(path)):
        truths.append(fold.truth(fold.issued) @ fold.nino34)
        for name, seeds in runs_of(fold).items():
            found[name].append(np.array(seeds))
    truth, runs = np.concatenate(truths)[:, None, 2:].copy(), {}
    for name, parts in found.items():
        mse, index = np.concatenate(parts, axis=2).transpose(1, 2, 0, 3)
        runs[name] = mse.mean(-1), index[..., 2:].copy()
    blocks = MovingBlockBootstrap(6, truth, *runs[pair[0]], *runs[pair[1]], seed=0)
    ends = blocks.conf_int(
        lambda o, *both: scores(o, *both[:2]) - scores(o, *both[2:]), 10_000, method="percentile", size=0.9
    )
    values = {name: scores(truth, *run).tolist() for name, run in runs.items()}
    print(json.dumps({"scores": values, "intervals": ends.T.tolist()}))


if __name__ == "__main__":
    hindcast(sys.argv[1], linear_runs, ("lim", "damped_persistence"))
