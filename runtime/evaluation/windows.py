"""One member's forecast windows, and the shape that every forecast of them takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from studyspec.audit.statistics.ensembles import Members
from studyspec.errors import StudyError
from studyspec.language.schema.domain import Domain, Index
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import FIRST_INDEX, region_weights
from studyspec.runtime.stores.series import Series, check_windows

_BATCH_VALUES = 1 << 17  # keeps a batch's arithmetic in the processor's cache
_BLOCK_VALUES = 1 << 22


@dataclass(frozen=True)
class Forecast:
    """Of consecutive windows. Whatever it does not forecast is NaN."""

    indices: Members
    """(window, realization, lead, index) for all the domain's indices, with their running means taken."""
    field: Array | None = None
    """The mean, as (window, lead, cell). The lead axis may have length 1, where nothing varies along it."""
    fields: Callable[[], Members] | None = None
    """The field's realizations, where there are several. They are large, so they are made on demand."""
    coefficient_mse: Array | None = None
    crps: Callable[[Array], Array] | None = None
    """From the observed field to its CRPS, where there is a quicker way than through `fields`."""

    def field_members(self) -> Members:
        assert self.field is not None
        return self.fields() if self.fields else Members.of(self.field[:, None], maps=True)


Forecasts = Callable[[slice], Forecast]
Forecaster = Callable[["Windows"], Forecasts]


class Windows:
    """Unless `with_fields`, a forecaster may give the indices alone."""

    def __init__(self, series: Series, domain: Domain, *, with_fields: bool = True) -> None:
        check_windows([series], domain.context + domain.horizon, "to score")
        self.series, self.domain, self.indices = series, domain, domain.scored_indices()
        self.with_fields = with_fields and not domain.series
        self.issued = np.arange(
            series.months.first + domain.context - 1, series.months.last - domain.horizon + 1
        )
        self.anomalies = series.anomalies()  # month, cell
        self.ocean = series.fitted().ocean
        self.weights = region_weights(domain, self.ocean)  # region, cell
        self.monthly = np.concatenate(list(map(self.to_indices, _in_blocks(self.anomalies))))
        self.observed = self.averaged(self.split(self.monthly)[1][:, None], slice(None))[:, 0]

    def __len__(self) -> int:
        return len(self.issued)

    def batches(self, size: int | None = None) -> Iterator[slice]:
        size = size or min(256, max(1, _BATCH_VALUES // (self.domain.horizon * len(self.ocean))))
        return (slice(first, min(first + size, len(self))) for first in range(0, len(self), size))

    def split(self, monthly: Array) -> list[Array]:
        """From (month, ...), views of each window's context and its targets."""
        whole = np.moveaxis(
            sliding_window_view(monthly, self.domain.context + self.domain.horizon, axis=0), -1, 1
        )
        return np.split(whole, [self.domain.context], axis=1)

    def to_indices(self, cells: Array) -> Array:
        return np.asarray(cells @ self.weights[FIRST_INDEX:].T)

    def as_maps(self, cells: Array) -> Array:
        """With NaN on land."""
        return np.where(self.ocean, cells, np.float32("nan")).reshape(*cells.shape[:-1], *self.domain.grid)

    def placed(self, values: Array, names: Sequence[str]) -> Array:
        """From (..., name) to (..., index)."""
        padded = np.concatenate([values, np.full_like(values[..., :1], np.nan)], axis=-1, dtype=float)
        return padded[..., [names.index(name) if name in names else -1 for name in self.indices]]

    def averaged(self, monthly: Array, batch: slice) -> Array:
        """Running means of (window, realization, lead, index). The first leads' include observed months."""
        shape = (*monthly.shape[:2], self.domain.horizon, len(self.indices))
        values, contexts = np.broadcast_to(monthly, shape).astype(float), self.split(self.monthly)[0][batch]
        for at, index in enumerate(self.indices.values()):
            if index.mean > 1:
                before = np.broadcast_to(contexts[:, None, -2:, at], (*shape[:2], 2))
                values[..., at] = running_mean(np.concatenate([before, values[..., at]], axis=-1), index)[
                    ..., 2:
                ]
        return values

    def of_fields(self, fields: Array, batch: slice, groups: Sequence[object] = ()) -> Forecast:
        """From (window, realization, lead, cell), with zero on land."""
        indices = Members.of(self.averaged(self.to_indices(fields), batch), groups)
        if not self.with_fields:
            return Forecast(indices)
        if fields.shape[1] == 1:
            return Forecast(indices, fields[:, 0])
        members = Members.of(fields, groups, maps=True)
        return Forecast(indices, members.mean.astype(np.float32), lambda: members)

    def of_outputs(self, values: Array, names: Sequence[str], batch: slice) -> Forecast:
        """From a model's (window, realization, lead, point): the monthly indices `names`, or else cells."""
        self._require_finite(values)
        if names:
            return Forecast(Members.of(self.averaged(self.placed(values, names), batch)))
        return self.of_fields(np.asarray(values * self.ocean, np.float32), batch)

    def of_amplitudes(self, amplitudes: Array, patterns: Array, batch: slice) -> Forecast:
        """From (window, realization, lead, mode) and (mode, cell). Only the cells in use are worked out."""

        def values(own: Array, cells: Array | slice = slice(None)) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):
                found = np.tensordot(own, patterns[:, cells], 1).astype(np.float32, copy=False)
            self._require_finite(found)
            return np.asarray(found * self.ocean[cells])

        boxed = np.flatnonzero(self.weights[FIRST_INDEX:].any(axis=0))
        monthly = values(amplitudes, boxed) @ self.weights[FIRST_INDEX:, boxed].T
        indices = Members.of(self.averaged(monthly, batch))
        if not self.with_fields:
            return Forecast(indices)
        mean = values(amplitudes.mean(1))
        if amplitudes.shape[1] == 1:
            return Forecast(indices, mean)
        return Forecast(indices, mean, lambda: Members.of(values(amplitudes), maps=True))

    def _require_finite(self, values: Array) -> None:
        if not np.isfinite(values).all():
            raise StudyError(f"a forecast of {self.series.member} is not finite. Check the run's inputs.")


def _in_blocks(monthly: Array) -> list[Array]:
    """So that a large grid's whole record is never widened to float64."""
    size = 16 * max(1, _BLOCK_VALUES // (16 * monthly.shape[1]))
    return [monthly[first : first + size] for first in range(0, len(monthly), size)]


def running_mean(monthly: Array, index: Index) -> Array:
    """Along the last axis, with NaN where it would reach past an end."""
    before = index.mean - 1 - index.centred
    padding = [(0, 0)] * (monthly.ndim - 1) + [(before, int(index.centred))]
    return np.asarray(
        sliding_window_view(np.pad(monthly, padding, constant_values=np.nan), index.mean, -1).mean(-1)
    )
