"""The one way to build a network from its declaration."""

from collections.abc import Callable
from typing import Any

from torch import nn

from studyspec.language.schema.models import EarthformerSpec, MlpSpec, ModelSpec, PluginSpec
from studyspec.runtime.models.earthformer.model import Earthformer
from studyspec.runtime.models.mlp import Mlp
from studyspec.runtime.models.plugged_network import build_plugged_network
from studyspec.runtime.representations.geometry import Geometry

__all__ = ["Geometry", "build_network"]


_NETWORKS: dict[type, Callable[[Any, Geometry], nn.Module]] = {
    EarthformerSpec: Earthformer,
    MlpSpec: Mlp,
    PluginSpec: build_plugged_network,
}


def build_network(spec: ModelSpec, geometry: Geometry) -> nn.Module:
    """A network from batches of the geometry's `input_shape` to its `output_shape`.

    Initial values and dropout masks come from torch's global generator. The module's `tensor_groups` maps
    group names to state names, and its `aliases` maps the public implementation's state names to ours.
    """
    return _NETWORKS[type(spec)](spec, geometry)
