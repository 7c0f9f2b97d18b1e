"""Maps, in °C, as functions of latitude and longitude: so they suit any grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from studyspec.runtime.sources.simulator.oscillator import OscillatorParameters

Map = NDArray[np.float64]

# Ellipses: latitude, longitude, their half-axes, and degrees east per degree north.
_CONTINENTS = (
    (-25, 134, 10.5, 19, 0),  # Australia
    (-5.5, 141, 2.5, 7, -1),  # New Guinea
    (24, 257, 9, 6, -1),  # Mexico
    (48, 260, 19, 30, 0),  # North America
    (-12, 301, 22, 18, 0),  # South America
    (6, 20, 30, 20, -0.2),  # Africa
    (50, 80, 25, 55, 0),  # Eurasia
    (-90, 0, 19, 1000, 0),  # Antarctica
)


@dataclass(frozen=True)
class Patterns:
    """Each method returns one map, or a stack of maps, over the points."""

    lat: Map
    lon: Map
    physics: OscillatorParameters

    def land(self) -> NDArray[np.bool_]:
        return np.asarray(np.max([self._bump(*ellipse) for ellipse in _CONTINENTS], axis=0) > np.exp(-1))

    def sst(self) -> Map:
        """The mean, the seasons' cosine and sine, and the responses to T, to an earlier T and to h."""
        centre, width = self.physics.centre, self.physics.width
        tongue = self._bump(-2, 265, 8, 50)
        mean = 31 * np.exp(-((self.lat / 50) ** 2)) - 1.5 - 5 * tongue
        summer = -3.5 * np.tanh(self.lat / 30)
        enso = self._bump(0, centre, width, 48) + 0.4 * self._bump(-5, 277, 9, 16)
        enso += 0.3 * self._bump(0, 187, width, 20) + 0.2 * self._bump(0, 235, 20, 40)
        horseshoe = self._bump(4, 140, 13, 18, 1) + self._bump(-24, 200, 8, 35, -2)
        horseshoe += 0.7 * self._bump(28, 190, 7, 30)
        echo = 0.2 * self._bump(0, 85, 25, 45) + 0.15 * self._bump(18, 240, 8, 25, 1)
        nothing = np.zeros_like(mean)
        return np.stack(
            [mean, 0.8 * summer, 0.6 * summer + 1.5 * tongue, enso - 0.27 * horseshoe, echo, nothing]
        )

    def heat(self) -> Map:
        """The same terms for the upper ocean's mean temperature: T tilts the thermocline, and h lowers it."""
        mean = 21 * np.exp(-((self.lat / 55) ** 2)) + 1 - 6 * self._bump(0, 270, 18, 55)
        summer = -0.6 * np.tanh(self.lat / 30)
        tilt = 0.7 * self._bump(0, 250, 6, 40) - 0.6 * self._bump(4, 145, 11, 28)
        recharge = 0.7 * self._bump(0, 200, 8, 65) - 0.2 * self._bump(14, 190, 5, 50)
        return np.stack([mean, 0.5 * summer, 0.8 * summer, tilt, np.zeros_like(mean), recharge])

    def flavours(self) -> Map:
        """Slow SST modes beside the oscillator: east against central Pacific, and two meridional modes."""
        return np.stack(
            [
                0.55 * self._bump(-3, 272, 8, 24) - 0.25 * self._bump(0, 185, 9, 24),
                0.35 * self._bump(17, 222, 9, 28, 1.8),
                0.3 * self._bump(-18, 255, 9, 25),
            ]
        )

    def eddies(self, random: np.random.Generator, count: int) -> Map:
        """Random waves whose squares sum to about 1, so that noise is correlated over some 1,500 km."""
        north = random.normal(0, 1 / 7, (count, 1))
        east = np.round(random.normal(0, 360 / 16 / np.pi / 2, (count, 1)))  # whole waves round the globe
        phase = random.uniform(0, 2 * np.pi, (count, 1))
        return np.asarray(np.sqrt(2 / count) * np.cos(north * self.lat + east * np.radians(self.lon) + phase))

    def _bump(self, lat: float, lon: float, height: float, width: float, slant: float = 0) -> Map:
        north = self.lat - lat
        east = (self.lon - lon + 180) % 360 - 180 - slant * north
        return np.exp(-((north / height) ** 2) - (east / width) ** 2)
