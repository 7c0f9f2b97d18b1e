"""A file's forecasts, as anomalies by the truth's own definition."""

from collections.abc import Sequence

import numpy as np

from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.schema.forecasts import ForecastMeaning
from studyspec.months import Months
from studyspec.plan.settings import OutsideSettings
from studyspec.runtime.evaluation.setup import Setup
from studyspec.runtime.evaluation.windows import Forecast, Forecaster, Forecasts, Windows, running_mean
from studyspec.runtime.outside.hindcasts import Hindcasts
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.folds import joined_records

FEWEST_VERIFIED = 3
"""Forecasts of a start month, before their mean error is taken for its bias."""


def outside_forecaster(setup: Setup) -> Forecaster:
    hindcasts, meaning = Hindcasts(setup.model), setup.model.settings(OutsideSettings).meaning

    def on(windows: Windows) -> Forecasts:
        converted = _Converted(hindcasts, meaning, windows, setup)
        bias = _bias(hindcasts, meaning, setup, windows) if meaning.debias else None

        def forecast(batch: slice) -> Forecast:
            values = converted(batch)
            values = (
                values if bias is None else values - bias[windows.issued[batch] % 12][:, hindcasts.groups]
            )
            if not hindcasts.index:
                return windows.of_fields(values, batch, hindcasts.groups)
            indices = windows.placed(values, [hindcasts.index])
            return Forecast(
                Members.of(
                    indices if converted.is_averaged else windows.averaged(indices, batch), hindcasts.groups
                )
            )

        return forecast

    return on


class _Converted:
    """Gives a batch's (window, realization, lead, point). An absent map is NaN throughout."""

    def __init__(
        self, hindcasts: Hindcasts, meaning: ForecastMeaning, windows: Windows, setup: Setup
    ) -> None:
        self.hindcasts, self.windows = hindcasts, windows
        self.is_averaged = bool(hindcasts.index) and meaning.mean != 1
        self.observed = self._as_held(windows.anomalies)
        self.offsets = None
        if meaning.values == "absolute" or isinstance(meaning.base, Months):
            months = windows.series.months
            removed = (
                _climatology(setup.inputs["base"], meaning.base)[np.array(list(months)) % 12]
                if isinstance(meaning.base, Months)
                else 0
            )
            self.offsets = self._as_held(
                np.where(windows.ocean, removed - windows.series.fitted().expected(months), 0)
            )

    def __call__(self, batch: slice) -> Array:
        values = self.hindcasts.of(self.windows.issued[batch])
        if not self.hindcasts.index:
            absent = np.isnan(values[..., self.windows.ocean]).any(axis=-1, keepdims=True)
            values = np.where(absent, np.float32("nan"), np.nan_to_num(values) * self.windows.ocean)
        return values if self.offsets is None else (values + self.offsets[batch, None]).astype(np.float32)

    def _as_held(self, cells: Array) -> Array:
        """From (month, cell) to the (window, lead, point) that the file's values stand for."""
        if (name := self.hindcasts.index) is None:
            return self.windows.split(cells)[1]
        monthly = self.windows.to_indices(cells)[:, list(self.windows.indices).index(name)]
        monthly = running_mean(monthly, self.windows.indices[name]) if self.is_averaged else monthly
        held = self.windows.split(monthly[:, None])[1].copy()
        if self.is_averaged and self.windows.indices[name].centred:
            held[:, -1] = np.nan
        return held


def _bias(hindcasts: Hindcasts, meaning: ForecastMeaning, setup: Setup, like: Windows) -> Array:
    """(calendar month, model, lead, point), from the fitted months' windows. NaN if they are too few."""
    groups = np.array(hindcasts.groups)
    total = np.zeros((12, groups.max() + 1, *hindcasts.shape[2:]))
    count = np.zeros_like(total[..., :1])
    for windows in setup.fitted_windows(like):
        converted = _Converted(hindcasts, meaning, windows, setup)
        for batch in windows.batches():
            values, seasons = converted(batch), windows.issued[batch] % 12
            for group in np.unique(groups):
                errors = Members.of(values[:, groups == group], maps=True).mean - converted.observed[batch]
                np.add.at(total[:, group], seasons, np.nan_to_num(errors))
                np.add.at(count[:, group], seasons, ~np.isnan(errors[..., :1]))
    return np.asarray(total / np.where(count >= FEWEST_VERIFIED, count, np.nan), np.float32)


def _climatology(records: Sequence[Artifact], base: Months) -> Array:
    """(calendar month, cell), of the observed values."""
    _, values, _ = joined_records(records, base)
    seasons = np.array(list(base)) % 12
    known = [values[seasons == month].astype(float) for month in range(12)]
    return np.stack([np.nansum(one, axis=0) / np.maximum(np.isfinite(one).sum(axis=0), 1) for one in known])
