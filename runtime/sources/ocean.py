"""Telling ocean from land, and filling the few values that an ocean cell lacks."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from studyspec.errors import InputError
from studyspec.language.schema.stores import StoreSpec
from studyspec.months import Months, month_name
from studyspec.runtime.sources.regrid.crop import Crop
from studyspec.runtime.sources.values import Values

_LEAST_OCEAN_IN_A_MONTH = 0.9


class MissingCounts:
    """How often each used point of the files is missing, and how many are in each month."""

    def __init__(self, crop: Crop, months: Months) -> None:
        self._crop, self._months = crop, months
        self._absences = np.zeros(len(crop.used), int)
        self._first_absence = np.zeros(len(crop.used), int)
        self._files: list[str] = []
        self._counts: list[int] = []

    def add(self, values: Values, files: Iterable[str]) -> None:
        """The next months' (month, used point) values, and each one's file."""
        absent = np.isnan(values)
        new = absent.any(axis=0) & (self._absences == 0)
        self._first_absence[new] = len(self._files) + absent[:, new].argmax(axis=0)
        self._absences += absent.sum(axis=0)
        self._files += files
        self._counts += (values.shape[1] - absent.sum(axis=1)).tolist()

    def check(self, spec: StoreSpec) -> None:
        self._check_months(spec)
        if not spec.missing_as_land:
            self._check_points(spec.missing_tolerance)

    def _check_months(self, spec: StoreSpec) -> None:
        worst, usual = int(np.argmin(self._counts)), np.median(self._counts)
        file, count, month = self._files[worst], self._counts[worst], month_name(self._months.first + worst)
        if count == 0:
            raise InputError(
                f"{file} has no value in the domain in {month}: every cell is missing. "
                "Get that month again, or leave it out."
            )
        if (
            count < usual * min(_LEAST_OCEAN_IN_A_MONTH, 1 - spec.missing_tolerance)
            and not spec.missing_as_land
        ):
            raise InputError(
                f"{file} is missing {1 - count / usual:.0%} of the ocean in {month}. Get that month again; "
                "or, if it is sea ice, set `missing_as_land: true`."
            )

    def _check_points(self, tolerance: float) -> None:
        count = len(self._months)
        rarer = np.minimum(self._absences, count - self._absences)
        patchy = rarer > tolerance * count
        if patchy.any():
            point = int(np.argmax(patchy * self._absences))
            first = int(self._first_absence[point])
            month, place = month_name(self._months.first + first), self._crop.place(self._crop.used[point])
            enough = (int(100 * rarer.max() / count) + 1) / 100
            fill = f", or fill them with `missing_tolerance: {enough:g}`" if enough < 0.5 else ""
            raise InputError(
                f"{self._files[first]} has {patchy.sum()} ocean points that go missing in more than "
                f"{tolerance * 100:g}% of {self._months}. The point {place} is missing in "
                f"{self._absences[point]} of {count} months, first in {month}. "
                f"Make them land with `missing_as_land: true`{fill}."
            )


def settle_mask(values: Values, spec: StoreSpec) -> None:
    """Make the cells that are too often missing land in every month, in place."""
    absent = np.isnan(values).mean(axis=0)
    values[:, (absent > (spec.missing_tolerance if spec.missing_as_land else 0.5)) & (absent < 1)] = np.nan


def fill_gaps(values: Values) -> None:
    """Estimate what an ocean cell lacks, in place."""
    absent = np.isnan(values)
    if (holes := absent & ~absent.all(axis=0)).any():
        values[holes] = _estimates(values, holes)


def _estimates(values: Values, holes: NDArray[np.bool_]) -> list[float]:
    """A cell's usual value for the season, plus the anomaly of the nearest cell in that same month."""
    from scipy.ndimage import distance_transform_edt

    masked = np.ma.masked_invalid(values)
    overall = masked.mean(0).filled(np.nan)
    usual = [np.ma.filled(masked[m::12].mean(0), overall) for m in range(min(12, len(values)))]
    estimates = []
    for month in np.flatnonzero(holes.any((1, 2))):
        anomaly = values[month] - usual[month % 12]
        nearest = distance_transform_edt(np.isnan(anomaly), return_distances=False, return_indices=True)
        estimates += (usual[month % 12] + anomaly[tuple(nearest)])[holes[month]].tolist()
    return estimates
