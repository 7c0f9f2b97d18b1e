"""The registry of representations."""

from studyspec.runtime.representations.base import Cells, Representation
from studyspec.runtime.representations.wavelets import Wavelets

_REPRESENTATIONS: dict[str, type[Representation]] = {"grid": Cells, "dtcwt": Wavelets}


def representation_for(name: str, grid: tuple[int, int]) -> Representation:
    return _REPRESENTATIONS[name](*grid)
