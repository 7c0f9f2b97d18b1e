"""What a file of series gives, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from studyspec.runtime.sources.timeline import TimeStep
from studyspec.runtime.sources.values import Values


@dataclass(frozen=True)
class Column:
    """One member's series in one file."""

    steps: tuple[TimeStep, ...]
    values: Values
    """By the steps' positions."""
    where: Callable[[int], str]
    """The file, and for a table the line, of a position."""
    check: Callable[[NDArray[np.intp]], None] = lambda positions: None
    """Refuses malformed entries at these positions."""
    resolution: float = 0
    missing_values: tuple[float, ...] = ()


@dataclass(frozen=True)
class SeriesFile:
    units: dict[str, str]
    """The stated units of every series that it holds."""
    members: tuple[str, ...]
    """The labels of `member_dimension`."""
    column: Callable[[str, str], Column]
    """Given a series and a member."""
    unnamed: bool = False
    """Whether it holds one series under no heading, which then has the file's name."""
