"""Small networks with the habits that capture must survive."""

import torch
from torch import nn

from studyspec.runtime.models import predictor


class Plain(nn.Module):
    def __init__(self, geometry):
        super().__init__()
        self.horizon = geometry.horizon
        self.body = nn.Linear(geometry.in_channels, 8)
        self.head = nn.Linear(8, geometry.out_channels)
        self.tensor_groups = {"output_projection": ("head.weight", "head.bias")}
        self.register_buffer("average", torch.zeros(8), persistent=False)

    def forward(self, x):
        hidden = self.body(x[:, : self.horizon])
        return self.head((self.habit(hidden) if self.training else hidden) - self.average)

    def habit(self, hidden):
        return hidden


class Averaging(Plain):
    def habit(self, hidden):
        self.average.lerp_(hidden.detach().flatten(0, -2).mean(0), 0.5)
        return hidden


class MarkingLand(Plain):
    def __init__(self, geometry):
        super().__init__(geometry)
        self.register_buffer("ocean", torch.tensor([1, torch.nan]), persistent=False)


class Rebinding(Plain):
    def habit(self, hidden):
        self.average = self.average + 1
        return hidden


class Waiting(Plain):
    def habit(self, hidden):
        return hidden / hidden.abs().max().item()


class HostNoise(Plain):
    def habit(self, hidden):
        return hidden * (1 + torch.rand(1).numpy().item())


def use_network(monkeypatch, kind):
    monkeypatch.setattr(predictor, "build_network", lambda spec, geometry: kind(geometry))
