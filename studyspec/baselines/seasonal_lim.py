"""The built-in `seasonal_lim`: on the target's leading EOFs, or on all its series."""

import numpy as np

from studyspec.baselines.contract import Array, Record
from studyspec.baselines.lim import patterns_of
from studyspec.baselines.seasonal_operator import RANKS, Stretch, advance, fit_operator


def fit(record: Record) -> dict[str, Array]:
    """`encoder` is (point, mode) and `patterns` (mode, point)."""
    roots = np.sqrt(record.areas)
    modes = patterns_of(record.stretches, roots, len(roots) if record.of_series else max(RANKS))
    encoder = (modes * roots).T
    amplitudes = (one @ encoder for one in record.stretches)
    stretches = [Stretch(first, one, one) for first, one in zip(record.starts, amplitudes, strict=True)]
    kept, operators, readout = fit_operator(stretches, [(len(modes), not record.of_series)], record.horizon)
    return {"encoder": encoder[:, kept], "operators": operators, "patterns": readout @ modes / roots}


def forecast(context: Array, issued: Array, horizon: int, encoder: Array, operators: Array) -> Array:
    return advance(context[:, -1] @ encoder, issued, horizon, operators)
