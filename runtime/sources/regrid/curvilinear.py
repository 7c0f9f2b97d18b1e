"""Weights for ocean-model grids, whose latitude and longitude both vary along rows and columns."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from studyspec.language.schema.domain import Grid
from studyspec.runtime.sources.regrid.crop import COARSEST, Crop, Degrees, Indices, not_covered, too_coarse

_NEIGHBOURS = 16
_SAMPLES = 1_000_000


def crop(lat: Degrees, lon: Degrees, grid: Grid, method: str) -> Crop:
    lon = lon % 360
    norths, easts = (axis.ravel() for axis in np.meshgrid(grid.latitudes(), grid.longitudes(), indexing="ij"))
    corners, shares, found = _enclose(lat, lon, norths, easts)
    # Some models leave out the coordinates of blocks of land.
    if not found.all() and not (np.isnan(lat).any() and found.mean() > 0.75):
        lost = int(np.argmin(found))
        raise not_covered(f"no cell of its grid holds {norths[lost]:.4g}°N {easts[lost]:.4g}°E", grid)
    if method == "bilinear":
        cells, points, weights = np.repeat(np.arange(len(found)), 4), corners.ravel(), shares.ravel()
    else:
        cells, points, weights = _sampled_areas(lat.ravel(), lon.ravel(), grid)
    kept = found[cells]
    cells, (row, column) = cells[kept], np.unravel_index(points[kept], lat.shape)
    # The corners of the cells' quadrilaterals are kept too, so that a cropped copy can be read again.
    rows, columns = (
        np.unique(np.append(a, b))
        for a, b in zip((row, column), np.unravel_index(corners[found].ravel(), lat.shape), strict=True)
    )
    inside = (
        (grid.lat[0] <= lat) & (lat <= grid.lat[1]) & ((lon - grid.lon[0]) % 360 <= grid.lon[1] - grid.lon[0])
    )
    rows, columns = (
        np.union1d(rows, np.flatnonzero(inside.any(1))),
        np.union1d(columns, np.flatnonzero(inside.any(0))),
    )
    points = np.searchsorted(rows, row) * len(columns) + np.searchsorted(columns, column)
    matrix = sparse.csr_array((weights[kept], (cells, points)), shape=(len(found), len(rows) * len(columns)))
    box = np.ix_(rows, columns)
    return Crop(rows, columns, lat[box].ravel(), lon[box].ravel(), matrix)


def _on_sphere(lat: Degrees, lon: Degrees) -> NDArray[np.float64]:
    north, east = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)


def _quadrilaterals(points: NDArray[np.float64]) -> Indices:
    """The four corners of each, including those across the seam of an axis that closes on itself."""
    index = np.arange(points[..., 0].size).reshape(points.shape[:2])
    for axis in (0, 1):
        first, before, last = (points.take(i, axis, mode="wrap") for i in (0, -2, -1))
        closing, usual = (np.linalg.norm(last - other, axis=-1) for other in (first, before))
        if index.shape[axis] > 3 and np.mean(closing < 1.5 * usual) > 0.5:
            index = np.concatenate([index, index.take([0], axis)], axis)
    corners = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]], -1).reshape(-1, 4)
    return np.asarray(corners[np.isfinite(points.sum(-1)).ravel()[corners].all(1)])


def _enclose(
    lat: Degrees, lon: Degrees, norths: Degrees, easts: Degrees
) -> tuple[Indices, NDArray[np.float64], NDArray[np.bool_]]:
    """For each target, the corners around it, their bilinear weights, and whether there are any."""
    sphere = _on_sphere(lat, lon)
    quads, points = _quadrilaterals(sphere), sphere.reshape(-1, 3)
    if not len(quads):
        raise too_coarse(360)
    tree = KDTree(sum(points[corner] for corner in quads.T) / 4, balanced_tree=False)
    nearest = tree.query(_on_sphere(norths, easts), k=list(range(1, min(_NEIGHBOURS, len(quads)) + 1)))[1]
    corners = quads[nearest]
    side = np.linalg.norm(points[corners[:, 0, 1:3]] - points[corners[:, 0, :1]], axis=-1).max(-1)
    if (spacing := np.degrees(np.median(side))) > COARSEST:
        raise too_coarse(spacing)
    east = (lon.ravel()[corners] - easts[:, None, None] + 180) % 360 - 180
    shares = _bilinear_shares(east + 1j * (lat.ravel()[corners] - norths[:, None, None]))
    holds = (shares > -1e-6).all(-1) & (np.ptp(east, axis=-1) < 180)
    best = np.arange(len(norths)), holds.argmax(1)
    return corners[best], np.round(shares[best], 9).clip(0), holds.any(1)


def _bilinear_shares(corners: NDArray[np.complex128]) -> NDArray[np.float64]:
    """The weights that blend four corners to the origin, by Newton's method; NaN where it finds none."""
    a, b, c, d = np.moveaxis(corners, -1, 0)
    s, t = np.full((2, *a.shape), 0.5)
    with np.errstate(all="ignore"):
        for _ in range(8):
            along, up = b - a + t * (a - b - c + d), c - a + s * (a - b - c + d)
            miss = a + s * (b - a) + t * up
            area = (along.conj() * up).imag
            s, t = s - (miss.conj() * up).imag / area, t - (along.conj() * miss).imag / area
        shares = np.stack([(1 - s) * (1 - t), s * (1 - t), (1 - s) * t, s * t], axis=-1)
        return np.where(np.abs(miss)[..., None] < 1e-6, shares, np.nan)


def _sampled_areas(lat: Degrees, lon: Degrees, grid: Grid) -> tuple[Indices, Indices, NDArray[np.float64]]:
    """Cells, points and weights: each cell is cut into small pieces, which go to their nearest point."""
    rows, columns = grid.grid
    cuts = max(4, int(np.sqrt(_SAMPLES / rows / columns)))
    edges = np.linspace(*grid.lat, rows * cuts + 1), np.linspace(*grid.lon, columns * cuts + 1)
    centres = np.meshgrid(*((edge[:-1] + edge[1:]) / 2 for edge in edges), indexing="ij")
    known = np.flatnonzero(np.isfinite(lat + lon))
    nearest = KDTree(_on_sphere(lat[known], lon[known])).query(_on_sphere(*centres).reshape(-1, 3))[1]
    bands = np.diff(np.sin(np.radians(edges[0]))).reshape(rows, cuts)
    weights = np.repeat(bands / bands.sum(1, keepdims=True) / cuts, columns * cuts)
    cells = np.arange(rows * columns).reshape(rows, columns).repeat(cuts, 0).repeat(cuts, 1)
    return cells.ravel(), known[nearest], weights
