"""Attention along one axis of a (batch, months, rows, columns, channels) tensor."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models.dropout import Dropout
from studyspec.runtime.models.earthformer.heads import heads_along
from studyspec.runtime.models.earthformer.layers import small_table
from studyspec.runtime.models.earthformer.linear import HAS_AVX512, Linear

MONTHS, ROWS, COLUMNS = 1, 2, 3
_TINY_PRODUCT = 400  # multiplications, below which `bmm` on a CPU runs a scalar loop


class Attention(nn.Module):
    """What self- and cross-attention share: heads, a learned bias per offset, and the residual update."""

    offsets: Tensor

    def __init__(self, spec: EarthformerSpec, width: int, axis: int, span: int) -> None:
        super().__init__()
        self.heads = heads_along(axis, spec.heads, width)
        self.axis, self.span = axis, span
        self.norm = nn.LayerNorm(width)
        self.output = Linear(width, width)
        self.dropout = Dropout(spec.dropout)
        self.offset_bias = small_table(2 * span - 1, spec.heads)
        positions = torch.arange(span)
        self.register_buffer("offsets", positions[:, None] - positions + span - 1)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, padding: int = 0) -> Tensor:
        """Attend to `k` and to `padding` more keys of zeros, which take weight but add no value."""
        scores = _product(k.mT, q * self.heads.width**-0.5)
        if padding:
            return _product(v, self._weigh(F.pad(scores, (0, 0, 0, padding)))[:, :-padding])
        return _product(v, self._weigh(scores))

    def update(self, x: Tensor, attended: Tensor) -> Tensor:
        change: Tensor = self.dropout(self.heads.merge(self.output, attended, x))
        return x + change

    def _weigh(self, scores: Tensor) -> Tensor:
        """Scores to weights, both (head of a line, keys, queries)."""
        _, keys, queries = scores.shape
        bias = F.embedding(self.offsets[:queries, :keys], self.offset_bias).permute(2, 1, 0).contiguous()
        scores = self.heads.add(scores, bias)
        place = _batch_place(scores)
        weights: Tensor = self.dropout(scores.movedim(0, place).softmax(0 if place else 1))
        return weights.movedim(place, 0)


class SelfAttention(Attention):
    """A line longer than the span is cut into spans that attend within themselves; zeros fill the last."""

    def __init__(self, spec: EarthformerSpec, width: int, axis: int, span: int) -> None:
        super().__init__(spec, width, axis, span)
        self.qkv = Linear(width, 3 * width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.heads.split(self.qkv, self.norm(x))
        if x.shape[self.axis] <= self.span:
            q, k, v = qkv
            return self.update(x, self.attend(q, k, v))
        spans = zip(*(torch.split(part, self.span, -1) for part in qkv), strict=True)
        attended = [self.attend(q, k, v, padding=self.span - k.shape[-1]) for q, k, v in spans]
        return self.update(x, torch.cat(attended, -1))


class CrossAttention(Attention):
    """At each cell, the target months attend to that cell's memory months."""

    def __init__(self, spec: EarthformerSpec, width: int, span: int) -> None:
        super().__init__(spec, width, MONTHS, span)
        self.q = Linear(width, width, bias=False)
        self.kv = Linear(width, 2 * width, bias=False)

    def forward(self, x: Tensor, memory: Tensor) -> Tensor:
        (q,) = self.heads.split(self.q, self.norm(x))
        k, v = self.heads.split(self.kv, memory)
        return self.update(x, self.attend(q, k, v))


def _product(a: Tensor, b: Tensor) -> Tensor:
    """`bmm`. Tiny matrices are multiplied elementwise with the batch last in memory, where it vectorizes."""
    if not a.is_cpu or a.shape[1] * a.shape[2] * b.shape[2] >= _TINY_PRODUCT:
        return torch.bmm(a, b)
    a, b = a.movedim(0, -1).contiguous(), b.movedim(0, -1).contiguous()
    product = (a[:, :, None] * b).sum(1)
    # Flattening changes nothing here, but makes the gradient arrive in the same layout.
    return product.flatten().view_as(product).movedim(-1, 0)


def _batch_place(scores: Tensor) -> int:
    """Where the softmax wants the batch: it vectorizes across whatever follows the keys."""
    if scores.stride(0) == 1:  # a tiny product has left it last
        return 2
    # The queries alone fill 8 lanes and need no copy, but they seldom fill 16.
    return 1 if HAS_AVX512 or not scores.is_cpu else 0
