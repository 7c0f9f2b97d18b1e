"""Weights for grids with one latitude per row and one longitude per column."""

import numpy as np
from scipy import sparse

from studyspec.language.schema.domain import Grid
from studyspec.runtime.sources.regrid.crop import COARSEST, Crop, Degrees, Indices, not_covered, too_coarse

_SLACK = 1e-3


def crop(lat: Degrees, lon: Degrees, grid: Grid, method: str) -> Crop:
    """Points run south to north and west to east, whatever the file's order and longitude convention."""
    rows, norths = _bracket(*np.unique(lat, return_index=True), grid.lat)
    columns, easts = _bracket(*_unrolled(lon, grid), grid.lon)
    axes = (norths, np.array(grid.latitudes())), (easts, np.array(grid.longitudes()))
    if any(
        len(have) < 2 or want[0] < have[0] - _SLACK or want[-1] > have[-1] + _SLACK for have, want in axes
    ):
        west, east = longitude_range(lon)
        raise not_covered(
            f"it has latitudes {lat.min():g} to {lat.max():g}, longitudes {west:g} to {east:g}", grid
        )
    if (spacing := max(np.diff(norths).max(), np.diff(easts).max())) > COARSEST:
        raise too_coarse(spacing)
    if method == "bilinear":
        down, across = (_linear(have, want) for have, want in axes)
    else:
        down = _overlap(_sine(_edges(norths)), _sine(np.linspace(*grid.lat, grid.grid[0] + 1)))
        across = _overlap(_edges(easts), np.linspace(*grid.lon, grid.grid[1] + 1))
    weights = sparse.csr_array(sparse.kron(sparse.csr_array(down), sparse.csr_array(across), format="csr"))
    return Crop(rows, columns, np.repeat(norths, len(easts)), np.tile(easts, len(norths)), weights)


def longitude_range(lon: Degrees) -> tuple[float, float]:
    """The western and eastern longitude, either side of the widest gap; 360° apart if there is none."""
    circle = np.unique(np.round(lon[np.isfinite(lon)] % 360, 4) % 360)
    gaps = np.diff(circle, append=circle[0] + 360)
    if len(circle) > 2 and gaps.max() < 1.5 * np.sort(gaps)[-2]:
        return 0, 360
    west = float(circle[(gaps.argmax() + 1) % len(circle)])
    east = west + 360 - float(gaps.max())
    return (west - 360, east - 360) if east > 360 else (west, east)


def _unrolled(lon: Degrees, grid: Grid) -> tuple[Degrees, Indices]:
    """Ascending longitudes in the domain's convention, and their columns. A global grid repeats."""
    west, east = longitude_range(lon)
    circle, columns = np.unique(np.round((lon - west + _SLACK) % 360 - _SLACK + west, 4), return_index=True)
    turn = 360 * np.floor((grid.longitudes()[0] - west + _SLACK) / 360)
    if east - west < 360:
        return np.round(circle + turn, 4), columns
    return np.round(np.concatenate([circle + turn + shift for shift in (-360, 0, 360, 720)]), 4), np.tile(
        columns, 4
    )


def _bracket(axis: Degrees, indices: Indices, edges: tuple[float, float]) -> tuple[Indices, Degrees]:
    """The points between the edges, and the nearest on or beyond each."""
    first = max(int(np.searchsorted(axis, edges[0], side="right")) - 1, 0)
    kept = slice(first, int(np.searchsorted(axis, edges[1])) + 1)
    return indices[kept], axis[kept]


def _linear(have: Degrees, want: Degrees) -> Degrees:
    position = np.interp(want, have, np.arange(len(have)))
    return np.asarray(np.maximum(0, 1 - np.abs(position[:, None] - np.arange(len(have)))))


def _edges(centres: Degrees) -> Degrees:
    padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    return (padded[:-1] + padded[1:]) / 2


def _sine(lat: Degrees) -> Degrees:
    return np.sin(np.radians(np.clip(lat, -90, 90)))


def _overlap(have: Degrees, want: Degrees) -> Degrees:
    """The share of each wanted interval that each given one covers."""
    return np.asarray(np.diff(np.clip(have, want[:-1, None], want[1:, None])) / np.diff(want)[:, None])
