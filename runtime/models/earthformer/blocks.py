"""Transformer blocks: attention, then a feed-forward."""

from torch import Tensor, nn
from torch.nn import functional as F

from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models.dropout import Dropout
from studyspec.runtime.models.earthformer.attention import (
    COLUMNS,
    MONTHS,
    ROWS,
    Attention,
    CrossAttention,
    SelfAttention,
)
from studyspec.runtime.models.earthformer.linear import Linear


class FeedForward(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand = Linear(width, 4 * width)
        self.contract = Linear(4 * width, width)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.dropout(F.gelu(self.expand(self.norm(x))))
        change: Tensor = self.dropout(self.contract(hidden))
        return x + change


class Block(nn.Module):
    def __init__(self, attention: Attention, feed_forward: FeedForward) -> None:
        super().__init__()
        self.attention = attention
        self.feed_forward = feed_forward

    def forward(self, x: Tensor, *memory: Tensor) -> Tensor:
        y: Tensor = self.feed_forward(self.attention(x, *memory))
        return y


def axial_stack(spec: EarthformerSpec, width: int, spans: tuple[int, int, int]) -> nn.Sequential:
    """One block along each of months, rows and columns."""
    blocks = [
        Block(SelfAttention(spec, width, axis, span), FeedForward(width, spec.dropout))
        for axis, span in zip((MONTHS, ROWS, COLUMNS), spans, strict=True)
    ]
    return nn.Sequential(*blocks)


def cross_block(spec: EarthformerSpec, width: int, span: int) -> Block:
    return Block(CrossAttention(spec, width, span), FeedForward(width, spec.dropout))
