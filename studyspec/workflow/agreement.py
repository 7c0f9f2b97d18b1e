"""Whether an evaluation gives the recorded statistics when it is repeated, perhaps on another device."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from studyspec.audit.statistics.records import Array, WindowStats

# Forecasts are float32, whose last digits differ between devices.
OF_VALUE, OF_TYPICAL = 1e-4, 1e-5


def disagreements(stated: WindowStats, repeat: Callable[[float], WindowStats]) -> Iterator[str]:
    """`repeat` takes a nudge of the realizations, as a share of each index's deviation.

    Ranks and probabilities jump when round-off carries a realization past the observation or a category's
    edge. So a value also stands if a nudge either way gives it.
    """
    again = repeat(0)
    if (stated.members, stated.issued) != (again.members, again.issued):
        yield "now scores other windows"
        return
    apart = _apart(stated, again)
    for nudge in (-OF_TYPICAL, OF_TYPICAL):
        if any(rows.any() for rows in apart.values()):
            apart = {name: apart[name] & rows for name, rows in _apart(stated, repeat(nudge)).items()}
    for name in (name for name, rows in apart.items() if rows.any()):
        _, window, lead = first = tuple(np.argwhere(apart[name])[0])
        yield (
            f"gives another {name} in {apart[name].sum()} rows. At {stated.issued[window]}, "
            f"lead {lead + 1}: {again.column(name)[first]}, not {stated.columns[name][first]}"
        )


def _apart(stated: WindowStats, again: WindowStats) -> dict[str, NDArray[np.bool_]]:
    """The tolerance follows the data's units. Its floor serves a statistic that is nothing but round-off."""
    squares = [_size(one) ** 2 for name, one in again.columns.items() if name.endswith("_observed")]
    floor = min(filter(None, [1, *squares, _size(again.column("observed_square"))]))

    def differ(values: Array, found: Array) -> NDArray[np.bool_]:
        return ~np.isclose(values, found, OF_VALUE, OF_TYPICAL * max(_size(found), floor), equal_nan=True)

    return {name: differ(values, again.column(name)) for name, values in stated.columns.items()}


def _size(values: Array) -> float:
    return float(np.sqrt(np.mean(np.nan_to_num(values) ** 2)))
