"""Layers that change or label the grid of a (batch, months, rows, columns, channels) tensor."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from studyspec.runtime.models.earthformer.linear import Linear

_GROUPS = 16
_SLOPE = 0.1
_SMALL_GRID = 1024  # cells, below which a CPU's channels-last GroupNorm vectorizes only within a group


class ConvBlock(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, width, 3, padding=1)
        self.norm = nn.GroupNorm(_GROUPS, width)

    def forward(self, x: Tensor) -> Tensor:
        images = self.conv(_as_images(x))
        _, width, rows, columns = images.shape
        if x.is_cpu and width == _GROUPS and rows * columns < _SMALL_GRID:
            images = images.contiguous()
        return _as_months(F.leaky_relu_(self.norm(images), _SLOPE), len(x)).contiguous()


class Upsample(nn.Module):
    """Nearest upsampling of the columns by two, and of the rows if asked, then a 3×3 convolution.

    Taps that would read two copies of one cell are summed instead. That makes it one transposed
    convolution of the small grid, with a third less work for each doubled axis.
    """

    def __init__(self, channels: int, width: int, *, rows: bool) -> None:
        super().__init__()
        self.rows = rows
        self.conv = nn.Conv2d(channels, width, 3, padding=1)
        nn.init.kaiming_normal_(self.conv.weight, a=_SLOPE, mode="fan_out")
        assert self.conv.bias is not None
        nn.init.zeros_(self.conv.bias)

    def forward(self, x: Tensor) -> Tensor:
        kernel = _sum_neighbours(self.conv.weight.transpose(0, 1).flip(2, 3))
        if self.rows:
            kernel = _sum_neighbours(kernel.mT).mT
        stride = (2 if self.rows else 1, 2)
        return _as_months(F.conv_transpose2d(_as_images(x), kernel, self.conv.bias, stride, 1), len(x))


class PatchMerge(nn.Module):
    """Makes one cell of each patch of (rows, columns)."""

    def __init__(self, channels: int, width: int, patch: tuple[int, int]) -> None:
        super().__init__()
        self.patch = patch
        merged = patch[0] * patch[1] * channels
        self.norm = nn.LayerNorm(merged)
        self.linear = Linear(merged, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = self.patch
        strips = torch.unflatten(x, 3, (-1, columns))
        patches = torch.unflatten(strips, 2, (-1, rows)).transpose(3, 4)
        y: Tensor = self.linear(self.norm(patches.flatten(4)))
        return y


class Positions(nn.Module):
    """A learned embedding of month, row and column, as a batch of one."""

    def __init__(self, width: int, shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.months, self.rows, self.columns = (small_table(size, width) for size in shape)

    def forward(self) -> Tensor:
        return self.months[None, :, None, None] + self.rows[:, None] + self.columns


def small_table(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.trunc_normal_(torch.empty(rows, columns), std=0.02))


def _sum_neighbours(kernel: Tensor) -> Tensor:
    """Taps (a, b, c) become (a, a + b, b + c, c)."""
    return F.pad(kernel, (0, 1)) + F.pad(kernel, (1, 0))


def _as_images(x: Tensor) -> Tensor:
    """A view in channels-last layout, which convolutions take and return without a copy."""
    return x.flatten(0, 1).permute(0, 3, 1, 2)


def _as_months(images: Tensor, batch: int) -> Tensor:
    return torch.unflatten(images.permute(0, 2, 3, 1), 0, (batch, -1))
