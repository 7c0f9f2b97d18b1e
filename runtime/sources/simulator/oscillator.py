"""A delayed recharge oscillator, in monthly steps.

    T' = growth(season) T + coupling h(t - delay) + skew T² - saturation T³ + weather
    h' = -leak h - discharge T + wind

T is the Niño-3.4 anomaly and h the equatorial heat content. The wind is strong and independent of the
weather, and reaches T only after the delay. So h holds news that no history of SST can reveal.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FIRST_MONTH = -360
"""Early enough to have spun up by year 0, whatever the shift."""
_CALIBRATION_MONTHS = 6000


@dataclass(frozen=True)
class OscillatorParameters:
    damping: float
    seasonality: float
    coupling: float
    delay: int
    leak: float
    discharge: float
    skew: float
    amplitude: float
    centre: float
    """Longitude of the warmest anomaly."""
    width: float
    """Its reach in latitude."""

    @classmethod
    def draw(cls, random: np.random.Generator) -> "OscillatorParameters":
        return cls(
            damping=random.uniform(0.15, 0.19),
            seasonality=random.uniform(0.12, 0.17),
            coupling=random.uniform(0.14, 0.18),
            delay=int(random.integers(4, 7)),
            leak=random.uniform(0.09, 0.12),
            discharge=random.uniform(0.10, 0.14),
            skew=random.uniform(0.005, 0.02),
            amplitude=random.uniform(0.75, 1.05),
            centre=random.uniform(222, 245),
            width=random.uniform(6.5, 9),
        )


def integrate(physics: OscillatorParameters, random: np.random.Generator, last: int) -> NDArray[np.float64]:
    """T and h in standard deviations, as (month, 2), from `FIRST_MONTH` to at least `last`."""
    count = max(last - FIRST_MONTH + 1, _CALIBRATION_MONTHS)
    # Growth peaks in September, so events peak at the year's end and forecasts meet a spring barrier.
    growth = [physics.seasonality * math.cos(math.tau * (m - 8) / 12) - physics.damping for m in range(12)]
    forcing = (random.standard_normal((count, 2)) * (0.2, 0.4)).T.tolist()
    t, h = 0.0, 0.0
    index, heat = [], [0.0] * physics.delay
    for month, (weather, wind) in enumerate(zip(*forcing, strict=True), FIRST_MONTH):
        feedback = growth[month % 12] + physics.skew * t - 0.008 * t * t
        t += feedback * t + physics.coupling * heat[-physics.delay] + weather
        h += wind - physics.leak * h - physics.discharge * t
        index.append(t)
        heat.append(h)
    states = np.array([index, heat[physics.delay :]]).T
    return np.asarray(states / states[:_CALIBRATION_MONTHS].std(axis=0))
