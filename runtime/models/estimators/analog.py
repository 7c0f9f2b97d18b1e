"""Model analogs: what followed the most similar states of a simulation, in the same season."""

import hashlib
from collections.abc import Sequence

import numpy as np

from studyspec.baselines.seasonal_operator import Stretch
from studyspec.errors import InputError
from studyspec.runtime.models.estimators.contract import (
    Arrays,
    FittedEstimator,
    Predict,
    examples_of,
    output_sizes,
    windows_of,
)
from studyspec.runtime.representations.encoding import Encoding
from studyspec.runtime.stores.arrays import Array

COUNTS = (10, 20, 40, 80, 160)
LAGS = ((0,), (0, 3), (0, 3, 6), (0, 3, 6, 9))  # the months before issue that are matched
_SEASON = 1  # an analog's calendar month lies at most this far from the forecast's
_VALUES_AT_ONCE = 1 << 24


def fit(encoding: Encoding, stretches: Sequence[Stretch], library: Sequence[Stretch]) -> FittedEstimator:
    """Takes the number of analogs and the months to match that forecast the fitted months best."""
    domain = encoding.settings.domain
    examples, own = examples_of(library, domain), examples_of(stretches, domain)
    (contexts, targets), sizes, errors = windows_of(own, domain), output_sizes(encoding), {}
    for lags in (lags for lags in LAGS if lags[-1] < domain.context):
        nearest = _nearest(encoding, examples, lags, contexts, own["issued"], max(COUNTS))
        total = np.zeros_like(targets)
        for count, rows in enumerate(nearest.T, 1):
            total += _following(examples, rows, domain.horizon)
            if count in COUNTS or count == nearest.shape[1]:
                errors[lags, count] = float(np.square((total / count - targets) * sizes).sum())
    lags, count = min(errors, key=errors.__getitem__)
    fingerprint = np.frombuffer(hashlib.sha256(examples["features"].tobytes()).digest(), np.uint8)
    state = {"lags": np.array(lags), "count": np.array([count]), "library": fingerprint}
    return FittedEstimator(state, examples, f"{count} analogs, matched at lags {list(lags)}")


def predictor(encoding: Encoding, fitted: FittedEstimator) -> Predict:
    examples, lags, (count,) = fitted.examples, fitted.state["lags"].tolist(), fitted.state["count"]

    def predict(contexts: Array, issued: Array) -> Array:
        rows = _nearest(encoding, examples, lags, contexts, issued, count)
        return _following(examples, rows, encoding.settings.domain.horizon)

    return predict


def _nearest(
    encoding: Encoding, examples: Arrays, lags: Sequence[int], contexts: Array, issued: Array, count: int
) -> Array:
    """(window, analog) rows of the library, nearest first. Inputs weigh alike, and earlier months less."""
    sizes = np.concatenate([encoding.sizes(at) for at in range(len(encoding.views))])
    weights = sizes / (1 + np.array(lags)[:, None] / 3)
    ours = (contexts[:, -1 - np.array(lags)] * weights).reshape(len(contexts), -1).astype(float)
    seasons = [
        examples["rows"][(examples["issued"] - month + _SEASON) % 12 <= 2 * _SEASON] for month in range(12)
    ]
    count = min(count, *map(len, seasons))
    if not count:
        raise InputError("The library of analogs lacks some seasons. Give its store more months.")
    nearest = np.empty((len(contexts), count), int)
    for month in np.unique(issued % 12):
        rows = seasons[month]
        theirs = (
            (examples["features"][rows[:, None] - np.array(lags)] * weights)
            .reshape(len(rows), -1)
            .astype(float)
        )
        windows, norms = np.flatnonzero(issued % 12 == month), np.square(theirs).sum(axis=1)
        for chunk in np.array_split(windows, 1 + len(windows) * len(rows) // _VALUES_AT_ONCE):
            distances = norms - 2 * ours[chunk] @ theirs.T
            close = np.argpartition(distances, count - 1, axis=1)[:, :count]
            order = np.take_along_axis(distances, close, axis=1).argsort(axis=1, kind="stable")
            nearest[chunk] = rows[np.take_along_axis(close, order, axis=1)]
    return nearest


def _following(examples: Arrays, rows: Array, horizon: int) -> Array:
    return np.asarray(examples["targets"][rows[..., None] + np.arange(1, horizon + 1)])
