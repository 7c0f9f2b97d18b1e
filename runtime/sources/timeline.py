"""Which month each time step belongs to, and whether the steps make whole months."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median_low
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from studyspec.errors import InputError
from studyspec.language.schema.stores import StoreSpec
from studyspec.months import Months, month_name
from studyspec.runtime.sources.dates import Date, dates_of, stamps_of
from studyspec.runtime.sources.layout import Dated
from studyspec.runtime.sources.opening import Unreadable

_SHORTEST_MONTH, _MEAN_MONTH, _LONGEST_MONTH = 26.5, 30.44, 32.5


class TimeStep(NamedTuple):
    month: int
    day: float
    """Days since the month began."""
    month_days: float
    span: float
    """The days that the step stands for, or NaN where its file cannot tell."""
    file: str
    position: int
    dated_by: Literal["bounds", "spec", "stamp", "stamp without its bounds"]


def steps_of(layout: Dated, file: str, spec: StoreSpec) -> list[TimeStep]:
    """A file's steps. Bounds outrank stamps, since a mean may be stamped when its month has ended."""
    dates = stamps_of(layout)
    steps, known = stamped_steps(dates, file, spec), list(dates)
    if spec.stamped_in:
        return steps
    bounds = layout.bounds(layout.time)
    if bounds and np.all(np.diff(bounds[1][known]) > 0):
        return _bounded(layout, bounds[0], bounds[1][known], steps)
    if not bounds and layout.text(layout.time, "bounds"):
        return [step._replace(dated_by="stamp without its bounds") for step in steps]
    return steps


def stamped_steps(dates: Mapping[int, Date], file: str, spec: StoreSpec) -> list[TimeStep]:
    """The steps of dates, which are given by their positions in the file."""
    spacing = _spacing(list(dates.values()))
    steps = [TimeStep(*date, spacing, file, at, "stamp") for at, date in dates.items()]
    if not spec.stamped_in:
        return steps
    delay = int(spec.stamped_in == "next_month")
    return [step._replace(month=step.month - delay, span=_MEAN_MONTH, dated_by="spec") for step in steps]


def _bounded(layout: Dated, name: str, edges: NDArray[np.float64], stamped: list[TimeStep]) -> list[TimeStep]:
    """The steps, moved to the middles of their bounds and given their lengths."""
    middles, unit = dates_of(layout, name, edges.mean(axis=1))
    monthly = str(layout.dataset.attrs.get("frequency")).lower().startswith("mon")
    steps = []
    for step, middle, span in zip(stamped, middles, (np.diff(edges)[:, 0] * unit).tolist(), strict=True):
        if abs(middle[0] - step.month) > 1 + span / _MEAN_MONTH / 2:
            raise Unreadable(
                f"stamps a step in {month_name(step.month)}, but its bounds say {month_name(middle[0])}. "
                f"Correct the time axis, or remove {name}."
            )
        # Some monthly means carry the bounds of a single day.
        length = step.span if monthly and span < _SHORTEST_MONTH else span
        if abs(_days(middle) - _days(step[:3])) < span / 10:
            # Bounds around the stamp add nothing to it. A tool may have guessed them, across two months.
            steps.append(step._replace(span=length))
        else:
            steps.append(TimeStep(*middle, length, step.file, step.position, "bounds"))
    return steps


def _days(date: Date) -> float:
    month, day, month_days = date
    return (month + day / month_days) * _MEAN_MONTH


def _spacing(dates: Sequence[Date]) -> float:
    """The usual days between dates, or NaN if they are too few to tell."""
    gaps = np.diff(np.unique([_days(date) for date in dates]))
    return float(median_low(gaps)) if gaps.size > 1 else np.nan


def by_month(steps: Sequence[TimeStep]) -> dict[int, list[TimeStep]]:
    months = defaultdict(list)
    for step in sorted(steps):
        months[step.month].append(step)
    return dict(months)


