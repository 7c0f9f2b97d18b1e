"""Functions of mean statistics. Each takes (statistic, ...) and returns (...), with NaN where undefined."""

import numpy as np

from studyspec.audit.statistics.records import Array

# Fields are single precision, so a mean square is known to about this share of itself,
RELATIVE_NOISE = 1e-6
# and a field that should be zero has at most this share of the energy of one that is not.
ENERGY_NOISE = 1e-10


def root(means: Array) -> Array:
    (square,) = means
    return np.asarray(np.sqrt(square))


def correlation(moments: Array) -> Array:
    """Pearson's r from the means of f, o, f², o² and fo."""
    forecast, observed = _variances(moments[:4])
    return _ratio(moments[4] - moments[0] * moments[1], np.sqrt(forecast * observed))


def amplitude(moments: Array) -> Array:
    """The standard deviation of f over that of o, from the means of f, o, f² and o²."""
    return np.sqrt(_ratio(*_variances(moments[:4])))


def cosine(means: Array) -> Array:
    """The cosine of correction and persistence, from the means of cp, c² and p²."""
    product, correction, persistence = means
    return _ratio(product, np.sqrt(_above(correction, ENERGY_NOISE * persistence) * persistence))


def energy_share(means: Array) -> Array:
    """A part's share of the correction's energy, from the means of that part, c² and p²."""
    part, correction, persistence = means
    return _ratio(part, _above(correction, ENERGY_NOISE * persistence))


def wins(errors: Array) -> Array:
    """1 where the first squared error is below the second by more than round-off, else 0."""
    own, rival = errors
    return np.where(np.isnan(own + rival), np.nan, own < rival * (1 - RELATIVE_NOISE))


def _variances(moments: Array) -> tuple[Array, Array]:
    """Exactly 0 for a constant: its round-off would otherwise correlate with something."""
    f, o, ff, oo = moments
    return (
        _above(ff - f * f, RELATIVE_NOISE * ff + ENERGY_NOISE * oo),
        _above(oo - o * o, RELATIVE_NOISE * oo),
    )


def _above(value: Array, noise: Array) -> Array:
    return np.where(value <= noise, 0.0, value)


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.nan)
