"""What is fitted to one member's train months, and how it turns any months into anomalies."""

from dataclasses import dataclass, replace

import numpy as np

from studyspec.audit.storage.artifacts import Artifact
from studyspec.eofs import leading_modes
from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid
from studyspec.months import Months, month_name
from studyspec.plan.settings import FitSettings
from studyspec.plan.summaries import StoreSummary
from studyspec.runtime.stores.arrays import Array, read_member
from studyspec.runtime.stores.regions import cell_areas


@dataclass(frozen=True)
class Fitted:
    ocean: Array
    climatology: Array
    """Each calendar month's mean, less the trend since month 0."""
    trend: Array
    deviation: Array
    """Of the ocean's anomalies, as one number."""
    modes: Array | None = None

    @classmethod
    def read(cls, fit: Artifact, member: str | None = None) -> "Fitted":
        """Without a name, the first member's."""
        return cls(**read_member(fit, member or fit.summary(StoreSummary).members[0], cls))

    def arrays(self) -> dict[str, Array]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def expected(self, months: Months) -> Array:
        """The (month, cell) values whose anomaly is zero."""
        numbers = np.array(list(months))
        return np.asarray(self.climatology[numbers % 12] + numbers[:, None] * self.trend)

    def anomalies(self, values: Array, months: Months, grid: Grid) -> Array:
        anomalies = np.where(self.ocean, values - self.expected(months), 0)
        if self.modes is not None:
            roots = np.sqrt(cell_areas(grid))
            anomalies = np.where(self.ocean, (anomalies * roots) @ self.modes.T @ self.modes / roots, 0)
        return anomalies.astype(np.float32)


def fit_member(values: Array, settings: FitSettings) -> Fitted:
    """Fit to (month, cell) values of the settings' hull."""
    months, grid = settings.months, settings.grid
    fitted = _seasons(values, settings)
    train = values[months.within(months.hull(settings.climatology))]
    if settings.modes:
        fitted = replace(fitted, modes=_modes(fitted.anomalies(train, months, grid), settings.modes, grid))
    anomalies = fitted.anomalies(train, months, grid)
    return replace(fitted, deviation=np.array([anomalies[:, fitted.ocean].std() or 1], np.float32))


def _seasons(values: Array, settings: FitSettings) -> Fitted:
    """The mask, trend and climatology."""
    hull, base = settings.months.hull(settings.climatology), settings.climatology
    if len(base) < 12:
        raise InputError(f"the climatology {base} lacks some calendar months. Give it at least 12 months.")
    ocean = _ocean(values, hull)
    values = np.where(ocean, values, 0).astype(np.float64)
    trend = np.zeros(len(ocean))
    if settings.detrend:
        trend = _trend(values[settings.months.within(hull)], settings.months)
    numbers = np.array(list(base))
    climatology = _calendar_means(values[base.within(hull)] - numbers[:, None] * trend, numbers)
    return Fitted(ocean, climatology, trend, np.ones(1, np.float32))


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


def _trend(values: Array, months: Months) -> Array:
    """The least-squares slope per month, with a separate intercept for each calendar month."""
    if len(months) < 24:
        raise InputError(f"the months {months} are too few to detrend. Give at least 24.")
    numbers = np.array(list(months))
    time = numbers - _calendar_means(numbers, numbers)[numbers % 12]
    return np.asarray(time @ values / (time @ time))


def _modes(anomalies: Array, count: int, grid: Grid) -> Array:
    modes = leading_modes([anomalies * np.sqrt(cell_areas(grid))], count)
    if len(modes) < count:
        raise InputError(f"the train months hold only {len(modes)} modes. Lower `modes` from {count}.")
    return modes
