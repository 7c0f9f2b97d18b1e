"""The part of a file's grid that a domain needs, and its weights on the study's cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid

Degrees = NDArray[np.float64]
Indices = NDArray[np.intp]

COARSEST = 20
"""Degrees between neighbouring points, beyond which nothing is interpolated."""


class UnfitGrid(InputError):
    """A file's grid cannot give the study's. The message is to follow the file's name."""


@dataclass(frozen=True)
class Crop:
    """The file's `rows` and `columns` of the domain and its halo. Their points are numbered row by row."""

    rows: Indices
    columns: Indices
    lat: Degrees
    lon: Degrees
    weights: sparse.csr_array
    """Cells by points. A row sums to the share of its cell that the file covers."""

    @cached_property
    def used(self) -> Indices:
        """The points that have weight."""
        return np.unique(self.weights.indices[self.weights.data > 0]).astype(np.intp)

    @cached_property
    def _used_weights(self) -> sparse.csr_array:
        return sparse.csr_array(self.weights[:, self.used])

    def regrid(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        """Cells from the used points, renormalized over valid ones. Less than half valid is land."""
        valid = ~np.isnan(values)
        weight = self._used_weights @ valid.astype(np.float64)
        total = self._used_weights @ np.where(valid, values, 0).astype(np.float64)
        return np.asarray(total / np.where(weight < 0.5 - 1e-9, np.nan, weight))

    def same_points(self, other: "Crop") -> bool:
        return self.lat.shape == other.lat.shape and all(
            np.allclose(a, b, rtol=0, atol=1e-3, equal_nan=True)
            for a, b in ((self.lat, other.lat), (self.lon, other.lon))
        )

    def place(self, point: int) -> str:
        lat = self.lat[point]
        return f"{abs(lat):g}°{'S' if lat < 0 else 'N'} {self.lon[point] % 360:g}°E"


def not_covered(extent: str, grid: Grid) -> UnfitGrid:
    return UnfitGrid(
        f"does not cover the domain (latitudes {grid.lat[0]:g} to {grid.lat[1]:g}, longitudes "
        f"{grid.lon[0]:g} to {grid.lon[1]:g}): {extent}. "
        "Nothing is extrapolated. Get a wider region, or narrow `domain`."
    )


def too_coarse(spacing: float) -> UnfitGrid:
    return UnfitGrid(
        f"is too coarse: it has {spacing:.0f}° between neighbouring points in the domain, "
        f"and {COARSEST}° is the most that is interpolated. Use the full grid."
    )
