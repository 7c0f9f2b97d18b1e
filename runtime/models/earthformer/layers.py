"""Layers that work on each month's map."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class ConvBlock(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, width, 3, padding=1)
        self.norm = nn.GroupNorm(16, width)

    def forward(self, x: Tensor) -> Tensor:
        y = F.leaky_relu(self.norm(self.conv(x.flatten(0, 1).permute(0, 3, 1, 2))), 0.1)
        return y.permute(0, 2, 3, 1).unflatten(0, x.shape[:2])


class Upsample(nn.Module):
    def __init__(self, channels: int, width: int, scale: tuple[int, int]) -> None:
        super().__init__()
        self.scale = scale
        self.conv = nn.Conv2d(channels, width, 3, padding=1)
        nn.init.kaiming_normal_(self.conv.weight, a=0.1, mode="fan_out")
        nn.init.zeros_(self.conv.bias)

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(F.interpolate(x.flatten(0, 1).permute(0, 3, 1, 2), scale_factor=self.scale))
        return y.permute(0, 2, 3, 1).unflatten(0, x.shape[:2])


class PatchMerge(nn.Module):
    def __init__(self, channels: int, width: int, patch: tuple[int, int]) -> None:
        super().__init__()
        self.patch = patch
        self.norm = nn.LayerNorm(patch[0] * patch[1] * channels)
        self.linear = nn.Linear(patch[0] * patch[1] * channels, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        patches = x.unflatten(3, (-1, self.patch[1])).unflatten(2, (-1, self.patch[0])).transpose(3, 4)
        return self.linear(self.norm(patches.flatten(4)))


class Positions(nn.Module):
    def __init__(self, grid: tuple[int, int, int], width: int) -> None:
        super().__init__()
        self.months, self.rows, self.columns = (
            nn.Parameter(nn.init.trunc_normal_(torch.empty(size, width), std=0.02)) for size in grid
        )

    def forward(self) -> Tensor:
        return self.months[None, :, None, None] + self.rows[:, None] + self.columns
