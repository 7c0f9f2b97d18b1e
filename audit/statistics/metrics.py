"""Every metric, defined once: features of each window, and a formula over their weighted means.

A score weighs the windows equally, a resample by how often it drew them, and the jackknife leaves one out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from studyspec.audit.statistics import formulas
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.errors import InputError
from studyspec.language.metrics import directions
from studyspec.language.schema.domain import Domain
from studyspec.months import Months, parse_month

Formula = Callable[[Array], Array]
Source = Callable[[WindowStats], Array]  # gives (statistic, member, window, lead)

MOMENTS = ("forecast_mean", "observed_mean", "forecast_square", "observed_square", "product")
ENERGIES = ("correction_square", "persistence_square")


@dataclass(frozen=True)
class Metric:
    source: Source
    formula: Formula
    per_lead: bool = False  # apply the formula to each lead and average, rather than pool the leads
    smooth: bool = True  # the jackknife cannot see the variance of a step function

    def features(self, stats: WindowStats) -> Array:
        """(statistic, lead, window), with members pooled. Pooled leads leave that axis with length 1."""
        pooled = self.source(stats).mean(axis=1).swapaxes(1, 2)
        return np.ascontiguousarray(pooled if self.per_lead else pooled.mean(axis=1, keepdims=True))

    def of(self, means: Array) -> Array:
        """The metric of each sample, from the features' means as (statistic, lead, sample)."""
        return np.asarray(self.formula(means).mean(axis=0))

    def value(self, stats: WindowStats) -> float | None:
        return defined(self.of(self.features(stats).mean(axis=-1)))


def defined(value: float | Array) -> float | None:
    return float(value) if np.isfinite(value) else None


def definition(metric: str, domain: Domain) -> Metric:
    known = _definitions(domain)
    if metric not in known:
        raise InputError(f"there is no metric {metric!r} on this domain; choose from {', '.join(known)}")
    return known[metric]


def score(stats: WindowStats, metric: str, domain: Domain) -> float | None:
    """The metric over all windows and members, or None where it is undefined."""
    return definition(metric, domain).value(stats)


def scores(stats: WindowStats, domain: Domain) -> dict[str, float | None]:
    known = _definitions(domain)
    return {name: known[name].value(stats) for name in directions(domain)}


def lead_scores(stats: WindowStats, domain: Domain) -> dict[str, list[float | None]]:
    """Field and index skill at each lead from 1 to the horizon."""
    known = _definitions(domain, every_lead=True)
    indices = [f"{index}_{name}" for index in domain.boxes() for name in ("corr", "rmse")]
    return {
        name: [defined(value) for value in known[name].formula(known[name].source(stats).mean(axis=(1, 2)))]
        for name in ("rmse", "acc", "amplitude", *indices)
    }


def case_scores(stats: WindowStats, months: Months, domain: Domain) -> dict[str, float | None]:
    """Field and index RMSE over the forecasts, at any lead, whose target lies in the months."""
    targets = np.add.outer([parse_month(month) for month in stats.issued], np.arange(stats.shape[2]) + 1)
    inside = (months.first <= targets) & (targets <= months.last)
    names = ["rmse", *(f"{index}_rmse" for index in domain.boxes())]
    if not inside.any():
        return dict.fromkeys(names)
    known = _definitions(domain)
    return {
        name: defined(known[name].formula(known[name].source(stats)[:, :, inside].mean(axis=(1, 2))))
        for name in names
    }


def _definitions(domain: Domain, every_lead: bool = False) -> dict[str, Metric]:
    known = dict(_FIELD)
    for index, box in domain.boxes().items():
        leads = slice(None) if every_lead else slice(box.leads[0] - 1, box.leads[1])
        judged, whole = partial(_index_moments, index, leads), partial(_index_moments, index, slice(None))
        known[f"{index}_corr"] = Metric(judged, formulas.correlation, per_lead=True)
        known[f"{index}_corr_flat"] = Metric(judged, formulas.correlation)
        known[f"{index}_rmse"] = Metric(partial(_index_error, index), formulas.root)
        known[f"{index}_amplitude"] = Metric(whole, formulas.amplitude)
    return known


def _index_moments(index: str, leads: slice, stats: WindowStats) -> Array:
    f, o = _columns(f"{index}_forecast", f"{index}_observed")(stats)[..., leads]
    return np.stack([f, o, f * f, o * o, f * o])


def _index_error(index: str, stats: WindowStats) -> Array:
    f, o = _columns(f"{index}_forecast", f"{index}_observed")(stats)
    return np.stack([(f - o) ** 2])


def _columns(*names: str) -> Source:
    return lambda stats: np.stack([stats.column(name) for name in names])


def _per_window(source: Source, formula: Formula) -> Metric:
    """The formula within each window of each member, then the plain mean."""
    return Metric(lambda stats: formula(source(stats).mean(axis=-1, keepdims=True))[None], lambda m: m[0])


_FIELD = {
    "rmse": Metric(_columns("mse"), formulas.root),
    "acc": Metric(_columns(*MOMENTS), formulas.correlation, per_lead=True),
    "window_acc": _per_window(_columns(*MOMENTS), formulas.correlation),
    "coefficient_rmse": Metric(_columns("coefficient_mse"), formulas.root),
    "amplitude": Metric(_columns(*MOMENTS[:4]), formulas.amplitude),
    "equator_amplitude": Metric(_columns(*(f"equator_{name}" for name in MOMENTS[:4])), formulas.amplitude),
    "cancellation_cosine": Metric(_columns("correction_product", *ENERGIES), formulas.cosine),
    "opposing_energy": Metric(_columns("opposing_square", *ENERGIES), formulas.energy_share),
    "windows_beating_persistence": _per_window(_columns("mse", "persistence_mse"), formulas.wins),
    "leads_beating_zero": Metric(
        _columns("mse", "observed_square"), formulas.wins, per_lead=True, smooth=False
    ),
}
