"""Forecasts on a file's own terms, and the choices that are the same for every format."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from studyspec.language.schema.domain import Grid
from studyspec.language.schema.forecasts import ForecastContents, Label
from studyspec.months import Months
from studyspec.runtime.sources.codes import doubt, find_codes
from studyspec.runtime.sources.names import listed, named
from studyspec.runtime.sources.opening import Unreadable
from studyspec.runtime.sources.regrid.crop import Indices
from studyspec.runtime.sources.values import Tally, Values

INIT_NAMES = (
    *("init", "inittime", "initdate", "initlead", "initialization", "indexingtime", "forecastreferencetime"),
    *("start", "startdate", "starttime", "issued", "issuedate", "s", "time", "date"),
)
LEAD_NAMES = (
    *("lead", "leads", "leadtime", "leadmonth", "leadmonths", "leadtimemonth", "leadtimemonths"),
    *("forecastmonth", "fcmonth", "forecastperiod", "l", "step"),
)
VALID_NAMES = (
    "verifyingtime",
    "validtime",
    "verificationtime",
    "target",
    "targettime",
    "targetdate",
    "targetmonth",
)
DEFAULT_INDEX = "nino34"


@dataclass(frozen=True)
class Request:
    contents: ForecastContents
    index: str | None
    grid: Grid
    any_variable: bool = False
    """Take the first of several, as a description may."""


@dataclass(frozen=True)
class Stored:
    layout: str
    variable: str
    others: tuple[str, ...]
    """The variables that nothing but the order told from this one."""
    inits: NDArray[np.int64]
    leads: NDArray[np.float64]
    models: tuple[str, ...]
    """One entry for each realization."""
    valid: NDArray[np.float64]
    """The month that the file says each (init, lead) is for, or NaN."""
    load: Callable[[int, Indices, Indices, Tally], Values]
    """(realization, lead, point), given the positions of an init, of leads and of realizations."""
    where: Callable[[int], str]
    """The file, and for a table the first line, of a lead's position."""
    notes: tuple[str, ...] = ()
    gridded: bool = False
    base: Months | Literal["target"] | None = None
    exported_from: tuple[str, ...] = ()
    tally: Tally = field(default_factory=Counter)
    """Of the codes that were found before any `load`."""


def choose_variable(candidates: Sequence[str], request: Request, kind: str) -> tuple[str, tuple[str, ...]]:
    """The named one, else the index's, else the only one; and any that would do as well."""
    variable = request.contents.variable
    if found := named(variable or request.index or DEFAULT_INDEX, candidates):
        return found, ()
    if candidates and not variable and (len(candidates) == 1 or request.any_variable):
        return candidates[0], tuple(candidates[1:])
    lacking = f"has no {kind} `{variable}` of forecasts. It " if variable else ""
    if not candidates:
        raise Unreadable(f"has no {kind} of forecasts beside its starts and leads.")
    raise Unreadable(f"{lacking}has the forecasts {listed(candidates)}. Name one as `variable`.")


def select_key(key: str, names: Sequence[str]) -> str:
    if found := named(key, names):
        return found
    raise Unreadable(f"has no `{key}` to select by. It has {listed(names)}.")


def selected(key: str, labels: Sequence[str], wanted: Sequence[Label]) -> NDArray[np.bool_]:
    """Which labels are wanted. Case does not matter, and 1 is 1.0."""
    known = {label: _comparable(label) for label in dict.fromkeys(labels)}
    if absent := [label for label in wanted if _comparable(str(label)) not in known.values()]:
        raise Unreadable(f"has no {key} {absent[0]}. In `select`, choose from: {listed(known)}.")
    kept = {_comparable(str(label)) for label in wanted}
    return np.array([known[label] in kept for label in labels])


def _comparable(label: str) -> str | float:
    return float(label) if label.removeprefix("-").replace(".", "", 1).isdecimal() else label.casefold()


def mask_codes(values: Values, request: Request, tally: Tally, resolution: float = 0) -> Values:
    """Make the codes for no forecast NaN, in place."""
    for code, (at, meaning) in find_codes(values, request.contents.missing_values, resolution).items():
        if meaning == "doubtful" and not request.any_variable:
            raise Unreadable(f"holds a doubtful value. {doubt(code)}")
        tally[code, meaning == "missing"] += int(at.sum())
        values[at & (meaning == "missing")] = np.nan
    return values


def in_memory(values: Values) -> Callable[[int, Indices, Indices, Tally], Values]:
    """The `load` of an index that is held as (init, realization, lead)."""
    return lambda init, leads, realizations, _: values[init][np.ix_(realizations, leads)][..., None]
