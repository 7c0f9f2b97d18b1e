"""Weights for spatial means: ocean cells by the cosine of their latitude."""

import numpy as np

from studyspec.errors import InputError
from studyspec.language.schema.domain import EQUATOR, Box, Domain, Grid
from studyspec.runtime.stores.arrays import Array

# The first two rows of `region_weights`. The domain's indices follow.
FIELD, EQUATORIAL, FIRST_INDEX = 0, 1, 2


def cell_areas(grid: Grid) -> Array:
    return np.repeat(np.cos(np.deg2rad(grid.latitudes())), grid.grid[1])


def region_weights(domain: Domain, ocean: Array) -> Array:
    """(region, cell). A row sums to 1; to 0 for a dipole, or for an equator outside the domain."""
    rows = [_mean_over(box, domain, ocean) for box in (domain, EQUATOR)]
    for name, index in domain.scored_indices().items():
        poles = [_mean_over(box, domain, ocean) for box in index.boxes]
        if not all(pole.any() for pole in poles):
            raise InputError(f"The index {name} has no ocean cell. Move its box, or use a finer grid.")
        rows.append(poles[0] - sum(poles[1:]))
    return np.stack(rows)


def nino34_region(domain: Domain, needed_by: str) -> int:
    if "nino34" not in domain.scored_indices():
        raise InputError(f"{needed_by} needs Niño-3.4 (5°S–5°N, 190–240°E), which lies outside the domain.")
    return FIRST_INDEX + list(domain.scored_indices()).index("nino34")


def _mean_over(box: Box, grid: Grid, ocean: Array) -> Array:
    inside = np.zeros(grid.grid, dtype=bool)
    inside[np.ix_(*grid.cells(box))] = True
    weights = inside.ravel() * ocean * cell_areas(grid)
    return np.asarray(weights / (weights.sum() or 1))
