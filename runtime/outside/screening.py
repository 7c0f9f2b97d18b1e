"""Signs that a file of forecasts is misread. Each answer is yes or no, and shows no score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from studyspec.runtime.stores.arrays import Array

_LARGEST_ANOMALY = 10  # times the observed anomalies' size, as a root mean square
IMPOSSIBLE = 0.4
"""No forecast's error is this small a share of what the month after the last observed one leaves unknown."""
_LATE = 0.7
_BY_CHANCE = 1e-4
_FEWEST_STARTS = 6
_LEAST_OFFSET, _OFFSET_DEVIATIONS = 0.1, 4


@dataclass(frozen=True)
class Sample:
    """Anomalies of the index, or of some ocean cells, for each start. NaN marks what is absent."""

    forecast: Array  # start, lead, point
    observed: Array  # start, lead, point
    known: Array  # start, month, point: the three latest months when it was issued
    averaged: int
    """The months in each of its values."""

    @property
    def leads(self) -> list[int]:
        """The positions of those that most starts have."""
        counts = np.isfinite(self.forecast + self.observed).all(axis=-1).sum(axis=0)
        return [lead for lead, count in enumerate(counts) if count and 2 * count >= counts.max()]

    def sizes(self) -> tuple[float, float] | None:
        """Of the forecasts and the observations, if the first cannot be anomalies of the second."""
        ours, theirs = (float(np.sqrt(np.nanmean(np.square(one)))) for one in (self.forecast, self.observed))
        return (ours, theirs) if ours > _LARGEST_ANOMALY * theirs else None

    def error_share(self, lead: int) -> tuple[float, int]:
        """What it leaves unexplained, over what the known months leave of lead 1; and the freedom."""
        whole = np.isfinite(self.forecast[:, lead] + self.observed[:, lead] + self.observed[:, 0]).all(
            axis=-1
        )
        known, forecast = list(self.known[whole, -self.averaged :].swapaxes(0, 1)), self.forecast[whole, lead]
        if (freedom := int(whole.sum()) - len(known) - 2) < 1:
            return 1, 0
        left, unknown = (
            _left(self.observed[whole, lead], [*known, forecast]),
            _left(self.observed[whole, 0], known),
        )
        return float(left.std() / unknown.std()) if unknown.any() else 1, freedom

    def impossible_leads(self) -> list[int]:
        shares = {lead: self.error_share(lead) for lead in self.leads}
        return [
            lead
            for lead, (share, freedom) in shares.items()
            if share < IMPOSSIBLE and share**freedom < _BY_CHANCE
        ]

    def is_late(self) -> bool:
        """Whether the first lead follows the month before its month of issue, and hardly that month."""
        whole = np.isfinite(self.forecast[:, self.leads[0]]).all(axis=-1)
        forecast, known = self.forecast[whole, self.leads[0]], self.known[whole]
        if len(forecast) < _FEWEST_STARTS:
            return False
        before, last = (_left(forecast, [known[:, month]]).std() for month in (-2, -1))
        return bool(before < _LATE * last and (before / last) ** (len(forecast) - 2) < _BY_CHANCE)

    def is_offset(self) -> bool:
        """Whether the first lead differs from zero where the latest observed month does not."""
        whole = np.isfinite(self.forecast[:, self.leads[0]]).all(axis=-1)
        forecast, last = (
            self.forecast[whole, self.leads[0]].mean(axis=-1),
            self.known[whole, -1].mean(axis=-1),
        )
        if len(last) < _FEWEST_STARTS or not last.std():
            return False
        slope, offset = np.polyfit(last, forecast, 1)
        left = forecast - slope * last - offset
        memory = np.clip(left[1:] @ left[:-1] / (left @ left or 1), 0, 0.95)
        deviation = left.std() * np.sqrt(
            (1 + memory) / (1 - memory) * np.mean(last**2) / last.var() / (len(last) - 2)
        )
        return bool(
            abs(offset) > max(_LEAST_OFFSET * self.known[:, -1].std(), _OFFSET_DEVIATIONS * deviation)
        )


def _left(wanted: Array, predictors: Sequence[Array]) -> Array:
    """The residuals of one regression for all points, each with its own intercept."""
    y, *x = ((one - one.mean(axis=0)).ravel() for one in (wanted, *predictors))
    return np.asarray(y - np.transpose(x) @ np.linalg.lstsq(np.transpose(x), y)[0])
