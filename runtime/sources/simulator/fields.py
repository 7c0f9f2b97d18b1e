"""Monthly fields: the oscillator's state and red noise, each times its pattern."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from studyspec.hashing import digest
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import Simulator
from studyspec.months import Months
from studyspec.runtime.sources.simulator.oscillator import FIRST_MONTH, OscillatorParameters, integrate
from studyspec.runtime.sources.simulator.patterns import Patterns

_BLOCK = 120
"""Months are computed in fixed blocks, so that no bit depends on the range that was asked for."""
_EDDIES = 96
_MEMORY = 0.8
_ECHO_MONTHS = 4


def simulate(
    simulator: Simulator, quantity: str, member: str, months: Months, grid: Grid
) -> NDArray[np.float32]:
    """The (month, row, column) field in °C: SST for `sst`, and heat content for any other quantity."""
    ocean, kind = (simulator.seed, member), "sst" if quantity == "sst" else "heat"
    physics, forced, blocks, wanted = _history(simulator, member, months)
    maps = _maps(physics, kind, _random(ocean, kind), grid)
    values = np.empty((len(blocks), _BLOCK, maps.shape[1]), np.float32)
    for out, terms, block in zip(values, np.split(forced, len(blocks)), blocks, strict=True):
        noise = _red_noise((ocean, kind), block, len(maps) - terms.shape[1])
        out[:] = np.hstack([terms, noise]) @ maps
    return values.reshape(-1, *grid.grid)[wanted]


def simulate_series(
    simulator: Simulator, member: str, months: Months, numbers: Sequence[int]
) -> NDArray[np.float32]:
    """(month, series) in °C. Series 0 is T, 1 is h, and the others mix the state with red noise."""
    _, forced, blocks, wanted = _history(simulator, member, months)
    index, echo, heat = forced[:, -3:].T

    def mixture(number: int) -> NDArray[np.float64]:
        name = (simulator.seed, member), "series", number
        shares = _random(name).uniform(-0.3, 0.3, 3)
        noise = np.vstack([_red_noise(name, block, 1) for block in blocks])[:, 0]
        return np.asarray(shares[0] * index + shares[1] * echo + shares[2] * heat + 0.4 * noise)

    series = [(index, heat)[number] if number < 2 else mixture(number) for number in numbers]
    return np.column_stack(series).astype(np.float32)[wanted]


def _history(
    simulator: Simulator, member: str, months: Months
) -> tuple[OscillatorParameters, NDArray[np.float64], range, slice]:
    """A member's physics, its forced terms in whole blocks, those blocks, and the months' place in them."""
    ocean = simulator.seed, member
    wanted = Months(months.first - simulator.shift, months.last - simulator.shift)
    blocks = range(wanted.first // _BLOCK, wanted.last // _BLOCK + 1)
    held = Months(blocks[0] * _BLOCK, blocks.stop * _BLOCK - 1)
    physics = OscillatorParameters.draw(_random(ocean, "physics"))
    forced = _forced(physics, integrate(physics, _random(ocean, "forcing"), held.last), held)
    return physics, forced, blocks, wanted.within(held)


def _random(*names: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(names), 16))


def _forced(
    physics: OscillatorParameters, states: NDArray[np.float64], months: Months
) -> NDArray[np.float64]:
    """Each month's multiples of the maps of `Patterns.sst` and `Patterns.heat`."""
    numbers = np.arange(months.first, months.last + 1)
    season = 2 * np.pi * (numbers % 12) / 12
    index, heat = physics.amplitude * states[numbers - FIRST_MONTH].T
    echo = physics.amplitude * states[numbers - FIRST_MONTH - _ECHO_MONTHS, 0]
    return np.column_stack([np.ones(len(months)), np.cos(season), np.sin(season), index, echo, heat])


def _maps(
    physics: OscillatorParameters, kind: str, random: np.random.Generator, grid: Grid
) -> NDArray[np.float64]:
    lat, lon = (axis.ravel() for axis in np.meshgrid(grid.latitudes(), grid.longitudes(), indexing="ij"))
    patterns = Patterns(lat, lon, physics)
    eddies = patterns.eddies(random, _EDDIES)
    if kind == "sst":
        storms = 0.24 + 0.28 * np.tanh((lat / 25) ** 2)
        maps = np.vstack([patterns.sst(), patterns.flavours(), storms * eddies])
    else:
        maps = np.vstack([patterns.heat(), 0.2 * eddies])
    return np.where(patterns.land(), np.nan, maps)


def _red_noise(name: object, block: int, count: int) -> NDArray[np.float64]:
    """A block of unit AR(1) series. They have forgotten all that lies before the previous block."""
    white = np.vstack([_random(name, b).standard_normal((_BLOCK, count)) for b in (block - 1, block)])
    age = np.arange(_BLOCK, 2 * _BLOCK)[:, None] - np.arange(2 * _BLOCK)
    decay = np.sqrt(1 - _MEMORY**2) * _MEMORY ** np.arange(2 * _BLOCK)
    return np.asarray(np.where(age >= 0, decay[age], 0) @ white)
