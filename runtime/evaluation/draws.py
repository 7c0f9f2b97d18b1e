"""Past values that serve as the realizations of every forecast issued in one calendar month."""

import numpy as np

from studyspec.audit.statistics.ensembles import Members
from studyspec.runtime.stores.arrays import Array


def rows_of(values: Array, rows: Array) -> Array:
    """With NaN for a row that is NaN."""
    found = values[np.nan_to_num(rows).astype(int)]
    found[np.isnan(rows)] = np.nan
    return np.asarray(found)


class MapDraws:
    """`rows` picks from (row, cell) maps for each (month of issue, realization, lead). NaN picks none."""

    def __init__(self, maps: Array, rows: Array) -> None:
        self.maps, self.rows = maps, rows
        # Sorting the realizations is the slow part of a CRPS, and is needed once for each calendar month.
        self._known: dict[int, Array] = {}

    def members(self, seasons: Array) -> Members:
        return Members.of(rows_of(self.maps, self.rows[seasons]), maps=True)

    def mean(self, seasons: Array) -> Array:
        return self._summaries(seasons)[:, :, 0]

    def crps(self, seasons: Array, observed: Array) -> Array:
        """As `members(seasons).crps(observed)`, which is (window, lead, cell)."""
        distances = np.empty(observed.shape)
        for window, lead in np.ndindex(observed.shape[:2]):
            drawn = self._drawn(int(seasons[window]), lead)
            drawn -= observed[window, lead].astype(drawn.dtype)
            distances[window, lead] = np.abs(drawn, out=drawn).mean(0)
        return np.asarray(distances - self._summaries(seasons)[:, :, 1])

    def _drawn(self, season: int, lead: int) -> Array:
        rows = self.rows[season, :, lead]
        present = rows[~np.isnan(rows)]
        return rows_of(self.maps, present if len(present) else rows[:1])

    def _summaries(self, seasons: Array) -> Array:
        self._known |= {one: self._summarize(one) for one in set(seasons.tolist()) - self._known.keys()}
        return np.stack([self._known[one] for one in seasons.tolist()])

    def _summarize(self, season: int) -> Array:
        """(lead, the mean and the half distance, cell)"""
        leads = (Members.of(self._drawn(season, n)[None], maps=True) for n in range(self.rows.shape[-1]))
        return np.array([(members.mean[0], members.fair_half_distance[0]) for members in leads])