def cadence(steps: Sequence[TimeStep], files: str) -> float:
    """The usual number of days that a step stands for. Refuses more than a month."""
    if not steps:
        raise InputError(f"{files} has no time step. Get the file again.")
    spans = [step.span for step in steps if step.span > 0]
    days = median_low(spans) if spans else _spacing([step[:3] for step in steps])
    if days > _LONGEST_MONTH:
        raise InputError(_not_monthly(files, days, min(steps).month))
    return days if days > 0 else _MEAN_MONTH


def schedule(steps: Sequence[TimeStep], months: Months, files: str) -> list[TimeStep]:
    """The steps of these months, in order. Faults in other months do not matter."""
    held, usual = by_month(steps), cadence(steps, files)
    if doubt := stamp_doubt(steps, usual, months):
        raise InputError(doubt)
    absent = [month_name(month) for month in months if month not in held]
    if not (covered := Months(min(held), max(held))).covers(months):
        raise InputError(
            f"{files} covers {covered}, but the study needs {months}: {absent[0]} is not covered. "
            "Add the files that are missing, or change the months. "
            "For a `download`, extend its `months` if it has any, and run `studyspec fetch`."
        )
    if absent:
        listed = ", ".join(absent[:6]) + (f" and {len(absent) - 6} more" if absent[6:] else "")
        raise InputError(f"{files} has a gap: it lacks {listed}. Add what is missing, or change the months.")
    for month in months:
        if fault := month_fault(held[month], usual):
            raise InputError(fault)
    return [step for month in months for step in held[month]]


def stamp_doubt(steps: Sequence[TimeStep], usual: float, months: Months) -> str | None:
    """Why a stamp on the first of a month may stand for the month that has just ended."""
    on_first = [step for step in steps if step.day < 1 and step.dated_by.startswith("stamp")]
    if usual <= _SHORTEST_MONTH or not on_first:
        return None
    needed = [step for step in on_first if months.first <= step.month <= months.last + 1]
    lost = [step for step in needed if step.dated_by == "stamp without its bounds"]
    first, last = min(steps), max(steps)
    if lost:
        first, sign = min(lost), "it names time bounds that it lacks"
    elif len(on_first) == len(steps) and (first.month % 12, last.month % 12) == (1, 0):
        sign = "its series runs from a February to a January"
    else:
        return None
    month, before = month_name(first.month), month_name(first.month - 1)
    return (
        f"{first.file} has stamps on the first of the month, and {sign}. If the step stamped {month}-01 is "
        f"the mean of {before}, as in CESM's own output, set `stamped_in: next_month`. "
        f"If it is the mean of {month}, set `stamped_in: same_month`."
    )


def month_fault(steps: Sequence[TimeStep], usual: float) -> str | None:
    """Why a month's steps do not make up that month exactly once."""
    first, month = steps[0], month_name(steps[0].month)
    span = max((step.span for step in steps if step.span > 0), default=usual)
    if span > 2 * _LONGEST_MONTH:
        return _not_monthly(first.file, span, first.month)
    for one, other in pairwise(steps):
        if span > _SHORTEST_MONTH or other.day - one.day < span / 4:
            where = f"{one.file} holds" if one.file == other.file else f"{one.file} and {other.file} hold"
            return f"{where} a duplicate of {month}. Remove one of the two, or narrow the `path`."
    if span <= _SHORTEST_MONTH and not _fills_month(steps, span):
        mean = " If its one step is the month's mean, set `stamped_in: same_month`."
        return (
            f"{first.file} holds only part of {month}: {len(steps)} of its {span:.2g}-day steps. "
            f"Add the days that are missing, or leave that month out.{mean if len(steps) == 1 else ''}"
        )
    return None


def _fills_month(steps: Sequence[TimeStep], span: float) -> bool:
    gaps = [other.day - one.day for one, other in pairwise(steps)]
    if not gaps:
        return False
    pace, left = min(median_low(gaps), 1.2 * span), steps[-1].month_days - steps[-1].day
    return max(gaps) < 1.5 * pace and steps[0].day < 0.999 * pace and left < 1.001 * pace


def _not_monthly(file: str, days: float, month: int) -> str:
    return (
        f"{file} is not monthly: from {month_name(month)} its steps span {days:.0f} days. "
        "Use monthly or daily data."
    )
