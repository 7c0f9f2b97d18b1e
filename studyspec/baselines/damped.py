"""Damped persistence: each point's anomaly decays at its own month-to-month rate."""

import numpy as np

from studyspec.baselines.contract import Array, Record


def fit(record: Record) -> dict[str, Array]:
    """The lag-1 autocorrelation, which cannot exceed 1. A negative one counts as 0."""
    stretches = [stretch.astype(np.float64) for stretch in record.stretches]
    same, lagged = sum((s * s).sum(0) for s in stretches), sum((s[:-1] * s[1:]).sum(0) for s in stretches)
    return {"damping": np.maximum(lagged, 0) / np.where(same, same, 1)}


def forecast(context: Array, issued: Array, horizon: int, damping: Array) -> Array:
    return np.asarray(context[:, -1:] * damping ** np.arange(1, horizon + 1)[:, None])
