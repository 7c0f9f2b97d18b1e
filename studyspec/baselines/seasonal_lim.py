"""A linear inverse model whose operator follows the seasons: a constant matrix plus an annual harmonic."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from studyspec.baselines.contract import Array, Record
from studyspec.baselines.lim import patterns_of

RANKS = (2, 4, 6, 8, 10, 12, 16, 20)
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)  # on the harmonic, as a share of each mode's variance
PARTS = 5
"""The rank and the penalty are those that forecast each fifth of the months best from the other four."""

Stretch = tuple[int, Array]
"""Its first month, and its (month, mode) amplitudes."""


def fit(record: Record) -> dict[str, Array]:
    """`operators` is (calendar month, mode, mode): amplitudes @ their month's operator gives the next's."""
    roots = np.sqrt(record.areas)
    modes = patterns_of(record.stretches, roots, max(RANKS))
    encoder = (modes * roots).T
    stretches = [(first, one @ encoder) for first, one in zip(record.starts, record.stretches, strict=True)]
    parts = _parts(stretches)
    options = product(sorted({min(rank, len(modes)) for rank in RANKS}), PENALTIES)
    rank, penalty = min(options, key=lambda option: _cross_validated(parts, record.horizon, *option))
    operators = _operators(stretches, rank, penalty)
    return {"encoder": encoder[:, :rank], "operators": operators, "patterns": modes[:rank] / roots}


def forecast(
    context: Array, issued: Array, horizon: int, encoder: Array, operators: Array, patterns: Array
) -> Array:
    return np.asarray(_advance(context[:, -1] @ encoder, issued, horizon, operators) @ patterns)


def _advance(state: Array, issued: Array, horizon: int, operators: Array) -> Array:
    """From (window, mode) to (window, lead, mode)."""
    states = [state]
    for lead in range(horizon):
        states.append((states[-1][:, None] @ operators[(issued + lead) % 12])[:, 0])
    return np.stack(states[1:], axis=1)


def _seasons(months: Array) -> Array:
    angle = 2 * np.pi * (months % 12) / 12
    return np.stack([np.ones_like(angle), np.cos(angle), np.sin(angle)], axis=-1)


def _operators(stretches: Sequence[Stretch], rank: int, penalty: float) -> Array:
    """Least squares on pairs of neighbouring months, with the harmonic shrunk towards zero."""
    months = np.concatenate([first + np.arange(len(one) - 1) for first, one in stretches])
    now, then = (
        np.concatenate([one[rows, :rank] for _, one in stretches]) for rows in (np.s_[:-1], np.s_[1:])
    )
    predictors = (_seasons(months)[:, :, None] * now[:, None]).reshape(len(now), -1)
    gram = predictors.T @ predictors
    ridge = np.diag(np.diag(gram) * np.repeat([1e-9, penalty, penalty], rank))
    harmonics = np.linalg.solve(gram + ridge, predictors.T @ then).reshape(3, rank, rank)
    return np.tensordot(_seasons(np.arange(12)), harmonics, 1)


def _parts(stretches: Sequence[Stretch]) -> list[list[Stretch]]:
    """The months in order, cut into equal parts."""
    total, done = sum(len(one) for _, one in stretches), 0
    parts: list[list[Stretch]] = [[] for _ in range(PARTS)]
    for first, one in stretches:
        part_of = (done + np.arange(len(one))) * PARTS // total
        for number in np.unique(part_of):
            parts[number].append((first + int(np.argmax(part_of == number)), one[part_of == number]))
        done += len(one)
    return parts


def _cross_validated(parts: list[list[Stretch]], horizon: int, rank: int, penalty: float) -> float:
    """The field's squared error over all leads, less the part that no rank changes."""
    error = 0.0
    for held in parts:
        operators = _operators([one for part in parts if part is not held for one in part], rank, penalty)
        for first, amplitudes in held:
            truth = amplitudes[:, :rank]
            predicted = _advance(truth, first + np.arange(len(truth)), horizon, operators)
            for lead in range(1, min(horizon + 1, len(truth))):
                error += float(((predicted[:-lead, lead - 1] - truth[lead:]) ** 2 - truth[lead:] ** 2).sum())
    return error
