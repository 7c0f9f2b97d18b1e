"""The thickness of each level that lies within a range of depths."""

import numpy as np
from numpy.typing import NDArray

from studyspec.runtime.sources.layout import Layout
from studyspec.runtime.sources.opening import Unreadable

_METRES = {
    "": 1,
    "m": 1,
    "meter": 1,
    "metre": 1,
    "cm": 0.01,
    "centimeter": 0.01,
    "centimetre": 0.01,
    "km": 1000,
}
_DEEPEST_SEA = 11_000


def levels(layout: Layout) -> NDArray[np.float64]:
    """The levels' depths in metres, in the file's order."""
    assert layout.depth is not None
    units = layout.text(layout.depth, "units")
    metres = _METRES.get(units.lower().removesuffix("s"))
    if metres is None:
        raise Unreadable(
            f"has levels in {units!r}, not in metres or centimetres. Use output on depth levels."
        )
    depths = np.abs(layout.numbers(layout.depth)) * metres
    if not depths.max() <= _DEEPEST_SEA:
        raise Unreadable(f"has a level {depths.max():g} m deep. Correct the units of {layout.depth}.")
    return depths


def thickness(layout: Layout, depth_mean: tuple[float, float] | None) -> dict[int, float]:
    """Metres within the range, by level, from the top down. A file of one level needs no range."""
    count = layout.dataset.variables[layout.depth].size if layout.depth else 1
    if depth_mean is None:
        if count > 1:
            raise Unreadable(f"has {count} levels. Say which to average, as in `depth_mean: [0, 300]`.")
        return {0: 1.0}
    if layout.depth is None:
        raise Unreadable(f"has no depth axis for {layout.variable}. Remove `depth_mean`, or use 3-D data.")
    layers = _layers(layout)
    inside = np.diff(np.clip(layers, *depth_mean)).ravel()
    if abs(inside.sum() / (depth_mean[1] - depth_mean[0]) - 1) > 1e-3:
        raise Unreadable(
            f"has layers from {layers.min():g} to {layers.max():g} m, which do not fill {depth_mean[0]:g} to "
            f"{depth_mean[1]:g} m. Get the levels down to the first below that, or narrow `depth_mean`."
        )
    return {
        int(level): round(float(inside[level]), 3) for level in np.argsort(layers[:, 0]) if inside[level] > 0
    }


def _layers(layout: Layout) -> NDArray[np.float64]:
    """Each level's top and bottom: its bounds, or else halfway to its neighbours."""
    assert layout.depth is not None
    depths = levels(layout)
    if bounds := layout.bounds(layout.depth):
        # Some models label levels in centimetres and their bounds in metres, so the levels decide.
        for metres in (1, 0.01, 1000):
            layers = np.sort(np.abs(bounds[1])) * metres
            if np.all((layers[:, 0] - 1e-3 <= depths) & (depths <= layers[:, 1] + 1e-3)):
                return np.asarray(layers)
        raise Unreadable(f"has levels outside their bounds, {bounds[0]}. Correct or remove the bounds.")
    ordered = np.sort(depths)
    steps = np.diff(ordered) if depths.size > 1 else np.zeros(1)
    top = 0 if ordered[0] <= max(1.5 * steps[0], 10) else ordered[0] - steps[0] / 2
    edges = np.concatenate([[top], (ordered[:-1] + ordered[1:]) / 2, [ordered[-1] + steps[-1] / 2]])
    rank = np.argsort(np.argsort(depths))
    return np.column_stack([edges[rank], edges[rank + 1]])
