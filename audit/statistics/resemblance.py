"""Whether two runs' forecasts are nearly equal, judged from the area means in their per-window records."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from studyspec.audit.statistics.records import Array, WindowStats

NEAR = 0.2  # of a forecast's distance from zero or from persistence, whichever is less
ROUNDING = 0.01  # of the observed spread, which allows for a table with two decimals
SAME_TRUTH = 0.95  # the correlation at which two observed series count as one
FEWEST_WINDOWS = 4


@dataclass(frozen=True)
class AreaMeans:
    """Forecast and observed, as (window, lead), for the domain, the equator and each index that a run has."""

    issued: tuple[str, ...]
    pairs: list[tuple[Array, Array]]

    @classmethod
    def of_seeds(cls, seeds: Sequence[WindowStats]) -> list["AreaMeans"]:
        """Each seed's and their mean's, which is what an import makes of an export."""
        groups = [[seed] for seed in seeds] + ([list(seeds)] if len(seeds) > 1 else [])
        return [cls._of(group) for group in groups]

    @classmethod
    def _of(cls, seeds: Sequence[WindowStats]) -> "AreaMeans":
        names = [name for name in seeds[0].columns if name.endswith(("_forecast", "forecast_mean"))]
        forecasts = {name: np.mean([seed.columns[name][0] for seed in seeds], axis=0) for name in names}
        pairs = [
            (f, seeds[0].columns["observed".join(n.rsplit("forecast", 1))][0]) for n, f in forecasts.items()
        ]
        return cls(seeds[0].issued, [(f, o) for f, o in pairs if np.isfinite(f).any() and o.any()])


def resembles(ours: AreaMeans, theirs: AreaMeans) -> bool:
    """Series are paired by what was observed, so that neither an index's name nor its base period matters."""
    _, here, there = np.intersect1d(ours.issued, theirs.issued, return_indices=True)
    verdicts = []
    for f, o in ours.pairs if len(here) >= FEWEST_WINDOWS else ():
        found = (_distance(f[here], o[here], g[there], p[there]) for g, p in theirs.pairs)
        if distances := [distance for distance in found if distance is not None]:
            verdicts.append(min(distances) <= 1)
    return bool(verdicts) and all(verdicts)


def _distance(f: Array, o: Array, g: Array, p: Array) -> float | None:
    """Between two forecasts' errors, in units of what is near. None if their truths differ."""
    leads = min(f.shape[1], g.shape[1])
    f, o, g, p = (values[:, :leads] for values in (f, o, g, p))
    both = np.isfinite(f + o + g + p)
    if both.any(axis=1).sum() < FEWEST_WINDOWS or (o - p)[both].var() >= 2 * (1 - SAME_TRUTH) * o[both].var():
        return None
    change = (f[1:] - o[:-1, :1])[both[1:]]  # the month before a window's first target persists
    near = max(NEAR * min(_rms(f[both]), _rms(change)), ROUNDING * o[both].std())
    return _rms((f - o - (g - p))[both]) / near


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
