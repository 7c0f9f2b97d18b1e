"""The wavelet representation: fields as packed DTCWT coefficients, and where the network sees them."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from studyspec.language.schema.runs import BANDS
from studyspec.runtime.representations.base import Maps
from studyspec.runtime.stores.arrays import Array, read_array
from studyspec.runtime.stores.series import Series

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message=".*pkg_resources")
    from pytorch_wavelets import DTCWTForward, DTCWTInverse
    from pytorch_wavelets.dtcwt.lowlevel import colfilter, colifilt
    from pytorch_wavelets.dtcwt.transform_funcs import orientations_to_highs

_ORIENTED = [f"{angle}_{part}" for angle in (15, 45, 75, 105, 135, 165) for part in ("real", "imaginary")]
# For each of BANDS: the grid cells from one value to the next, and its channels.
_LAYOUT = ((4, slice(0, 1)), (2, slice(1, 13)), (4, slice(13, 25)), (8, slice(25, 37)))
_MONTHS_AT_ONCE = 120


class Wavelets(Maps):
    """Values run band by band, each in row, column, channel order."""

    channel_names = (BANDS[0], *(f"{band}_{name}" for band in BANDS[1:] for name in _ORIENTED))
    channels = len(channel_names)

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__(rows, columns)
        self.transform = DTCWTForward(J=3, biort="near_sym_a", qshift="qshift_a")
        inverse = DTCWTInverse(biort="near_sym_a", qshift="qshift_a")
        self.levels = nn.ModuleList(_Level(inverse, level, rows, columns) for level in range(3))
        self.band = (self.channel + len(_ORIENTED) - 1) // len(_ORIENTED)

    def stored(self, series: Series, side: int) -> Array:
        return series.coefficients(side)

    def normalization(self, series: Series) -> Array:
        return np.stack([read_array(series.wavelets(), series.member, name) for name in ("mean", "scale")])

    def analyze(self, fields: Tensor) -> Tensor:
        pieces = []
        for images in torch.split(fields.reshape(-1, 1, self.rows, self.columns), _MONTHS_AT_ONCE):
            low, highs = self.transform(images)
            bands = [low, *(high.movedim(2, 4) for high in highs)]
            pieces.append(torch.cat([band.flatten(1) for band in bands], dim=1))
        return torch.cat(pieces)

    def synthesize(self, values: Tensor) -> Tensor:
        """The inverse transform, as a few small matrix products."""
        low, *highs = self._bands(values)
        field = low[..., 0]
        for level, high in zip(reversed(self.levels), reversed(highs), strict=True):
            field = level(field, high)
        return field.flatten(-2)

    def spread(self, values: Tensor) -> Tensor:
        """Zero where a band has no value."""
        *leading, inputs, _ = values.shape
        dense = values.new_zeros(*leading, self.rows, self.columns, inputs, self.channels)
        for (stride, channels), band in zip(_LAYOUT, self._bands(values), strict=True):
            dense[..., ::stride, ::stride, :, channels] = band.movedim(-4, -2)
        return dense.flatten(-2)

    def gather(self, dense: Tensor) -> Tensor:
        even = dense[..., ::2, ::2, :]  # shared, so that the bands' gradients are summed on a quarter of it
        bands = [even[..., :: stride // 2, :: stride // 2, channels] for stride, channels in _LAYOUT]
        return torch.cat([band.flatten(-3) for band in bands], dim=-1)

    def _bands(self, values: Tensor) -> Iterator[Tensor]:
        shapes = [(self.rows // step, self.columns // step, part.stop - part.start) for step, part in _LAYOUT]
        bands = torch.split(values, [rows * columns * channels for rows, columns, channels in shapes], dim=-1)
        return (torch.unflatten(band, -1, shape) for band, shape in zip(bands, shapes, strict=True))


class _Level(nn.Module):
    """One level of the inverse. It is separable: `down @ [[ll, hl], [lh, hh]] @ across`."""

    down: Tensor
    across: Tensor
    mixing: Tensor

    def __init__(self, inverse: DTCWTInverse, level: int, rows: int, columns: int) -> None:
        super().__init__()
        self.register_buffer("down", _filters(inverse, level, rows >> level))
        self.register_buffer("across", _filters(inverse, level, columns >> level).T.contiguous())
        real, imaginary = torch.eye(len(_ORIENTED)).view(-1, 1, 6, 1, 1, 2).unbind(-1)
        self.register_buffer("mixing", torch.cat(orientations_to_highs(real, imaginary, 2), 1).flatten(1))

    def forward(self, low: Tensor, high: Tensor) -> Tensor:
        quads = torch.unflatten(high @ self.mixing, -1, (3, 2, 2))  # ..., row, column, filter, 2, 2
        lh, hl, hh = quads.movedim(-3, 0).transpose(-3, -2).reshape(3, *low.shape)
        blocks = torch.cat([torch.cat([low, hl], dim=-1), torch.cat([lh, hh], dim=-1)], dim=-2)
        return self.down @ (blocks @ self.across)


def _filters(inverse: DTCWTInverse, level: int, length: int) -> Tensor:
    """The library's low and high synthesis filters as matrices, side by side."""
    identity = torch.eye(length)[None, None]
    if level == 0:
        low, high = colfilter(identity, inverse.g0o), colfilter(identity, inverse.g1o)
    else:
        low = colifilt(identity, inverse.g0b, inverse.g0a, highpass=False)
        high = colifilt(identity, inverse.g1b, inverse.g1a, highpass=True)
    return torch.cat([low[0, 0], high[0, 0]], dim=1)
