"""A user's estimator, such as scikit-learn's: anything with `fit` and `predict`, on flattened windows.

It is never pickled. Its examples are kept, and it is fitted again whenever it is needed. Its checkpoint is
its forecast for a few fixed windows, which each later fit must repeat.
"""

import random
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from studyspec.baselines.seasonal_operator import Stretch
from studyspec.errors import InputError
from studyspec.language.schema.models import PluginSpec
from studyspec.runtime.models.estimators.contract import (
    Arrays,
    FittedEstimator,
    Predict,
    examples_of,
    windows_of,
)
from studyspec.runtime.models.plugins import blaming, factory_of, place_of, refuse_mixing, takes, validated
from studyspec.runtime.representations.encoding import Encoding
from studyspec.runtime.representations.geometry import Geometry
from studyspec.runtime.stores.arrays import Array

_PROBES, _ROUND_OFF = 8, 1e-3
_ADVICE = (
    "It is given `fit(X, y)`, with a row for each window: X holds (month, feature), and y (lead, output)."
)


def fit(encoding: Encoding, stretches: Sequence[Stretch], library: Sequence[Stretch]) -> FittedEstimator:
    examples, seed = examples_of(stretches, encoding.settings.domain), encoding.settings.seed
    predict = _fitted(encoding, examples, seed)
    refuse_mixing(
        _spec(encoding), lambda x, months: predict(x, months - 1), (4, *_geometry(encoding).input_shape)
    )
    state = {"probe": _probe(predict, encoding, examples), "seed": np.array([seed])}
    return FittedEstimator(state, examples, _library(_spec(encoding)))


def predictor(encoding: Encoding, fitted: FittedEstimator) -> Predict:
    predict, expected = (
        _fitted(encoding, fitted.examples, int(fitted.state["seed"][0])),
        fitted.state["probe"],
    )
    if abs(_probe(predict, encoding, fitted.examples) - expected).max() > _ROUND_OFF * abs(expected).max():
        raise InputError(
            f"The model {_spec(encoding).type} gives other forecasts when it is fitted again on the same "
            "months. Seed all its random numbers, as through an argument `random_state`"
            + (f", and use {fitted.words}, which first fitted it." if fitted.words else ".")
        )
    return predict


def _fitted(encoding: Encoding, examples: Arrays, seed: int) -> Predict:
    spec, geometry = _spec(encoding), _geometry(encoding)
    contexts, targets = (
        one.reshape(len(one), -1).astype(float) for one in windows_of(examples, encoding.settings.domain)
    )
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (what scikit-learn draws from by default)
    estimators = [_built(spec, geometry, seed)]
    if _is_single_output(estimators[0]):
        estimators += [_built(spec, geometry, seed) for _ in targets.T[1:]]
    with blaming(spec, _ADVICE):
        for estimator, wanted in zip(
            estimators, targets.T if len(estimators) > 1 else [targets], strict=True
        ):
            _call(estimator.fit, examples["issued"], contexts, wanted)

    def predict(contexts: Array, issued: Array) -> Array:
        flat = contexts.reshape(len(contexts), -1)
        with blaming(spec):
            found = np.column_stack(
                [
                    np.asarray(_call(one.predict, issued, flat.astype(float)), float).reshape(len(flat), -1)
                    for one in estimators
                ]
            )
        if found.shape[1] != targets.shape[1]:
            raise InputError(
                f"The model {spec.type}{place_of(estimators[0].predict)} predicts {found.shape[1]} values "
                f"for a window, and must give {targets.shape[1]}: {geometry.horizon} leads of "
                f"{geometry.out_channels} outputs."
            )
        return found.reshape(len(flat), 1, *geometry.output_shape)

    return predict


def _built(spec: PluginSpec, geometry: Geometry, seed: int) -> Any:
    factory = factory_of(spec)
    with blaming(spec):
        offered = {"geometry": geometry, "random_state": seed}
        known = {name: value for name, value in offered.items() if takes(factory, name)}
        estimator = factory(**validated(known | spec.settings, factory))
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"The model {spec.type}{place_of(factory)} needs both `fit` and `predict`.")
    return estimator


def _call(method: Callable[..., Any], issued: Array, *arguments: Array) -> Any:
    return method(*arguments, month=issued % 12 + 1) if takes(method, "month") else method(*arguments)


def _is_single_output(estimator: Any) -> bool:
    """Such as scikit-learn's SVR, of which one is fitted for each lead and output."""
    return (
        hasattr(estimator, "__sklearn_tags__") and not estimator.__sklearn_tags__().target_tags.multi_output
    )


def _probe(predict: Predict, encoding: Encoding, examples: Arrays) -> Array:
    chosen = np.linspace(0, len(examples["rows"]) - 1, _PROBES).astype(int)
    contexts, _ = windows_of(examples | {"rows": examples["rows"][chosen]}, encoding.settings.domain)
    return predict(contexts, examples["issued"][chosen]).astype(np.float32)


def _geometry(encoding: Encoding) -> Geometry:
    domain, views = encoding.settings.domain, encoding.views
    sizes = sum(view.size for view in views), len(encoding.indices) or views[0].size
    return Geometry(domain.context, domain.horizon, 0, 0, *sizes, encoding.input_names, encoding.output_names)


def _library(spec: PluginSpec) -> str:
    version = getattr(
        sys.modules.get(top := spec.type.partition(":")[0].partition(".")[0]), "__version__", None
    )
    return f"{top} {version}" if version else ""


def _spec(encoding: Encoding) -> PluginSpec:
    assert isinstance(encoding.settings.model, PluginSpec)
    return encoding.settings.model
