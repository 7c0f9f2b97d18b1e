"""How a month's field becomes the values that a network trains on."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.series import Series

# Grid cells in a batch. A CPU is fastest while the activations fit its caches; a GPU wants many windows.
_CPU_CELLS, _GPU_CELLS = 2 * 24 * 48, 64 * 24 * 48
_VECTOR_BATCH = 256


class Representation(nn.Module, ABC):
    """Converts between a month's field (cell), its packed values (value) and the network's dense map.

    `channel`, `band`, `row` and `column` give the place of each value.
    """

    channels: int
    channel: Tensor
    band: Tensor
    row: Tensor
    column: Tensor

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.rows, self.columns = rows, columns
        axes = torch.meshgrid(*map(torch.arange, (rows, columns, self.channels)), indexing="ij")
        for name, axis in zip(("row", "column", "channel"), axes, strict=True):
            self.register_buffer(name, self.gather(axis).flatten())
        self.register_buffer("band", torch.zeros_like(self.channel))
        self.size = len(self.channel)

    @property
    def scoring_batch(self) -> int:
        return max(1, (_CPU_CELLS if self.channel.is_cpu else _GPU_CELLS) // (self.rows * self.columns))

    @abstractmethod
    def synthesize(self, values: Tensor) -> Tensor:
        """(..., value) to (..., cell)."""

    @abstractmethod
    def spread(self, values: Tensor) -> Tensor:
        """(..., input, value) to (..., row, column, input × channel)."""

    @abstractmethod
    def gather(self, dense: Tensor) -> Tensor:
        """(..., row, column, channel) to (..., value)."""


class Maps(Representation):
    """One that takes its values from a store itself."""

    def stored(self, series: Series, side: int) -> Array:
        """One input's normalized (month, value)."""
        return np.asarray(series.anomalies(side) / series.fitted(side).deviation)

    def normalization(self, series: Series) -> Array:
        """The mean and the scale of each channel."""
        deviation = series.fitted().deviation
        return np.stack([np.zeros_like(deviation), deviation])


class Cells(Maps):
    """Plain anomalies, over their deviation in the train months."""

    channels = 1

    def synthesize(self, values: Tensor) -> Tensor:
        return values

    def spread(self, values: Tensor) -> Tensor:
        return torch.unflatten(values.transpose(-1, -2), -2, (self.rows, self.columns))

    def gather(self, dense: Tensor) -> Tensor:
        return dense.flatten(-3)


class Vector(Representation):
    """Modes or indices, which have no place on a map. `decoder` turns modes into cells."""

    channels = 1
    decoder: Tensor | None

    def __init__(self, size: int, decoder: Array | None = None) -> None:
        super().__init__(1, size)
        self.register_buffer("decoder", None if decoder is None else torch.tensor(decoder))

    @property
    def scoring_batch(self) -> int:
        return _VECTOR_BATCH

    def synthesize(self, values: Tensor) -> Tensor:
        return values if self.decoder is None else values @ self.decoder

    def spread(self, values: Tensor) -> Tensor:
        return values[..., 0, :]

    def gather(self, dense: Tensor) -> Tensor:
        return dense
