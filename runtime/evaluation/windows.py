"""One member's forecast windows, and the shape that every forecast of them takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from studyspec.language.schema.domain import Domain
from studyspec.months import Months
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import region_weights
from studyspec.runtime.stores.series import Series, check_windows


@dataclass(frozen=True)
class Forecast:
    """Of consecutive windows, in NumPy or on a device."""

    values: Any
    """(window, realization, lead, point). The lead axis may have length 1, where nothing varies along it."""
    indices: tuple[str, ...] = ()
    """The names of the points, if they are indices rather than grid cells."""


class Windows:
    def __init__(self, series: Series, domain: Domain) -> None:
        check_windows([series], domain.context + domain.horizon, "to score")
        self.series, self.domain = series, domain
        self.issued = Months(series.months.first + domain.context - 1, series.months.last - domain.horizon)
        self.anomalies = series.anomalies()  # month, cell
        self.ocean = series.fitted().ocean
        self.weights = region_weights(domain, self.ocean)  # region, cell

    def __len__(self) -> int:
        return len(self.issued)

    def batches(self, size: int) -> Iterator[slice]:
        return (slice(first, first + size) for first in range(0, len(self), size))

    def split(self, monthly: Array) -> list[Array]:
        """From (month, ...), views of each window's context and its targets."""
        length = self.domain.context + self.domain.horizon
        whole = np.moveaxis(np.lib.stride_tricks.sliding_window_view(monthly, length, axis=0), -1, 1)
        return np.split(whole, [self.domain.context], axis=1)
