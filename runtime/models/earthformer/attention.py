"""Attention along one axis of a (batch, months, rows, columns, channels) tensor."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models.dropout import Dropout
from studyspec.runtime.models.earthformer.layers import small_table
from studyspec.runtime.models.earthformer.linear import Linear

MONTHS, ROWS, COLUMNS = 1, 2, 3


class Attention(nn.Module):
    """What self- and cross-attention share: heads, a learned bias per offset, and the residual update."""

    offsets: Tensor

    def __init__(self, spec: EarthformerSpec, width: int, axis: int, span: int) -> None:
        super().__init__()
        self.heads, self.head_width = spec.heads, width // spec.heads
        self.axis, self.span = axis, span
        self.norm = nn.LayerNorm(width)
        self.output = Linear(width, width)
        self.dropout = Dropout(spec.dropout)
        self.offset_bias = small_table(2 * span - 1, spec.heads)
        positions = torch.arange(span)
        self.register_buffer("offsets", positions[:, None] - positions + span - 1)

    def split_heads(self, x: Tensor) -> list[Tensor]:
        """The projections packed in x's channels, each as (lines × heads, length, head width)."""
        parts = torch.unflatten(x, -1, (-1, self.heads, self.head_width)).unbind(-3)
        return [part.movedim(self.axis, -2).flatten(0, -3) for part in parts]

    def attend(self, q: Tensor, k: Tensor, v: Tensor, padding: int = 0) -> Tensor:
        """Attend to `k` and to `padding` more keys of zeros, which take weight but add no value."""
        scores = torch.bmm(k, q.mT * self.head_width**-0.5)
        if padding:
            weights = self._weigh(F.pad(scores, (0, 0, 0, padding)))[:, :-padding]
        else:
            weights = self._weigh(scores)
        # Transposed, so that the product's rows are long even where a head is narrow.
        return torch.bmm(v.mT, weights).mT

    def update(self, x: Tensor, attended: Tensor) -> Tensor:
        lines = x.movedim(self.axis, -2).shape[:-2]
        merged = torch.unflatten(attended, 0, (*lines, self.heads)).movedim(-2, self.axis).reshape(x.shape)
        change: Tensor = self.dropout(self.output(merged))
        return x + change

    def _weigh(self, scores: Tensor) -> Tensor:
        """Scores to weights, both (lines × heads, keys, queries)."""
        _, keys, queries = scores.shape
        bias = F.embedding(self.offsets[:queries, :keys], self.offset_bias).permute(2, 1, 0).contiguous()
        scores = (scores.view(-1, self.heads, keys, queries) + bias).flatten(0, 1)
        # A softmax over a short last dimension does not vectorize; one over the first dimension does.
        weights: Tensor = self.dropout(scores.transpose(0, 1).softmax(0).transpose(0, 1))
        return weights


class SelfAttention(Attention):
    """A line longer than the span is cut into spans that attend within themselves; zeros fill the last."""

    def __init__(self, spec: EarthformerSpec, width: int, axis: int, span: int) -> None:
        super().__init__(spec, width, axis, span)
        self.qkv = Linear(width, 3 * width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.split_heads(self.qkv(self.norm(x)))
        if x.shape[self.axis] <= self.span:
            q, k, v = qkv
            return self.update(x, self.attend(q, k, v))
        spans = zip(*(torch.split(part, self.span, 1) for part in qkv), strict=True)
        attended = [self.attend(q, k, v, padding=self.span - k.shape[1]) for q, k, v in spans]
        return self.update(x, torch.cat(attended, 1))


class CrossAttention(Attention):
    """At each cell, the target months attend to that cell's memory months."""

    def __init__(self, spec: EarthformerSpec, width: int, span: int) -> None:
        super().__init__(spec, width, MONTHS, span)
        self.q = Linear(width, width, bias=False)
        self.kv = Linear(width, 2 * width, bias=False)

    def forward(self, x: Tensor, memory: Tensor) -> Tensor:
        (q,) = self.split_heads(self.q(self.norm(x)))
        k, v = self.split_heads(self.kv(memory))
        return self.update(x, self.attend(q, k, v))
