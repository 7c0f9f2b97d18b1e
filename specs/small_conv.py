"""An example of a plugged-in model. Copy it beside your spec, and write `type: small_conv:SmallConv`."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from studyspec.runtime.models.network import Geometry


class SmallConv(nn.Module):
    """Convolutions over the context months, stacked as channels. Its keywords are the spec's settings."""

    def __init__(self, geometry: Geometry, channels: PositiveInt = 16, layers: PositiveInt = 2) -> None:
        super().__init__()
        self.horizon, inputs = geometry.horizon, geometry.context * geometry.in_channels
        self.body = nn.Sequential()
        for width in [inputs] + [channels] * (layers - 1):
            self.body.extend([nn.Conv2d(width, channels, 5, padding=2), nn.GELU()])
        self.head = nn.Conv2d(channels + inputs, geometry.horizon * geometry.out_channels, 1)
        # Optional: `head: zero_output` zeroes this group.
        self.tensor_groups = {"output_projection": ("head.weight", "head.bias")}

    def forward(self, context: Tensor) -> Tensor:
        """(batch, context, row, column, channel) to the change at each lead, in the same layout."""
        batch, _, rows, columns, _ = context.shape
        images = context.movedim(-1, 2).flatten(1, 2)
        change: Tensor = self.head(torch.cat([self.body(images), images], dim=1))
        return change.reshape(batch, self.horizon, -1, rows, columns).movedim(2, -1)
