"""Numbers such as -99.9, which indices and forecasts use for "no value" without declaring them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from studyspec.runtime.sources.values import Values

Meaning = Literal["missing", "doubtful", "real"]

_USUAL = (-9.99, -99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, 99.9, 99.99, 999, 999.9, 9999)
_NETCDF_INTEGER_FILL = -2147483647
_FAR = 5
"""Standard deviations from the other values' mean."""
_MOST_BY_CHANCE = 3


def find_codes(
    values: Values, declared: Sequence[float], resolution: float = 0
) -> dict[float, tuple[NDArray[np.bool_], Meaning]]:
    """Where each code stands, and what the other values make of it. A declared one is always missing."""
    low, high = (limit.reduce(values, axis=None, initial=np.nan) for limit in (np.fmin, np.fmax))
    places = {}
    for code in (*declared, *_USUAL, _NETCDF_INTEGER_FILL):
        blur = resolution / 2 + abs(code) * 2e-7
        if low - blur <= code <= high + blur and (at := np.abs(values - np.float32(code)) <= blur).any():
            places[code] = at
    if not places:
        return {}
    others = values[~np.logical_or.reduce([np.isnan(values), *places.values()])]
    return {
        code: (at, "missing" if code in declared else _meaning(code, int(at.sum()), others))
        for code, at in places.items()
    }


def doubt(code: float) -> str:
    return (
        f"{code:g} is a usual code for no value, but the other values are large enough for it to be real. "
        f"If it is a code, set `missing_values: [{code:g}]`. If it is real, change its last digit."
    )


def _meaning(code: float, count: int, others: Values) -> Meaning:
    """In a depth anomaly in metres, -9.99 is as likely as its neighbours. In Niño-3.4 it is impossible."""
    if not others.size:
        return "missing"
    if others.min() < code < others.max():
        commonest = np.unique(others, return_counts=True)[1].max()
        return "doubtful" if count > max(_MOST_BY_CHANCE, 2 * commonest) else "real"
    return "missing" if abs(code - others.mean(dtype=float)) > _FAR * others.std(dtype=float) else "doubtful"
