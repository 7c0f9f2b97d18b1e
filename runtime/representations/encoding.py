"""A run's inputs and outputs as rows of numbers, one for each month. It needs no PyTorch.

Every store's anomalies are first divided by their deviation in the fitted months: one number for a field, and
one for each series. So a model that learnt on one member or store can be given another.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np

from studyspec.audit.storage.artifacts import Artifact
from studyspec.hashing import Json
from studyspec.plan.settings import ModelSettings
from studyspec.runtime.representations.modes import ModeBasis
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import index_weights
from studyspec.runtime.stores.series import Series


class Encoding:
    def __init__(self, settings: ModelSettings, modes: Sequence[Artifact]) -> None:
        """Without `modes`, it can tell shapes alone."""
        self.settings, self.views, self.indices = settings, settings.views, settings.model.indices
        positions = (at for at, view in enumerate(self.views) if view.kind == "modes")
        self.bases = dict(zip(positions, map(ModeBasis.read, modes), strict=False))

    def with_option(self, option: Json) -> "Encoding":
        varied = copy(self)
        varied.settings = self.settings.with_option(option)
        return varied

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(name for view in self.views for name in view.names)

    @property
    def output_names(self) -> tuple[str, ...]:
        """Empty where the outputs are the first input's cells."""
        return self.indices or (self.views[0].names if self.views else ())

    @property
    def decoder(self) -> Array | None:
        """From the outputs to cells, where they are modes."""
        return self.bases[0].decoder if 0 in self.bases and not self.indices else None

    def sizes(self, position: int) -> Array:
        """What each of an input's values stands for. Their squares sum to 1."""
        size = self.views[position].size
        return self.bases[position].sizes if position in self.bases else np.full(size, size**-0.5)

    def features(self, series: Series) -> Array:
        """(month, feature), with the inputs side by side."""
        return np.concatenate([self.side(series, at) for at in range(len(self.views))], axis=1)

    def side(self, series: Series, position: int) -> Array:
        """One input as (month, feature), with zeros for what a twin never sees."""
        view, values = self.views[position], self._seen(series, position)
        values[:, [at for at, name in enumerate(view.names) if name in view.zeroed]] = 0
        return np.zeros_like(values) if position in self.settings.zero_inputs else values

    def targets(self, series: Series) -> Array:
        """(month, output)"""
        if not self.indices:
            return self._seen(series, 0)
        return np.asarray(series.anomalies() @ self._index_weights(series).T / self.scale(series), np.float32)

    def scale(self, series: Series) -> Array:
        """Of each output, or one for all."""
        deviation, names = series.fitted().deviation, self.settings.domain.series
        return deviation[[names.index(name) for name in self.indices]] if names else deviation

    def _seen(self, series: Series, position: int) -> Array:
        view, fitted = self.views[position], series.fitted(position)
        values = series.anomalies(position) / fitted.deviation
        if view.kind == "boxes":
            weights = [
                index_weights(*box, view.grid, fitted.ocean)
                for box in zip(view.names, view.boxes, strict=True)
            ]
            values = values @ np.transpose(weights)
        return np.asarray(
            values @ self.bases[position].encoder if view.kind == "modes" else values, np.float32
        )

    def _index_weights(self, series: Series) -> Array:
        domain, ocean = self.settings.domain, series.fitted().ocean
        return np.stack(
            [index_weights(name, domain.scored_indices()[name], domain, ocean) for name in self.indices]
        )
