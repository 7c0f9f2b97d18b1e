"""A linear operator that follows the seasons: a constant matrix plus an annual harmonic."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from studyspec.baselines.contract import Array

RANKS = (2, 4, 6, 8, 10, 12, 16, 20)
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)  # on the harmonic, as a share of each state's variance
PARTS = 5
"""Ranks and the penalty are those that forecast each fifth of the months best from the other four."""
_ANGLES = 2 * np.pi * np.arange(12) / 12
_SEASONS = np.stack([np.ones(12), np.cos(_ANGLES), np.sin(_ANGLES)], axis=-1)


class Stretch(NamedTuple):
    first: int
    states: Array
    """(month, state)"""
    outputs: Array
    """(month, output)"""


def fit_operator(
    stretches: Sequence[Stretch], blocks: Sequence[tuple[int, bool]], horizon: int
) -> tuple[Array, Array, Array]:
    """The states that are kept, their (calendar month, state, state) operators, and their outputs.

    The outputs must be scaled so that their squared errors can be added. `blocks` divides the states: each
    has its size, and whether they are modes, of which the first may do.
    """
    moments = _Moments.of(stretches, horizon)
    offsets = [0, *accumulate(size for size, _ in blocks)]
    varying = np.flatnonzero(moments.same[:, :, 0].sum((0, 1)).diagonal() > 0)  # a twin's zeros do not

    def kept(ranks: Sequence[int]) -> Array:
        return np.intersect1d(
            varying, [n for at, rank in enumerate(ranks) for n in range(offsets[at], offsets[at] + rank)]
        )

    ranks, penalty = [min(size, RANKS[0]) if are_modes else size for size, are_modes in blocks], PENALTIES[0]
    for at, (size, are_modes) in [*enumerate(blocks)] * min(2, len(blocks)):
        sizes = sorted({min(rank, size) for rank in RANKS}) if are_modes else [size]
        trials = product(([*ranks[:at], rank, *ranks[at + 1 :]] for rank in sizes), PENALTIES)
        ranks, penalty = min(trials, key=lambda trial: moments.only(kept(trial[0])).error(trial[1]))
    operators, readout = moments.only(kept(ranks)).fit(np.ones((1, PARTS)), penalty)
    return kept(ranks), operators[0], readout[0]


def advance(state: Array, issued: Array, horizon: int, operators: Array) -> Array:
    """From (window, state) to (window, lead, state)."""
    states = [state]
    for lead in range(horizon):
        states.append((states[-1][:, None] @ operators[(issued + lead) % 12])[:, 0])
    return np.stack(states[1:], axis=1)


@dataclass(frozen=True)
class _Moments:
    """Sums of products with the state, by part and calendar month. Every trial is worked out from these."""

    same: Array  # (part, month, lead from 0, state, state), over the months that have that lead
    outputs: Array  # (part, month, lead from 0, state, output)
    following: Array  # (part, month, state, next month's state)

    @classmethod
    def of(cls, stretches: Sequence[Stretch], horizon: int) -> "_Moments":
        states, outputs = stretches[0].states.shape[1], stretches[0].outputs.shape[1]
        sums = np.zeros((PARTS, 12, horizon + 1, states, states + outputs))
        following, total, done = (
            np.zeros((PARTS, 12, states, states)),
            sum(len(s.states) for s in stretches),
            0,
        )
        for first, x, y in stretches:
            part_of = (done + np.arange(len(x))) * PARTS // total
            done += len(x)
            for part in np.unique(part_of):
                own = part_of == part
                later = _ahead(np.c_[x[own], y[own], np.ones(own.sum())], first + int(own.argmax()), horizon)
                now = later[:, :1, :, :states]
                beside = np.concatenate([now * later[..., -1:], later[..., states:-1]], axis=-1)
                sums[part] += now.swapaxes(-1, -2) @ beside
                following[part] += now[:, 0].swapaxes(-1, -2) @ later[:, 1, :, :states]
        return cls(sums[..., :states], sums[..., states:], following)

    def only(self, kept: Array) -> "_Moments":
        both = (..., kept[:, None], kept)
        return _Moments(self.same[both], self.outputs[..., kept, :], self.following[both])

    def fit(self, uses: Array, penalty: float) -> tuple[Array, Array]:
        """Least squares on neighbouring months, for each row of weights on the parts."""
        size = self.same.shape[-1]
        same, following = (np.tensordot(uses, sums, 1) for sums in (self.same[:, :, 1], self.following))
        pairs = _SEASONS[:, :, None] * _SEASONS[:, None]
        gram = np.tensordot(same, pairs, (1, 0)).transpose(0, 3, 1, 4, 2).reshape(-1, 3 * size, 3 * size)
        lagged = np.tensordot(following, _SEASONS, (1, 0)).transpose(0, 3, 1, 2).reshape(-1, 3 * size, size)
        shrunk = gram * (1 + np.diag(np.repeat([1e-9, penalty, penalty], size)))
        harmonics = np.linalg.solve(shrunk, lagged).reshape(-1, 3, size * size)
        now, outputs = (np.tensordot(uses, sums[:, :, 0].sum(1), 1) for sums in (self.same, self.outputs))
        readout = np.linalg.solve(now * (1 + 1e-9 * np.eye(size)), outputs)
        return (_SEASONS @ harmonics).reshape(-1, 12, size, size), readout

    def error(self, penalty: float) -> float:
        """The cross-validated squared error over all leads, less the part that no trial changes."""
        operators, readout = self.fit(1 - np.eye(PARTS), penalty)
        propagator, error = np.eye(operators.shape[-1]), 0.0
        for lead in range(1, self.same.shape[2]):
            propagator = propagator @ np.roll(operators, 1 - lead, axis=1)
            forecast = propagator @ readout[:, None]
            error += float(
                (forecast * (self.same[:, :, lead] @ forecast - 2 * self.outputs[:, :, lead])).sum()
            )
        return error


def _ahead(values: Array, first: int, horizon: int) -> Array:
    """(calendar month, lead from 0, year, value): what follows each month, and zero outside the months."""
    years = -(-(first % 12 + len(values)) // 12)
    padded = np.zeros((12 * years + horizon, values.shape[1]))
    padded[first % 12 :][: len(values)] = values
    return padded[np.arange(12)[:, None, None] + np.arange(horizon + 1)[:, None] + 12 * np.arange(years)]
