"""Which month each time step belongs to, in any CF calendar, and whether the steps make whole months."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import cftime
import numpy as np
from numpy.typing import NDArray

from studyspec.errors import InputError
from studyspec.months import Months, month_name, month_number
from studyspec.runtime.sources.layout import Layout
from studyspec.runtime.sources.opening import Unreadable

_SHORTEST_MONTH, _LONGEST_MONTH = 26.5, 32.5
_CALENDAR_ALIASES = {
    "": "standard",
    "360": "360_day",
    "365": "365_day",
    "366": "366_day",
    "no_leap": "noleap",
}
_COUNTED_MONTHS = re.compile(r"(month|year)s? since +(\d+)-(\d+)(?:-(\d+))?", re.IGNORECASE)


class Step(NamedTuple):
    month: int
    day: float
    """Days since the month began."""
    month_days: float
    span: float
    """The days that the step stands for, or NaN where its file cannot tell."""
    file: str
    position: int


def calendar_of(layout: Layout) -> str:
    name = layout.text(layout.time, "calendar").lower()
    return _CALENDAR_ALIASES.get(name, name)


def steps_of(layout: Layout, file: str) -> list[Step]:
    """A file's steps. Bounds outrank stamps, since a mean may be stamped when its month has ended."""
    stamps, bounds = layout.numbers(layout.time), layout.bounds(layout.time)
    edges = bounds[1] if bounds and np.all(np.diff(bounds[1]) > 0) else None
    # A stamp on a month's first instant must not be rounded into the month before.
    centres = (
        stamps + np.abs(np.spacing(stamps.astype(_precision(layout))))
        if edges is None
        else edges.mean(axis=1)
    )
    known = np.flatnonzero(np.isfinite(centres))
    if not known.size:
        return []
    dates, unit = _dates(layout, centres[known])
    if edges is None:
        gaps = np.diff(np.unique([month * 30.44 + day * 30.44 / days for month, day, days in dates]))
        spans = np.full(len(dates), np.median(gaps) if gaps.size > 1 else np.nan)
    else:
        spans = np.diff(edges[known]).ravel() * unit
    return [
        Step(*date, span, file, i)
        for date, span, i in zip(dates, spans.tolist(), known.tolist(), strict=True)
    ]


def _precision(layout: Layout) -> type[np.floating]:
    return np.float32 if layout.dataset.variables[layout.time].dtype == np.float32 else np.float64


def _dates(layout: Layout, times: NDArray[np.float64]) -> tuple[list[tuple[int, float, float]], float]:
    """Each time's month, days into it and the month's days; and the days in one unit of time."""
    units, calendar = layout.text(layout.time, "units"), calendar_of(layout)
    if layout.text(layout.time, "climatology") or "modulo" in layout.dataset.variables[layout.time].attrs:
        raise Unreadable("is a climatology: its time axis has no years. A store needs a monthly series.")
    try:
        if match := _COUNTED_MONTHS.match(units):
            per_unit = 12 if match[1].lower() == "year" else 1
            origin = month_number(int(match[2]), int(match[3])) + (int(match[4] or 1) - 1) / 31
            counts = origin + times * per_unit + 1e-3
            return [(int(count), count % 1 * 30, 30) for count in counts.tolist()], 30 * per_unit
        with warnings.catch_warnings(action="ignore"):
            if " since " in units:
                dates = cftime.num2date(np.append(times, [0, 1]), units, calendar)
                unit = (dates[-1] - dates[-2]).total_seconds() / 86400 or 1e-14
                return [_place(date) for date in dates[:-2]], unit
            return [_place(_from_digits(time, calendar)) for time in times.tolist()], 1
    except (ValueError, OverflowError, TypeError) as error:
        raise Unreadable(
            f"has a time axis that cannot be dated (units {units!r}, calendar {calendar!r}: {error}). "
            "Give it CF units, such as `days since 1850-01-01`."
        ) from None


def _place(date: cftime.datetime) -> tuple[int, float, float]:
    day = date.day - 1 + date.hour / 24 + date.minute / 1440
    return month_number(date.year, date.month), day, date.daysinmonth


def _from_digits(time: float, calendar: str) -> cftime.datetime:
    """A date written as the number YYYYMMDD."""
    if not 1e6 < time < 1e8:
        raise ValueError("it has no reference date")
    day = int(time)
    return cftime.datetime(day // 10000, day // 100 % 100, day % 100, int(time % 1 * 24), calendar=calendar)


def by_month(steps: Sequence[Step]) -> dict[int, list[Step]]:
    months = defaultdict(list)
    for step in sorted(steps):
        months[step.month].append(step)
    return dict(months)


def cadence(steps: Sequence[Step]) -> float:
    """The usual number of days that a step stands for."""
    spans = [step.span for step in steps if step.span > 0]
    if spans:
        return median(spans)
    gaps = np.diff(np.unique([(step.month + step.day / step.month_days) * 30.44 for step in steps]))
    return float(np.median(gaps)) if gaps.size > 1 else 30.44


def schedule(steps: Sequence[Step], months: Months, files: str) -> list[list[Step]]:
    """Each month's steps. Faults in other months do not matter."""
    held, usual = by_month(steps), cadence(steps)
    if not held:
        raise InputError(f"{files} has no time step. Get the file again.")
    if usual > _LONGEST_MONTH:
        raise InputError(_too_coarse(files, usual, min(held)))
    absent = [month for month in months if month not in held]
    if absent and not (covered := Months(min(held), max(held))).covers(months):
        raise InputError(
            f"{files} covers {covered}, but the study needs {months}: {month_name(absent[0])} is not covered. "
            "Add the files that are missing, or change the months."
        )
    if absent:
        listed = ", ".join(map(month_name, absent[:6])) + (f" and {len(absent) - 6} more" * (len(absent) > 6))
        raise InputError(
            f"{files} has a gap: it lacks {listed}. Add those months, or use months on one side."
        )
    for month in months:
        _check_month(held[month], usual)
    return [held[month] for month in months]


def _too_coarse(file: str, days: float, month: int) -> str:
    return f"{file} is not monthly: at {month_name(month)} its steps span {days:.0f} days. Use monthly or daily data."


def _check_month(steps: list[Step], usual: float) -> None:
    first, last = steps[0], steps[-1]
    span = max((step.span for step in steps if step.span > 0), default=usual)
    if span > _LONGEST_MONTH and len(steps) == 1 and first.span > 2 * _LONGEST_MONTH:
        raise InputError(_too_coarse(first.file, span, first.month))
    for one, other in pairwise(steps):
        if span > _SHORTEST_MONTH or other.day - one.day < span / 4:
            where = f"{one.file} holds" if one.file == other.file else f"{one.file} and {other.file} hold"
            raise InputError(
                f"{where} a duplicate of {month_name(one.month)}. Remove one of the two, or narrow the `path`."
            )
    if span < _SHORTEST_MONTH:
        widest = max((other.day - one.day for one, other in pairwise(steps)), default=0)
        span = min(span, median([b.day - a.day for a, b in pairwise(steps)] or [span]) * 1.2)
        step = median([b.day - a.day for a, b in pairwise(steps)] or [span])
        if widest > 1.5 * step or first.day > step - 1e-6 or last.month_days - last.day > step + 1e-6:
            raise InputError(
                f"{first.file} holds only part of {month_name(first.month)}: {len(steps)} steps, "
                f"{span:.2g} days apart. Add the days that are missing, or leave that month out."
            )
