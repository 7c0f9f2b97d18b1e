"""Transformer blocks over (batch, months, rows, columns, channels)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from studyspec.runtime.models.dropout import Dropout

MONTHS, ROWS, COLUMNS = 1, 2, 3


class Attention(nn.Module):
    offsets: Tensor

    def __init__(self, width: int, heads: int, dropout: float, span: int) -> None:
        super().__init__()
        self.heads, self.span = heads, span
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, width)
        self.dropout = Dropout(dropout)
        self.offset_bias = nn.Parameter(nn.init.trunc_normal_(torch.empty(2 * span - 1, heads), std=0.02))
        positions = torch.arange(span)
        self.register_buffer("offsets", positions[:, None] - positions + span - 1)

    def attend(self, *qkv: Tensor) -> Tensor:
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(-2, -3) for part in qkv)
        bias = F.embedding(self.offsets[: q.shape[-2], : k.shape[-2]], self.offset_bias).permute(2, 0, 1)
        weights = self.dropout((q @ k.mT * q.shape[-1] ** -0.5 + bias).softmax(-1))
        return self.dropout(self.output((weights @ v).transpose(-2, -3).flatten(-2)))


class SelfAttention(Attention):
    def __init__(self, width: int, heads: int, dropout: float, span: int, axis: int) -> None:
        super().__init__(width, heads, dropout, span)
        self.axis = axis
        self.qkv = nn.Linear(width, 3 * width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        length = x.shape[self.axis]
        span = min(self.span, length)
        qkv = F.pad(self.qkv(self.norm(x)).movedim(self.axis, -2), (0, 0, 0, -length % span))
        y = self.attend(*qkv.unflatten(-2, (-1, span)).chunk(3, -1)).flatten(-3, -2)
        return x + y[..., :length, :].movedim(-2, self.axis)


class CrossAttention(Attention):
    def __init__(self, width: int, heads: int, dropout: float, span: int) -> None:
        super().__init__(width, heads, dropout, span)
        self.q = nn.Linear(width, width, bias=False)
        self.kv = nn.Linear(width, 2 * width, bias=False)

    def forward(self, x: Tensor, memory: Tensor) -> Tensor:
        q, kv = self.q(self.norm(x)).movedim(MONTHS, -2), self.kv(memory).movedim(MONTHS, -2)
        return x + self.attend(q, *kv.chunk(2, -1)).movedim(-2, MONTHS)


class FeedForward(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 4 * width)
        self.contract = nn.Linear(4 * width, width)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.dropout(self.contract(self.dropout(F.gelu(self.expand(self.norm(x))))))


class Block(nn.Module):
    def __init__(self, attention: Attention, width: int, dropout: float) -> None:
        super().__init__()
        self.attention = attention
        self.feed_forward = FeedForward(width, dropout)

    def forward(self, x: Tensor, *memory: Tensor) -> Tensor:
        return self.feed_forward(self.attention(x, *memory))
