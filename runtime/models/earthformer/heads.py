"""Two layouts of attention's heads. Either way, a projection is (head of a line, head width, length)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from studyspec.runtime.models.earthformer.linear import Linear

_WIDE = 16


@dataclass(frozen=True)
class Heads:
    """Copies each head out of a projection that has its channels last."""

    count: int
    width: int
    axis: int

    def split(self, layer: Linear, x: Tensor) -> list[Tensor]:
        """The projections of x that the layer packs. It has no bias."""
        parts = torch.unflatten(layer(x), -1, (-1, self.count, self.width)).unbind(-3)
        return [part.movedim(self.axis, -2).flatten(0, -3).mT for part in parts]

    def add(self, scores: Tensor, bias: Tensor) -> Tensor:
        """Give every line its head's (head, keys, queries) bias."""
        return (torch.unflatten(scores, 0, (-1, self.count)) + bias).flatten(0, 1)

    def merge(self, layer: Linear, attended: Tensor, x: Tensor) -> Tensor:
        """The layer's projection of all heads together, in the shape of x."""
        heads = torch.unflatten(attended, 0, (*x.movedim(self.axis, -2).shape[:-2], self.count))
        merged: Tensor = layer(heads.movedim(-1, self.axis).reshape(x.shape))
        return merged


class NarrowHeads(Heads):
    """Copying a few channels at a time is slow. These are views of a projection with its channels first."""

    def split(self, layer: Linear, x: Tensor) -> list[Tensor]:
        # With the weights in this order, one stride steps through both the heads and the lines.
        weight = torch.unflatten(layer.weight, 0, (-1, self.count, self.width)).transpose(1, 2)
        packed = weight.flatten(0, 2) @ x.movedim(self.axis, -2).flatten(0, -2).T
        parts = packed.view(len(weight), self.width, -1, x.shape[self.axis]).unbind()
        return [part.transpose(0, 1) for part in parts]

    def add(self, scores: Tensor, bias: Tensor) -> Tensor:
        return (torch.unflatten(scores, 0, (self.count, -1)) + bias[:, None]).flatten(0, 1)

    def merge(self, layer: Linear, attended: Tensor, x: Tensor) -> Tensor:
        channels = torch.unflatten(attended, 0, (self.count, -1)).transpose(1, 2).reshape(x.shape[-1], -1)
        merged: Tensor = layer(channels.T)
        return merged.view(x.movedim(self.axis, -2).shape).movedim(-2, self.axis).contiguous()


def heads_along(axis: int, count: int, channels: int) -> Heads:
    width = channels // count
    return (Heads if width >= _WIDE else NarrowHeads)(count, width, axis)
