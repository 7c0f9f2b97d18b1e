"""The one way to build a network from its declaration."""

from collections.abc import Callable
from typing import Any

import torch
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
    _keep_freed_memory()
    return _NETWORKS[type(spec)](spec, geometry)


def _keep_freed_memory() -> None:
    """Spare each forward pass the page faults of getting its activations back from the kernel.

    Freeing one untouched block, just under 32 MiB, raises glibc's dynamic mmap and trim thresholds to
    their limits (see mallopt(3)). Other allocators ignore it.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")
