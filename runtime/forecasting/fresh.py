"""Forecasting from recent months, which no split needs to hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.schema.stores import SOLE_MEMBER
from studyspec.language.study import Run, TrainedRun
from studyspec.months import Months, month_name
from studyspec.plan.summaries import StoreSummary
from studyspec.runtime.evaluation.forecasters import forecaster_for
from studyspec.runtime.evaluation.windows import Windows
from studyspec.runtime.forecasting.dataset import forecast_dataset
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.build import fit_for
from studyspec.runtime.stores.series import Series, StoredPart


@dataclass(frozen=True)
class _Recent(Series):
    """Recent months, then a horizon of zeros in place of the future. Its stores are the train months'."""

    recent: tuple[Array, ...] = ()

    def anomalies(self, side: int = 0) -> Array:
        return np.pad(self.recent[side], ((0, len(self.months) - len(self.recent[side])), (0, 0)))

    def coefficients(self, side: int = 0) -> Array:
        from studyspec.runtime.representations.build import coefficients_like

        return coefficients_like(self.wavelets(side), self.member, self.anomalies(side))


def forecast_from(
    run: Run,
    models: Sequence[Artifact],
    stores: Sequence[StoredPart],
    maps: Sequence[Array],
    months: Months,
    device: str,
) -> xr.Dataset:
    """One forecast for each seed and each whole context in the months. `maps` holds each store's values."""
    domain, member = run.domain, next(iter(stores[0].fit.summary(StoreSummary).members), SOLE_MEMBER)
    anomalies = tuple(
        fit_for(values, member, store.fit, months, "forecast").anomalies(
            values.reshape(len(values), -1), months, domain
        )
        for store, values in zip(stores, maps, strict=True)
    )
    series = _Recent(
        tuple(stores), member, Months(months.first, months.last + domain.horizon), recent=anomalies
    )
    windows, fields, columns = Windows(series, domain), list[Array](), []
    seeds: Sequence[Artifact | None] = models or [None]
    for model in seeds:
        kind = "network" if isinstance(run, TrainedRun) else run.name
        columns.append(forecaster_for(kind, model, len(stores), device).measure(windows, fields.append))
    cells = np.where(windows.ocean, np.concatenate(fields), np.float32("nan"))
    indices = {
        name: np.stack([seed[f"{name}_forecast"] for seed in columns]) for name in domain.scored_indices()
    }
    shaped = cells.reshape(len(columns), -1, domain.horizon, *domain.grid)
    issued = list(map(month_name, windows.issued))
    return forecast_dataset(run.stores[0].spec.quantity, shaped, indices, issued, domain)
