"""Weights for ocean-model grids, whose latitude and longitude both vary along rows and columns."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from studyspec.language.schema.domain import Grid
from studyspec.runtime.sources.regrid.crop import COARSEST, Crop, Degrees, Indices, not_covered, too_coarse

_NEIGHBOURS = 16
_SAMPLES = 1_000_000
_MOST_COPIES = 4
"""How often a true position can recur, where a grid overlaps itself at its seam and its northern fold."""


def crop(lat: Degrees, lon: Degrees, grid: Grid, method: str) -> Crop:
    lon = lon % 360
    norths, easts = (axis.ravel() for axis in np.meshgrid(grid.latitudes(), grid.longitudes(), indexing="ij"))
    true_lat = without_placeholders(lat, lon)
    corners, shares, found = _enclose(true_lat, lon, norths, easts)
    # Some models leave out the positions of blocks of land. The cells there are land.
    if not found.all() and not (np.isnan(lat).any() and found.mean() > 0.75):
        outside = ~found & ~_beside_unknown(true_lat, lon, norths, easts)
        if outside.any():
            lost = int(outside.argmax())
            raise not_covered(f"no cell of its grid holds {norths[lost]:.4g}°N {easts[lost]:.4g}°E", grid)
    if method == "bilinear":
        cells, points, weights = np.repeat(np.arange(len(found)), 4), corners.ravel(), shares.ravel()
    else:
        cells, points, weights = _sampled_areas(true_lat.ravel(), lon.ravel(), grid)
    kept = found[cells]
    # The corners are kept under either method, so that a cropped copy can be read again.
    needed = _inside(lat, lon, grid)
    needed.flat[points[kept]] = needed.flat[corners[found].ravel()] = True
    rows, columns = np.flatnonzero(needed.any(1)), np.flatnonzero(needed.any(0))
    box = np.ravel_multi_index(np.ix_(rows, columns), lat.shape).ravel()
    entries = weights[kept], (cells[kept], np.searchsorted(box, points[kept]))
    matrix = sparse.csr_array(entries, shape=(len(found), len(box)))
    return Crop(rows, columns, lat.ravel()[box], lon.ravel()[box], matrix)


def without_placeholders(lat: Degrees, lon: Degrees) -> Degrees:
    """The latitudes, with NaN where many neighbours share one position, such as NEMO's 0 or −1."""
    points = lat + 1j * lon
    repeated = np.concatenate([points[1:][points[1:] == points[:-1]], points[:, 1:][np.diff(points) == 0]])
    values, counts = np.unique(points[np.isin(points, repeated)], return_counts=True)
    return np.where(np.isin(points, values[counts > _MOST_COPIES]), np.nan, lat)


def _beside_unknown(lat: Degrees, lon: Degrees, norths: Degrees, easts: Degrees) -> NDArray[np.bool_]:
    """Whether the point nearest to each target borders on points without a position."""
    known = ~np.isnan(lat)
    nearest = KDTree(_on_sphere(lat[known], lon[known])).query(_on_sphere(norths, easts))[1]
    return np.asarray(ndimage.binary_dilation(~known, np.ones((3, 3), bool))[known][nearest])


def _inside(lat: Degrees, lon: Degrees, grid: Grid) -> NDArray[np.bool_]:
    (south, north), (west, east) = grid.lat, grid.lon
    return (south <= lat) & (lat <= north) & ((lon - west) % 360 <= east - west)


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
    tree = KDTree(points[quads].mean(axis=1), balanced_tree=False)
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
