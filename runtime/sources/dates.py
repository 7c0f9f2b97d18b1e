"""Dates from the numbers of a time axis, in any CF calendar."""

import re
import warnings

import cftime
import numpy as np
from numpy.typing import NDArray

from studyspec.months import month_number
from studyspec.runtime.sources.layout import Dated
from studyspec.runtime.sources.opening import Unreadable

Date = tuple[int, float, float]
"""A month, the days since it began, and its length in days."""

_CALENDAR_ALIASES = {
    "": "standard",
    "360": "360_day",
    "365": "365_day",
    "366": "366_day",
    "no_leap": "noleap",
}
_NOT_A_TIME = -9e18
"""NumPy writes an absent date as the lowest integer."""
_COUNTED_MONTHS = re.compile(r"(month|year)s? since +(\d+)(?:-(\d+))?(?:-(\d+))?", re.IGNORECASE)


def calendar_of(layout: Dated) -> str:
    name = layout.text(layout.time, "calendar").lower()
    return _CALENDAR_ALIASES.get(name, name)


def stamps_of(layout: Dated) -> dict[int, Date]:
    """The dates that the time axis has, by their positions in it."""
    stamps = layout.numbers(layout.time).ravel()
    precision = np.float32 if layout.dataset.variables[layout.time].dtype == np.float32 else np.float64
    # A stamp on a month's first instant must not be rounded into the month before.
    stamps += np.abs(np.spacing(stamps.astype(precision)))
    known = np.flatnonzero(stamps > _NOT_A_TIME).tolist()
    return dict(zip(known, dates_of(layout, layout.time, stamps[known])[0], strict=True))


def dates_of(layout: Dated, name: str, times: NDArray[np.float64]) -> tuple[list[Date], float]:
    """The dates of the time axis or its bounds, which may have their own units; and the days in a unit."""
    units, calendar = layout.text(name, "units") or layout.text(layout.time, "units"), calendar_of(layout)
    if layout.text(layout.time, "climatology") or "modulo" in layout.dataset.variables[layout.time].attrs:
        raise Unreadable("is a climatology: its time axis has no years. A store needs a monthly series.")
    try:
        if match := _COUNTED_MONTHS.match(units):
            per_unit = 12 if match[1].lower() == "year" else 1
            origin = month_number(int(match[2]), int(match[3] or 1)) + (int(match[4] or 1) - 1) / 31
            counts = origin + times * per_unit + 1e-3
            return [(int(count), count % 1 * 30, 30) for count in counts.tolist()], 30 * per_unit
        if units.startswith("nanoseconds since"):  # which xarray may write, and cftime does not know
            dates, unit = _since(times / 1e9 + 1e-3, units.removeprefix("nano"), calendar)
            return dates, unit / 1e9
        if " since " in units:
            return _since(times, units, calendar)
        return [_place(_from_digits(time, calendar)) for time in times.tolist()], 1
    except (ValueError, OverflowError, TypeError) as error:
        raise Unreadable(
            f"has a time axis that cannot be dated (units {units!r}, calendar {calendar!r}: {error}). "
            "Give it CF units, such as `days since 1850-01-01`."
        ) from None


def _since(times: NDArray[np.float64], units: str, calendar: str) -> tuple[list[Date], float]:
    with warnings.catch_warnings(action="ignore"):
        *dates, zero, one = cftime.num2date(np.append(times, [0, 1]), units, calendar)
        return [_place(date) for date in dates], (one - zero).total_seconds() / 86400


def _place(date: cftime.datetime) -> Date:
    day = date.day - 1 + date.hour / 24 + date.minute / 1440
    return month_number(date.year, date.month), day, date.daysinmonth


def _from_digits(time: float, calendar: str) -> cftime.datetime:
    """A date written as the number YYYYMMDD."""
    if not 1e6 < time < 1e8:
        raise ValueError("it has no reference date")
    day = int(time)
    return cftime.datetime(day // 10000, day // 100 % 100, day % 100, int(time % 1 * 24), calendar=calendar)
