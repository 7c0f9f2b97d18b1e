"""The linear inverse model: the leading EOFs of the last month, advanced by one matrix."""

from collections.abc import Sequence

import numpy as np

from studyspec.baselines.contract import Record
from studyspec.eofs import Array, leading_modes
from studyspec.errors import InputError

MAX_RANK = 30


def fit(record: Record) -> dict[str, Array]:
    """`encoder` is (point, mode), `patterns` (mode, point), and amplitudes @ `propagator` next month's."""
    stretches, roots = record.stretches, np.sqrt(record.areas)
    modes = patterns_of(stretches, roots, _best_rank(stretches, roots, record.horizon))
    encoder = (modes * roots).T
    propagator = _propagator([stretch @ encoder for stretch in stretches])
    return {"encoder": encoder, "propagator": propagator, "patterns": modes / roots}


def forecast(context: Array, issued: Array, horizon: int, encoder: Array, propagator: Array) -> Array:
    states = [context[:, -1] @ encoder]
    for _ in range(horizon):
        states.append(states[-1] @ propagator)
    return np.stack(states[1:], axis=1)


def _best_rank(stretches: Sequence[Array], roots: Array, horizon: int) -> int:
    """Fit on the first three quarters of each stretch, and take the rank that forecasts the rest best."""
    early, late = zip(*(np.split(one, [len(one) - len(one) // 4]) for one in stretches), strict=True)
    encoder = (patterns_of(early, roots, MAX_RANK) * roots).T
    fitting, checking = [one @ encoder for one in early], [one @ encoder for one in late]

    def error(rank: int) -> float:
        propagator = _propagator([one[:, :rank] for one in fitting])
        return sum(_error(propagator, one[:, :rank], horizon) for one in checking)

    return min(range(1, encoder.shape[1] + 1), key=error)


def patterns_of(stretches: Sequence[Array], roots: Array, count: int) -> Array:
    modes = leading_modes((stretch * roots for stretch in stretches), count)
    if not len(modes):
        raise InputError(
            "A linear model cannot be fitted: the target's anomalies are all zero. Check its variable."
        )
    return modes


def _propagator(amplitudes: Sequence[Array]) -> Array:
    """The Yule-Walker estimate, whose forecasts always decay."""
    same = sum(np.einsum("ti,tj->ij", one, one) for one in amplitudes)
    lagged = sum(np.einsum("ti,tj->ij", one[:-1], one[1:]) for one in amplitudes)
    return np.linalg.solve(same, lagged)


def _error(propagator: Array, amplitudes: Array, horizon: int) -> float:
    """The field's squared error over all leads, less the part that no rank changes."""
    predicted = truth = amplitudes
    error = 0.0
    for _ in range(horizon):
        predicted, truth = predicted[:-1] @ propagator, truth[1:]
        error += float(((predicted - truth) ** 2 - truth**2).sum())
    return error
