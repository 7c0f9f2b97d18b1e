"""How many windows an interval needs in order to hold its rate. docs/calibration.md gives the evidence."""

from collections.abc import Sequence

FEWEST_WINDOWS, FEWEST_YEARS = 30, 5


def enough_windows(issued: Sequence[int]) -> bool:
    """Given the months of issue, in order. Windows in different years are nearly independent: fewer do."""
    years = {(month - issued[0]) // 12 for month in issued}
    return len(issued) >= FEWEST_WINDOWS or len(years) >= FEWEST_YEARS
