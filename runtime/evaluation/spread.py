"""Realizations that come from the fitted months: their years, and a forecaster's errors in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from studyspec.audit.statistics.ensembles import Members
from studyspec.runtime.evaluation.draws import MapDraws, rows_of
from studyspec.runtime.evaluation.setup import Setup
from studyspec.runtime.evaluation.windows import Forecast, Forecaster, Forecasts, Windows, running_mean
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.series import Series


def years_of(fitted: Series, monthly: Array, horizon: int) -> Array:
    """From (month, point) to (month of issue, year, lead, point), with NaN outside the fitted months."""
    first = (fitted.months.first - horizon) // 12 * 12
    years = (fitted.months.last - first) // 12 + 1
    padded = np.full((12 * years + horizon + 1, monthly.shape[1]), np.nan, monthly.dtype)
    for stretch in fitted.stretches:
        padded[stretch.first - first : stretch.last - first + 1] = monthly[stretch.within(fitted.months)]
    return padded[np.arange(12)[:, None, None] + 12 * np.arange(years)[:, None] + np.arange(1, horizon + 1)]


def index_years(fitted: Series, windows: Windows) -> Array:
    """`years_of` each index, as it is scored."""
    monthly = windows.to_indices(fitted.anomalies())
    monthly[~np.isin(list(fitted.months), [month for stretch in fitted.stretches for month in stretch])] = (
        np.nan
    )
    for at, index in enumerate(windows.indices.values()):
        monthly[:, at] = running_mean(monthly[:, at], index)
    return years_of(fitted, monthly, windows.domain.horizon)


def category_edges(setup: Setup, windows: Windows) -> Array:
    """(edge, window, lead, index)"""
    edges = np.empty((2, *windows.observed.shape))
    for at, index in enumerate(windows.indices.values()):
        if index.categories == "terciles":
            years = index_years(setup.fitted(windows.series.member), windows)[..., at]
            edges[..., at] = np.nanquantile(years, [1 / 3, 2 / 3], axis=1)[:, windows.issued % 12]
        else:
            edges[..., at] = np.reshape(index.categories, (2, 1, 1))
    return edges


def climatology(setup: Setup) -> Forecaster:
    def on(windows: Windows) -> Forecasts:
        fitted, horizon = setup.fitted(windows.series.member), windows.domain.horizon
        indices, anomalies = index_years(fitted, windows), fitted.anomalies()
        rows = years_of(fitted, np.arange(len(anomalies), dtype=float)[:, None], horizon)[..., 0]
        draws = MapDraws(anomalies, rows)
        known = np.concatenate([list(stretch) for stretch in fitted.stretches])
        means = np.stack(
            [anomalies[known[known % 12 == month] - fitted.months.first].mean(0) for month in range(12)]
        )

        def forecast(batch: slice) -> Forecast:
            seasons = windows.issued[batch] % 12
            members = Members.of(indices[seasons])
            if windows.domain.series:
                return Forecast(members)
            field = means[(seasons[:, None] + np.arange(1, horizon + 1)) % 12]
            return Forecast(
                members, field, partial(draws.members, seasons), crps=partial(draws.crps, seasons)
            )

        return forecast

    return on


@dataclass(frozen=True)
class PastErrors:
    """Observed less forecast, as (window, lead, point)."""

    issued: Array
    indices: Array
    fields: Array | None

    @classmethod
    def of(cls, forecaster: Forecaster, past: Sequence[Windows], *, with_fields: bool) -> "PastErrors":
        indices, fields = [], []
        for windows in past:
            forecasts, targets = forecaster(windows), windows.split(windows.anomalies)[1]
            for batch in windows.batches():
                forecast = forecasts(batch)
                indices.append(windows.observed[batch] - forecast.indices.mean)
                if with_fields and forecast.field is not None:
                    fields.append(targets[batch] - forecast.field)
        issued = np.concatenate([windows.issued for windows in past])
        return cls(issued, np.concatenate(indices), np.concatenate(fields) if fields else None)

    def around(self, forecasts: Forecasts, windows: Windows, reach: int) -> Forecasts:
        """Spread each mean by the errors of forecasts issued within `reach` of its calendar month."""
        near = [np.flatnonzero((self.issued - month + reach) % 12 <= 2 * reach) for month in range(12)]
        rows = np.array(
            [
                np.pad(one.astype(float), (0, max(map(len, near)) - len(one)), constant_values=np.nan)
                for one in near
            ]
        )

        draws = None
        if self.fields is not None:
            _, leads, cells = self.fields.shape
            draws = MapDraws(self.fields.reshape(-1, cells), leads * rows[..., None] + np.arange(leads))

        def forecast(batch: slice) -> Forecast:
            own, seasons = forecasts(batch), windows.issued[batch] % 12
            errors = Members.of(rows_of(self.indices, rows[seasons]))
            found = replace(own, indices=_centred(errors, own.indices.mean))
            if draws is None or (field := own.field) is None:
                return found
            return replace(
                found,
                fields=lambda: _centred(draws.members(seasons), field),
                crps=lambda observed: draws.crps(seasons, observed - field + draws.mean(seasons)),
            )

        return forecast


def _centred(errors: Members, mean: Array) -> Members:
    """The mean stays the run's own. Where it has no past errors, it is absent."""
    return Members(errors.values + (mean - errors.mean)[:, None].astype(errors.values.dtype), errors.weights)


def with_noise(forecaster: Forecaster, setup: Setup) -> Forecaster:
    """A linear model's errors in the fitted months are its fitted noise, as its operator carried it on."""

    def on(windows: Windows) -> Forecasts:
        errors = PastErrors.of(forecaster, setup.fitted_windows(windows), with_fields=setup.spread == "field")
        # A record of a few years may lack a window for some calendar month.
        return errors.around(forecaster(windows), windows, reach=0 if len(errors.issued) >= 60 else 6)

    return on if setup.spread else forecaster
