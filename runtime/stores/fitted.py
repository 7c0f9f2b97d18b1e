"""What is fitted to one member's train months, and how it turns any months into anomalies."""

from dataclasses import dataclass, replace

import numpy as np

from studyspec.audit.storage.artifacts import Artifact
from studyspec.eofs import leading_modes
from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid
from studyspec.months import Months, month_name, stretches
from studyspec.plan.settings import FitSettings
from studyspec.plan.summaries import StoreSummary
from studyspec.runtime.stores.arrays import Array, read_member
from studyspec.runtime.stores.regions import cell_areas, nearest_known


@dataclass(frozen=True)
class Fitted:
    ocean: Array
    climatology: Array
    """Each calendar month's mean, less the trend since month 0."""
    trend: Array
    deviation: Array
    """Of the ocean's anomalies as one number, or of each series."""
    modes: Array | None = None
    curvature: Array | None = None
    """Of a quadratic trend, about the year 2000."""

    @classmethod
    def read(cls, fit: Artifact, member: str | None = None) -> "Fitted":
        """Without a name, the first member's."""
        return cls(**read_member(fit, member or fit.summary(StoreSummary).members[0], cls))

    def arrays(self) -> dict[str, Array]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def expected(self, months: Months) -> Array:
        """The (month, cell) values whose anomaly is zero."""
        numbers = np.array(list(months))
        return np.asarray(self.climatology[numbers % 12] + self.trend_at(numbers))

    def trend_at(self, numbers: Array) -> Array:
        linear: Array = numbers[:, None] * self.trend
        return linear if self.curvature is None else linear + _squared(numbers)[:, None] * self.curvature

    def anomalies(self, values: Array, months: Months, grid: Grid) -> Array:
        anomalies = np.empty(values.shape, np.float32 if self.modes is None else np.float64)
        for first in range(0, len(months), 12):  # by year, so that no whole record is held in float64
            year = Months(months.first + first, min(months.first + first + 11, months.last))
            anomalies[year.within(months)] = self._departures(values[year.within(months)], year, grid)
        if self.modes is not None:
            roots = np.sqrt(cell_areas(grid))
            anomalies = np.where(self.ocean, (anomalies * roots) @ self.modes.T @ self.modes / roots, 0)
        return anomalies.astype(np.float32, copy=False)

    def _departures(self, values: Array, months: Months, grid: Grid) -> Array:
        found = np.where(self.ocean, values - self.expected(months), 0)
        for month in np.flatnonzero(np.isnan(found).any(axis=1)):
            found[month] = _from_nearest(found[month], self.ocean, grid)
        return found


def fitted_months(settings: FitSettings) -> Array:
    return np.concatenate([list(stretch) for stretch in stretches(settings.months, settings.without)])


def base_months(settings: FitSettings) -> Array:
    return np.concatenate([list(stretch) for stretch in stretches(settings.climatology, settings.without)])


def fit_member(values: Array, settings: FitSettings) -> Fitted:
    """Fit to (month, cell) values of the settings' hull."""
    months, grid, fitted = settings.months, settings.grid, _seasons(values, settings)

    def anomalies() -> Array:
        train = values[months.within(months.hull(settings.climatology))]
        return np.asarray(fitted.anomalies(train, months, grid)[fitted_months(settings) - months.first])

    if settings.modes:
        fitted = replace(fitted, modes=_modes(anomalies(), settings.modes, grid))
    deviation = anomalies().std(axis=0) if grid.series else np.array([anomalies()[:, fitted.ocean].std()])
    return replace(fitted, deviation=np.where(deviation > 0, deviation, 1).astype(np.float32))


def _seasons(values: Array, settings: FitSettings) -> Fitted:
    """The mask, trend and climatology."""
    hull, base, numbers = (
        settings.months.hull(settings.climatology),
        base_months(settings),
        fitted_months(settings),
    )
    if len(base) < 12:
        raise InputError(
            f"the climatology {settings.climatology} lacks some calendar months. Give it at least 12 months."
        )
    ocean = _ocean(values, hull)

    def of(months: Array) -> Array:
        return np.where(ocean, values[months - hull.first], 0).astype(np.float64)

    fitted = Fitted(ocean, np.zeros(0), np.zeros(len(ocean)), np.ones(1, np.float32))
    if settings.detrend:
        trend, *curvature = _trend(of(numbers), numbers, quadratic=settings.detrend == "quadratic")
        fitted = replace(fitted, trend=trend, curvature=next(iter(curvature), None))
    seasons = (base[base % 12 == month] for month in range(12))
    means = [(of(season) - fitted.trend_at(season)).mean(axis=0) for season in seasons]
    return replace(fitted, climatology=np.stack(means))


def _ocean(values: Array, months: Months) -> Array:
    present = np.isfinite(values)
    ocean = np.asarray(present.all(axis=0))
    if not ocean.any():
        emptiest = month_name(months.first + int(present.sum(axis=1).argmin()))
        raise InputError(
            f"no cell has a value in every month of {months}; {emptiest} has the fewest. "
            "Check that the data cover the domain and those months."
        )
    return ocean


def _calendar_means(values: Array, numbers: Array) -> Array:
    return np.stack([values[numbers % 12 == month].mean(axis=0) for month in range(12)])


def _trend(values: Array, numbers: Array, *, quadratic: bool) -> list[Array]:
    """The least-squares slope per month and any curvature, with an intercept for each calendar month."""
    if len(numbers) < (fewest := 36 if quadratic else 24):
        raise InputError(f"{len(numbers)} months are too few to detrend. Give at least {fewest}.")
    time, square = (x - _calendar_means(x, numbers)[numbers % 12] for x in (numbers, _squared(numbers)))
    if quadratic:
        return list(np.linalg.lstsq(np.stack([time, square], axis=1), values)[0])
    return [time @ values / (time @ time)]


def _squared(numbers: Array) -> Array:
    return np.asarray(((numbers - 12 * 2000) / 120) ** 2)


def _from_nearest(anomalies: Array, ocean: Array, grid: Grid) -> Array:
    """One month, with each gap given the anomaly of the nearest ocean cell."""
    nearest, _ = nearest_known(~np.isnan(anomalies) & ocean, grid)
    return np.where(ocean, anomalies[nearest], 0)


def _modes(anomalies: Array, count: int, grid: Grid) -> Array:
    modes = leading_modes([anomalies * np.sqrt(cell_areas(grid))], count)
    if len(modes) < count:
        raise InputError(f"the train months hold only {len(modes)} modes. Lower `modes` from {count}.")
    return modes
