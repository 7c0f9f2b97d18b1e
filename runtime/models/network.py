"""The one way to build a network from its declaration."""

import torch
from torch import nn

from studyspec.language.schema.models import EarthformerSpec, ModelSpec
from studyspec.runtime.models.earthformer.model import Earthformer
from studyspec.runtime.models.geometry import Geometry
from studyspec.runtime.models.plugins import build_plugin

__all__ = ["Geometry", "build_network"]


def build_network(spec: ModelSpec, geometry: Geometry) -> nn.Module:
    """A network from (batch, context, rows, columns, in_channels) to (batch, horizon, ..., out_channels).

    Initial values and dropout masks come from torch's global generator. The module's `tensor_groups` maps
    group names to state names, and its `aliases` maps the public implementation's state names to ours.
    """
    _keep_freed_memory()
    return Earthformer(spec, geometry) if isinstance(spec, EarthformerSpec) else build_plugin(spec, geometry)


def _keep_freed_memory() -> None:
    """Spare each forward pass the page faults of getting its activations back from the kernel.

    Freeing one untouched block, just under 32 MiB, raises glibc's dynamic mmap and trim thresholds to
    their limits (see mallopt(3)). Other allocators ignore it.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")
