"""What an estimator is given, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors.numpy import load_file, save

from studyspec.audit.storage.artifacts import Artifact
from studyspec.baselines.seasonal_operator import Stretch
from studyspec.language.schema.domain import Domain
from studyspec.plan.summaries import EstimatorSummary
from studyspec.runtime.representations.encoding import Encoding
from studyspec.runtime.stores.arrays import Array

Arrays = dict[str, Array]
Predict = Callable[[Array, Array], Array]
"""From (window, month, feature) contexts and their months of issue to (window, realization, lead, output)."""
CHECKPOINT, _EXAMPLES = "estimator.safetensors", "examples.safetensors"


@dataclass(frozen=True)
class FittedEstimator:
    """Arrays alone, so that nothing is ever unpickled."""

    state: Arrays
    examples: Arrays = field(default_factory=dict)
    """The data that it still needs, which a bundle withholds."""
    words: str = ""
    """What it chose for itself."""

    def write(self, folder: Path) -> None:
        for name, arrays in ((CHECKPOINT, self.state), (_EXAMPLES, self.examples)):
            (folder / name).write_bytes(save({key: np.ascontiguousarray(a) for key, a in arrays.items()}))

    @classmethod
    def read(cls, model: Artifact) -> "FittedEstimator":
        arrays = (load_file(model.path(name)) for name in (CHECKPOINT, _EXAMPLES))
        return cls(next(arrays), next(arrays), model.summary(EstimatorSummary).fitted)


class Estimator(Protocol):
    def fit(
        self, encoding: Encoding, stretches: Sequence[Stretch], library: Sequence[Stretch]
    ) -> FittedEstimator: ...

    def predictor(self, encoding: Encoding, fitted: FittedEstimator) -> Predict: ...


def examples_of(stretches: Sequence[Stretch], domain: Domain) -> Arrays:
    """The months end to end, with the row and the month at which each whole window is issued."""
    *offsets, _ = accumulate((len(one.states) for one in stretches), initial=0)
    positions = [np.arange(domain.context - 1, len(one.states) - domain.horizon) for one in stretches]
    return {
        "features": np.concatenate([one.states for one in stretches]),
        "targets": np.concatenate([one.outputs for one in stretches]),
        "rows": np.concatenate([at + offset for at, offset in zip(positions, offsets, strict=True)]),
        "issued": np.concatenate([at + one.first for at, one in zip(positions, stretches, strict=True)]),
    }


def windows_of(examples: Arrays, domain: Domain) -> tuple[Array, Array]:
    """The (window, month, feature) contexts, and the (window, lead, output) targets."""
    rows = examples["rows"][:, None]
    return (
        examples["features"][rows + np.arange(1 - domain.context, 1)],
        examples["targets"][rows + np.arange(1, domain.horizon + 1)],
    )


def output_sizes(encoding: Encoding) -> Array:
    """What makes the outputs' squared errors add up to the error of what is forecast."""
    return np.ones(len(encoding.indices)) if encoding.indices else encoding.sizes(0)
