"""Forecasting from recent months, which no split needs to hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.schema.domain import Domain
from studyspec.months import Months
from studyspec.plan.settings import FitSettings
from studyspec.runtime.evaluation.evaluate import joined_indices, mean_maps
from studyspec.runtime.evaluation.forecasters import forecaster_for
from studyspec.runtime.evaluation.setup import Setup
from studyspec.runtime.evaluation.spread import category_edges
from studyspec.runtime.evaluation.windows import Windows, running_mean
from studyspec.runtime.forecasting.dataset import Forecasted
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.build import fit_for
from studyspec.runtime.stores.series import Series, open_stores


@dataclass(frozen=True)
class _Recent(Series):
    """Recent months, then a horizon of zeros in place of the future. Its stores are the train months'."""

    recent: Mapping[str, Array] = field(default_factory=dict)
    """Anomalies, by the key of each store's fit."""

    def anomalies(self, side: int = 0) -> Array:
        values = self.recent[self.stores[side].fit.key]
        return np.pad(values, ((0, len(self.months) - len(values)), (0, 0)))

    def coefficients(self, side: int = 0) -> Array:
        from studyspec.runtime.representations.build import coefficients_like

        return coefficients_like(self.wavelets(side), self.member, self.anomalies(side))


def forecast_from(
    seeds: Sequence[Setup], domain: Domain, maps: Sequence[tuple[Artifact, Array]], months: Months
) -> Forecasted:
    """A forecast for each whole context in the months. `maps` holds each store's fit, and its values."""
    stores = open_stores(seeds[0].inputs, "scored")
    member, recent = stores[0].members[0], {}
    for fit, values in maps:
        fitted = fit_for(values, member, fit, months, "forecast")
        recent[fit.key] = fitted.anomalies(
            values.reshape(len(values), -1), months, fit.settings(FitSettings).grid
        )
    windows = Windows(
        _Recent(tuple(stores), member, Months(months.first, months.last + domain.horizon), recent=recent),
        domain,
    )
    found = [list(map(forecaster_for(seed)(windows), windows.batches())) for seed in seeds]
    history = [
        running_mean(windows.monthly[: len(months), at], index)
        for at, index in enumerate(windows.indices.values())
    ]
    return Forecasted(
        domain,
        windows.issued,
        [np.concatenate(own) for batches in found if (own := list(mean_maps(batches, windows)))],
        Members.joined(list(map(joined_indices, found)), [0] * len(seeds)),
        category_edges(seeds[0], windows),
        dict(zip(months, np.reshape(history, (len(history), len(months))).T, strict=True)),
    )
