"""The seasonal linear inverse model, on the last month of any inputs."""

from collections.abc import Sequence

import numpy as np

from studyspec.baselines.seasonal_operator import Stretch, advance, fit_operator
from studyspec.runtime.models.estimators.contract import FittedEstimator, Predict, output_sizes
from studyspec.runtime.representations.encoding import Encoding
from studyspec.runtime.stores.arrays import Array


def fit(encoding: Encoding, stretches: Sequence[Stretch], library: Sequence[Stretch]) -> FittedEstimator:
    views, sizes = encoding.views, output_sizes(encoding)
    scaled = [Stretch(first, states.astype(float), outputs * sizes) for first, states, outputs in stretches]
    blocks = [(view.size, view.kind == "modes") for view in views]
    kept, operators, readout = fit_operator(scaled, blocks, encoding.settings.domain.horizon)
    owners = np.repeat(np.arange(len(views)), [view.size for view in views])[kept]
    counts = (
        f"{np.sum(owners == at)} {'modes' if view.kind == 'modes' else 'indices'}"
        for at, view in enumerate(views)
    )
    state = {"kept": kept, "operators": operators, "readout": readout / np.where(sizes, sizes, 1)}
    return FittedEstimator(state, words=" and ".join(counts))


def predictor(encoding: Encoding, fitted: FittedEstimator) -> Predict:
    state, horizon = fitted.state, encoding.settings.domain.horizon

    def predict(contexts: Array, issued: Array) -> Array:
        states = advance(contexts[:, -1, state["kept"]], issued, horizon, state["operators"])
        return np.asarray(states @ state["readout"])[:, None]

    return predict
