"""What a network is given, and what its outputs mean."""

import pkgutil
from collections.abc import Iterator, Sequence

import numpy as np

from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.schema.domain import Domain
from studyspec.plan.settings import ModelSettings
from studyspec.runtime.representations.base import Maps, Vector
from studyspec.runtime.representations.encoding import Encoding
from studyspec.runtime.representations.geometry import Geometry
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import FIRST_INDEX, region_weights
from studyspec.runtime.stores.series import Inputs, Series

_MAPS = {"grid": "base:Cells", "dtcwt": "wavelets:Wavelets"}  # named, since the wavelets are slow to import


class Codec:
    def __init__(
        self, settings: ModelSettings, inputs: int, modes: Sequence[Artifact] = (), device: str = "cpu"
    ) -> None:
        model, views = settings.model, settings.views
        self.settings, self.encoding = settings, Encoding(settings, modes)
        self.maps: Maps | None = None
        if model.sees_maps:
            kind = pkgutil.resolve_name(f"{__package__}.{_MAPS[str(model.representation)]}")
            self.maps = kind(*settings.domain.grid).to(device)
        names = self.encoding.output_names
        self.seen = self.maps or Vector(len(self.encoding.input_names)).to(device)
        self.predicted = Vector(len(names), self.encoding.decoder).to(device) if names else self.seen
        # Beside maps, each series is a map with one value throughout.
        self.sides = (sum(len(view.names) or 1 for view in views) or inputs) if self.maps else 1

    @classmethod
    def of(cls, settings: ModelSettings, inputs: Inputs, device: str) -> "Codec":
        return cls(settings, 1 if settings.pooled else len(inputs["fit"]), inputs.get("modes", ()), device)

    @property
    def predicts_change(self) -> bool:
        """Maps are predicted as their change from the last month, and modes and indices outright."""
        return self.predicted is self.seen

    def geometry(self, months_out: int) -> Geometry:
        domain, names = self.settings.domain, self.encoding.output_names
        if self.maps is None:
            return Geometry.of_vectors(domain.context, months_out, self.encoding.input_names, names)
        channels = self.sides * self.maps.channels, len(names) or self.maps.channels
        return Geometry(domain.context, months_out, *domain.grid, *channels, outputs=names)

    def inputs(self, series: Series) -> Iterator[Array]:
        """Each side, as something that broadcasts to (month, value)."""
        if self.maps is None:
            yield self.encoding.features(series)
            return
        for position, view in enumerate(self.settings.views or [None] * series.sides):
            if view and view.names:
                yield from self.encoding.side(series, position).T[..., None]
            elif position in self.settings.zero_inputs:
                yield np.zeros(1, np.float32)
            else:
                yield self.maps.stored(series, position)

    def scale(self, series: Series) -> Array:
        """Of each predicted value."""
        if self.maps and self.predicts_change:
            return np.asarray(self.maps.normalization(series)[1, self.maps.channel.cpu().numpy()])
        return np.broadcast_to(self.encoding.scale(series), self.predicted.size)

    def weights(self, series: Series, domain: Domain) -> Array:
        """(region, point), where the points are cells or the predicted indices."""
        if not (indices := self.encoding.indices):
            return region_weights(domain, series.fitted().ocean)
        regions = [*[None] * FIRST_INDEX, *domain.scored_indices()]
        return np.array([[float(region == index) for index in indices] for region in regions])
