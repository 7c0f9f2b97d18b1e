"""Metrics applied to per-window records.

A score weighs the windows equally, a resample by how often it drew them, and an interval tilts those weights.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from studyspec.audit.statistics.coverage import shared_coverage
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.errors import InputError
from studyspec.language.metrics import Metric, Values, metrics_of
from studyspec.language.schema.domain import Domain, Index
from studyspec.months import Months


@dataclass(frozen=True)
class Scorer:
    """A metric on some leads."""

    metric: Metric
    leads: slice | list[int]

    @classmethod
    def of(cls, name: str, domain: Domain, leads: tuple[int, int] | None = None) -> "Scorer":
        if name not in (known := metrics_of(domain)):
            raise InputError(f"there is no metric {name!r} on this domain; choose from {', '.join(known)}")
        return cls.on(known[name], domain.scored_indices(), leads)

    @classmethod
    def on(
        cls, metric: Metric, indices: Mapping[str, Index], leads: tuple[int, int] | None = None
    ) -> "Scorer":
        if metric.index and metric.index_leads and not leads:
            leads = indices[metric.index].leads
        return cls(metric, slice(leads[0] - 1, leads[1]) if leads else slice(None))

    def on_shared(self, runs: Sequence[WindowStats]) -> tuple["Scorer", list[WindowStats]]:
        """Itself and the runs, cut to the windows and leads that all of them forecast.

        A run that lacks the metric altogether narrows nothing.
        """
        masks = [
            np.asarray(np.isfinite(_statistics(self.metric, run)).all(axis=(0, 1)))[:, self.leads]
            for run in runs
        ]
        present = np.all([mask for mask in masks if mask.any()], axis=0)
        if present.all():
            return self, list(runs)
        windows, leads = shared_coverage(present)
        if not windows.any():
            return self, list(runs)
        kept = np.arange(runs[0].shape[2])[self.leads][leads].tolist()
        return Scorer(self.metric, kept), [run.only(np.flatnonzero(windows).tolist()) for run in runs]

    def features(self, stats: WindowStats) -> Array:
        """(statistic, lead, window), with members pooled. Pooled leads leave that axis with length 1."""
        values = _statistics(self.metric, stats)[..., self.leads]
        if self.metric.averaged_over == "windows":
            values = applied(self.metric.formula, values.mean(axis=-1, keepdims=True))[None]
        pooled = values.mean(axis=1).swapaxes(1, 2)
        by_lead = self.metric.averaged_over == "leads"
        return np.ascontiguousarray(pooled if by_lead else pooled.mean(axis=1, keepdims=True))

    def from_means(self, means: Array) -> Array:
        """The metric of each sample, from the features' means as (statistic, lead, sample)."""
        by_lead = means[0] if self.metric.averaged_over == "windows" else applied(self.metric.formula, means)
        return np.asarray(by_lead.mean(axis=0))

    def value(self, stats: WindowStats) -> float | None:
        """Over all members and the windows that it forecasts, or None where it is undefined."""
        scorer, (whole,) = self.on_shared([stats])
        return defined(self.from_means(scorer.features(whole).mean(axis=-1)))


def scorers(domain: Domain) -> dict[str, Scorer]:
    indices = domain.scored_indices()
    return {name: Scorer.on(metric, indices) for name, metric in metrics_of(domain).items()}


def applied(formula: Callable[..., Array], means: Array) -> Array:
    """A formula on (statistic, ...) means, with NaN wherever it is undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = formula(*means)
    return np.where(np.isfinite(values), values, np.nan)


def defined(value: float | Array) -> float | None:
    return float(value) if np.isfinite(value) else None


def scores(stats: WindowStats, domain: Domain) -> dict[str, float | None]:
    """Realizations are scored only in a study that asks for that."""
    has_spread = any(column.endswith("crps") for column in stats.columns)
    known = scorers(domain).items()
    return {
        name: scorer.value(stats) for name, scorer in known if has_spread or not scorer.metric.probabilistic
    }


def lead_scores(stats: WindowStats, domain: Domain) -> dict[str, list[float | None]]:
    """Field and index skill at each lead from 1 to the horizon, over the windows that have that lead."""
    known = metrics_of(domain)
    own = (
        "corr",
        "rmse",
        *(("crps", "rps") if any(column.endswith("rps") for column in stats.columns) else ()),
    )
    indices = [f"{index}_{name}" for index in domain.scored_indices() for name in own]
    return {
        name: list(
            map(defined, applied(known[name].formula, _means(_statistics(known[name], stats), (1, 2))))
        )
        for name in ("rmse", "acc", "amplitude", *indices)
        if name in known
    }


def _means(values: Array, axes: tuple[int, ...]) -> Array:
    """Of (statistic, ...) values, wherever all the statistics are known."""
    known = np.isfinite(values).all(axis=0, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axes) / known.sum(axes))


def case_scores(stats: WindowStats, months: Months, domain: Domain) -> dict[str, float | None]:
    """Field and index RMSE over the forecasts, at any lead, whose target lies in the months."""
    inside, known = (months.first <= stats.targets) & (stats.targets <= months.last), metrics_of(domain)
    names = [
        name for name in ("rmse", *(f"{index}_rmse" for index in domain.scored_indices())) if name in known
    ]
    if not inside.any():
        return dict.fromkeys(names)
    return {
        name: defined(
            applied(known[name].formula, _means(_statistics(known[name], stats)[:, :, inside], (1, 2)))
        )
        for name in names
    }


def _statistics(metric: Metric, stats: WindowStats) -> Array:
    """(statistic, member, window, lead)."""
    if metric.index is None:
        return np.stack([stats.column(statistic.column) for statistic in metric.statistics])
    values = Values(stats.column(f"{metric.index}_forecast"), stats.column(f"{metric.index}_observed"))
    return np.stack(
        [s.of(values) if s.of else stats.column(f"{metric.index}_{s.column}") for s in metric.statistics]
    )
