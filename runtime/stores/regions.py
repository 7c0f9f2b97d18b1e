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
    """(region, cell). A row sums to 1, or to 0 for the equator of a domain that has none."""
    inside = [_inside(domain, box) for box in (domain, EQUATOR, *domain.boxes().values())]
    weights = np.stack(inside) * ocean * cell_areas(domain)
    totals = weights.sum(axis=1, keepdims=True)
    for name, total in zip(domain.boxes(), totals[FIRST_INDEX:, 0], strict=True):
        if not total:
            raise InputError(f"The index {name} has no ocean cell. Move its box, or use a finer grid.")
    return np.asarray(weights / np.where(totals, totals, 1))


def nino34_region(domain: Domain, needed_by: str) -> int:
    if "nino34" not in domain.boxes():
        raise InputError(f"{needed_by} needs Niño-3.4 (5°S–5°N, 190–240°E), which lies outside the domain.")
    return FIRST_INDEX + list(domain.boxes()).index("nino34")


def _inside(grid: Grid, box: Box) -> Array:
    inside = np.zeros(grid.grid, dtype=bool)
    inside[np.ix_(*grid.cells(box))] = True
    return inside.ravel()
