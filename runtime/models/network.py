"""The one way to build a network from its declaration."""

from dataclasses import dataclass

from torch import nn

from studyspec.language.schema.runs import ModelSpec
from studyspec.runtime.models.earthformer.model import Earthformer


@dataclass(frozen=True)
class Geometry:
    """The shapes that the data dictate."""

    context: int
    horizon: int
    rows: int
    columns: int
    in_channels: int
    out_channels: int


def build_network(spec: ModelSpec, geometry: Geometry) -> nn.Module:
    """A network from (batch, context, rows, columns, in_channels) to (batch, horizon, ..., out_channels).

    Initial values and dropout masks come from torch's global generator. The module's `tensor_groups` maps
    group names to state names, and its `aliases` maps the public implementation's state names to ours.
    """
    return Earthformer(spec, geometry)
