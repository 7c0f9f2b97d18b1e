"""Weighted realizations of a forecast, and the scores of their spread.

A fair score takes the realizations as draws from one distribution, and corrects for how few they are.
Different runs are no such draws: two that always forecast +10 and −10 would get a perfect score. So the
correction is made within each run alone.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from studyspec.audit.statistics.records import Array


@dataclass(frozen=True)
class Members:
    values: Array
    """(window, realization, ...). One that is absent holds the others' mean, and has no weight."""
    weights: Array
    """They broadcast to the values, and sum to 1 over the realizations. NaN where there is none."""
    runs: tuple[int, ...] = ()
    """Each realization's run, if they come from several."""

    @classmethod
    def of(cls, values: Array, groups: Sequence[object] = (), *, maps: bool = False) -> "Members":
        """NaN marks an absent realization, or with `maps` a whole absent map. Each group weighs the same."""
        present = ~np.isnan(values[..., :1] if maps else values)
        weights, labels = present.astype(float), np.array(groups or [""] * values.shape[1])
        with np.errstate(invalid="ignore"):
            for label in np.unique(labels):
                weights[:, labels == label] /= np.maximum(
                    present[:, labels == label].sum(1, keepdims=True), 1
                )
            weights /= weights.sum(1, keepdims=True)
        if present.all():
            return cls(values, weights)
        return cls(np.where(present, values, cls(np.nan_to_num(values), weights).mean[:, None]), weights)

    @classmethod
    def joined(cls, parts: Sequence["Members"], runs: Sequence[int]) -> "Members":
        """Each run weighs the same, however many parts are its seeds. It is absent wherever a part is."""
        shape = np.broadcast_shapes(*(part.values[:, :1].shape for part in parts))
        narrow = np.broadcast_shapes(*(part.weights[:, :1].shape for part in parts))

        def whole(array: Array, like: tuple[int, ...]) -> Array:
            return np.broadcast_to(array, (like[0], array.shape[1], *like[2:]))

        shares = (
            part.weights / runs.count(run) / len(set(runs)) for part, run in zip(parts, runs, strict=True)
        )
        return cls(
            np.concatenate([whole(part.values, shape) for part in parts], axis=1),
            np.concatenate([whole(share, narrow) for share in shares], axis=1),
            tuple(run for part, run in zip(parts, runs, strict=True) for _ in range(part.size)),
        )

    @property
    def size(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def mean(self) -> Array:
        return self._average(self.values)

    def pieces(self, cells: int) -> Iterator[tuple[slice, "Members"]]:
        """Of maps, this many cells at a time, and without the realizations that are absent throughout."""
        kept = np.flatnonzero(self.weights.swapaxes(0, 1).reshape(self.size, -1).any(axis=1))
        runs = tuple(np.take(self.runs, kept).tolist()) if self.runs else ()
        for first in range(0, self.values.shape[-1], cells):
            piece = slice(first, first + cells)
            yield piece, Members(self.values[..., piece].take(kept, axis=1), self.weights[:, kept], runs)

    def crps(self, observed: Array) -> Array:
        """The fair CRPS, which does not depend on the ensemble's size. For one member, the absolute error."""
        return np.asarray(self._average(abs(self.values - observed[:, None])) - self.fair_half_distance)

    @property
    def fair_half_distance(self) -> Array:
        """Between two different draws. It is the part of the CRPS that the observation does not enter."""
        return np.asarray(self._half_distance + self._correction(lambda run: run._half_distance))

    def below(self, edge: Array) -> Array:
        """The probability of a value below the edge."""
        return self._average((self.values < edge[:, None]) + 0 * self.values)

    def rps(self, observed: Array, edges: Sequence[Array]) -> Array:
        """The fair ranked probability score, summed over the edges between the categories."""
        plain = sum((self.below(edge) - (observed < edge)) ** 2 for edge in edges) + 0 * observed
        return np.asarray(
            plain - self._correction(lambda run: sum(p * (1 - p) for p in map(run.below, edges)))
        )

    @property
    def variance(self) -> Array:
        """The squared error of its mean if the truth were one more member."""
        return np.asarray(self._plain_variance + 2 * self._correction(lambda run: run._plain_variance))

    @property
    def effective_size(self) -> Array:
        return np.asarray(1 / np.square(self.weights).sum(1))

    def _average(self, values: Array) -> Array:
        return _weighted_sum(values, self.weights)

    @property
    def _plain_variance(self) -> Array:
        return self._average(np.square(self.values - self.mean[:, None]))

    @cached_property
    def _half_distance(self) -> Array:
        """Between two draws, which may be the same member."""
        values, weights = self.values, self.weights
        if (np.ptp(weights, axis=1) > 0).any():
            order = values.argsort(axis=1)
            values, weights = (
                np.take_along_axis(one, order, 1) for one in np.broadcast_arrays(values, weights)
            )
        else:  # equal weights need no reordering, which is the slow part
            values = np.sort(values, axis=1)
        # In order, a member lies above the weight before it, and below the weight after it.
        return _weighted_sum(values, weights * (2 * weights.cumsum(1) - weights - 1))

    def _correction(self, spread: Callable[["Members"], Any]) -> Any:
        """What a measure of spread between two draws lacks, because they may be the same member."""
        if len(runs := set(self.runs)) < 2:
            others = self.effective_size - 1
            return spread(self) * (others > 1e-6) / np.maximum(others, 1e-6)
        own = (np.flatnonzero(np.array(self.runs) == run) for run in runs)
        parts = (Members(self.values.take(one, axis=1), self.weights[:, one] * len(runs)) for one in own)
        return sum(part._correction(spread) for part in parts) / len(runs) ** 2


def _weighted_sum(values: Array, weights: Array) -> Array:
    return np.asarray(np.einsum("wr...,wr...->w...", values, weights))
