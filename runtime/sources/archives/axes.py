"""What the coordinates of a NetCDF forecast mean."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from studyspec.errors import InputError
from studyspec.months import month_name
from studyspec.runtime.sources.archives.stored import INIT_NAMES, LEAD_NAMES, VALID_NAMES
from studyspec.runtime.sources.dates import Date, stamps_of
from studyspec.runtime.sources.layout import Dated, labels_of, text_of
from studyspec.runtime.sources.names import MEMBER_NAMES, MODEL_NAMES, first_of, plain
from studyspec.runtime.sources.opening import Unreadable
from studyspec.runtime.sources.tables.written_dates import written_dates

_NO_UNITS = ("", "1", "unitless", "none")


@dataclass(frozen=True)
class Axes(Dated):
    """A variable of forecasts. Its `time` is the start."""

    lead: str
    member: str | None
    model: str | None

    def inits(self) -> NDArray[np.int64]:
        dates = _dates(self)
        if len(dates) < self.dataset[self.time].size:
            raise Unreadable(f"has a start without a date in {self.time}. Date it, or remove it.")
        months = np.array([date[0] for date in dates.values()], np.int64)
        for month in _repeated(months):
            raise Unreadable(f"has several inits in {month_name(month)}. Keep one a month, or use `member`.")
        return months

    def leads(self) -> NDArray[np.float64]:
        units = self.text(self.lead, "units")
        if not (units.lower() in _NO_UNITS or units.lower().startswith("month")):
            raise Unreadable(f"counts its leads in {units}. They must be months.")
        leads = self.numbers(self.lead)
        if not np.isfinite(leads).all() or _repeated(leads):
            raise Unreadable(f"has a repeated or absent value in {self.lead}. Give each lead once.")
        return leads

    def valid(self) -> NDArray[np.float64]:
        """The months that the file says each (init, lead) is for, or NaN."""
        order = (*self.dims(self.time), *self.dims(self.lead))
        shape = self.dataset[self.time].size, self.dataset[self.lead].size
        dated = [
            str(name)
            for name, one in self.dataset.variables.items()
            if name != self.time and set(one.dims) == set(order)
            if " since " in text_of(one, "units") or one.dtype.kind in "OU"
        ]
        if not (name := _called(self.dataset, dated, VALID_NAMES, "time")):
            return np.full(shape, np.nan)
        stamps, dates = self.dataset.variables[name], _dates(Dated(self.dataset, name, name))
        found = np.array([dates.get(at, (np.nan,) * 3) for at in range(stamps.size)]).T
        months, days, _ = (stamps.copy(data=part.reshape(stamps.shape)).transpose(*order) for part in found)
        valid = np.asarray(months.to_numpy().reshape(shape))
        # forecastMonth 1 is the start's own month. cfgrib stamps its mean at the first instant after it.
        if plain(self.lead) == "forecastmonth" and not (days >= 1).any():
            valid -= np.any(valid == self.inits()[:, None] + self.leads())
        return valid


def find_axes(dataset: xr.Dataset, variable: str) -> Axes | None:
    """None unless the variable has starts and leads."""
    dims = dataset.variables[variable].dims

    def find(usual: Sequence[str], standard: str, without: Sequence[Hashable] = ()) -> str | None:
        """A dimension is preferred to a coordinate along one, and that to a single value."""
        free = [dim for dim in dims if dim not in without]
        along = [str(n) for n, one in dataset.variables.items() if one.ndim == 1 and one.dims[0] in free]
        single = [str(n) for n, one in dataset.variables.items() if not one.ndim]
        groups = [str(dim) for dim in free], [name for name in along if name != variable], single
        return next(filter(None, (_called(dataset, names, usual, standard) for names in groups)), None)

    lead = find(LEAD_NAMES, "forecast_period")
    init = lead and find(INIT_NAMES, "forecast_reference_time", dataset[lead].dims)
    if not (init and lead):
        return None
    taken = dataset[init].dims + dataset[lead].dims
    return Axes(
        dataset,
        variable,
        init,
        lead,
        find(MEMBER_NAMES, "realization", taken),
        find(MODEL_NAMES, "source", taken),
    )


def _called(dataset: xr.Dataset, names: Sequence[str], usual: Sequence[str], standard: str) -> str | None:
    """CF's standard name counts for less than a usual one, and for more than a mere `time` or `date`."""
    declared = [name for name in names if text_of(dataset[name].variable, "standard_name") == standard]
    telling = [name for name in usual if name not in ("time", "date")]
    return first_of(telling, names) or next(iter(declared), None) or first_of(usual, names)


def _dates(axis: Dated) -> dict[int, Date]:
    if " since " in axis.text(axis.time, "units"):
        return stamps_of(axis)
    try:
        return dict(enumerate(written_dates(labels_of(axis.dataset, axis.time), lambda _: "")))
    except InputError:
        raise Unreadable(
            f"has an `{axis.time}` that is not a date. Give it CF units, such as `days since 1980-01-01`."
        ) from None


def _repeated(values: np.ndarray) -> list[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return list(distinct[counts > 1])
