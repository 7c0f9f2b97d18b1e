"""Dropout whose masks are cheap on a CPU and follow torch's global generator on every device."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Dropout(nn.Module):
    """Zeroes each value independently and scales the rest by 1 / (1 − rate). It holds no random state."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if not x.is_cpu:
            # A mask drawn on the host would be frozen into a captured graph.
            return F.dropout(x, self.rate)
        return _masked(x, _draw_mask(x.shape, self.rate), 1 / (1 - self.rate))


def _draw_mask(shape: torch.Size, rate: float) -> Tensor:
    """One where a value is kept, for about one random byte per value.

    The bytes drop values at the rate rounded down to 256ths. Uniform hits, Poisson in number, strike every
    value independently, and make up the rest of the rate exactly.
    """
    size = math.prod(shape)
    random = np.random.Generator(np.random.SFC64(int(torch.randint(2**63 - 1, ()))))
    threshold = int(rate * 256)
    kept = random.bit_generator.random_raw(math.ceil(size / 8)).view(np.uint8)[:size] >= threshold
    hits = random.poisson(size * math.log((1 - threshold / 256) / (1 - rate)))
    kept[random.integers(size, size=hits)] = False
    # torch converts bytes to floats faster than it converts booleans.
    return torch.from_numpy(kept.view(np.uint8)).view(shape)


class _Masked(torch.autograd.Function):
    """`x * mask * scale` in one allocation, which keeps only the bytes of the mask for the backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, mask: Tensor, scale: float) -> Tensor:
        ctx.save_for_backward(mask)
        ctx.scale = scale
        y = mask.to(x.dtype)
        return torch.addcmul(x.new_zeros(()), y, x, value=scale, out=y)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (mask,) = ctx.saved_tensors
        return _masked(gradient, mask, ctx.scale), None, None


_masked: Callable[[Tensor, Tensor, float], Tensor] = _Masked.apply
