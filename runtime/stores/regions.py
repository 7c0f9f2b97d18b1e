"""Weights for spatial means: ocean cells by the cosine of their latitude."""

import numpy as np

from studyspec.errors import InputError
from studyspec.language.schema.domain import EQUATOR, Box, Domain, Grid, IndexBox
from studyspec.runtime.stores.arrays import Array

# The first two rows of `region_weights`. The domain's indices follow.
FIELD, EQUATORIAL, FIRST_INDEX = 0, 1, 2


def cell_areas(grid: Grid) -> Array:
    return np.repeat(np.cos(np.deg2rad(grid.latitudes())), grid.grid[1])


def region_weights(domain: Domain, ocean: Array) -> Array:
    """(region, cell). A row sums to 1; to 0 for a dipole, or for an equator outside the domain."""
    rows = [box_weights(box, domain, ocean) for box in (domain, EQUATOR)]
    return np.stack(rows + [index_weights(*item, domain, ocean) for item in domain.scored_indices().items()])


def index_weights(name: str, index: IndexBox, grid: Grid, ocean: Array) -> Array:
    if grid.series:
        return np.array([float(own == name) for own in grid.series])
    poles = [box_weights(box, grid, ocean) for box in index.boxes]
    if not all(pole.any() for pole in poles):
        raise InputError(f"The index {name} has no ocean cell. Move its box, or use a finer grid.")
    return np.asarray(poles[0] - sum(poles[1:]))


def nearest_known(known: Array, grid: Grid) -> tuple[Array, Array]:
    """For each cell, the nearest that is known, and how many cells away it is."""
    from scipy.ndimage import distance_transform_edt

    distances, nearest = distance_transform_edt(~known.reshape(grid.grid), return_indices=True)
    return np.asarray(np.ravel_multi_index(tuple(nearest), grid.grid)).ravel(), distances.ravel()


def nino34_region(domain: Domain, needed_by: str) -> int:
    if "nino34" not in domain.scored_indices():
        raise InputError(f"{needed_by} needs Niño-3.4 (5°S–5°N, 190–240°E), which lies outside the domain.")
    return FIRST_INDEX + list(domain.scored_indices()).index("nino34")


def box_weights(box: Box, grid: Grid, ocean: Array) -> Array:
    inside = np.zeros(grid.grid, dtype=bool)
    inside[np.ix_(*grid.cells(box))] = True
    weights = inside.ravel() * ocean * cell_areas(grid)
    return np.asarray(weights / (weights.sum() or 1))
