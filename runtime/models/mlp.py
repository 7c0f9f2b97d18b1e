"""A multilayer perceptron on the latest context months and the calendar month."""

from math import prod

import torch
from torch import Tensor, nn

from studyspec.language.schema.models import MlpSpec
from studyspec.runtime.models.dropout import Dropout
from studyspec.runtime.representations.geometry import Geometry


class Mlp(nn.Module):
    def __init__(self, spec: MlpSpec, geometry: Geometry) -> None:
        super().__init__()
        self.months, self.shape = spec.months or geometry.context, geometry.output_shape
        self.first = nn.Linear(self.months * prod(geometry.input_shape[1:]) + 12, spec.width)
        self.body = nn.Sequential(nn.GELU(), Dropout(spec.dropout))
        for _ in range(spec.layers - 1):
            self.body.extend([nn.Linear(spec.width, spec.width), nn.GELU(), Dropout(spec.dropout)])
        self.head = nn.Linear(spec.width, prod(self.shape))
        first, head = ("first.weight", "first.bias"), ("head.weight", "head.bias")
        self.tensor_groups = {
            "first_layer": first,
            "output_projection": head,
            "horizon": head,
            "fresh": first + head,
        }

    def forward(self, context: Tensor, month: Tensor) -> Tensor:
        seasons = month[:, None] == torch.arange(1, 13, device=month.device)
        values = torch.cat([context[:, -self.months :].flatten(1), seasons.to(context.dtype)], dim=1)
        output: Tensor = self.head(self.body(self.first(values)))
        return output.view(-1, *self.shape)
