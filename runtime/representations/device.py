"""Values that stay on the device."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from studyspec.language.schema.domain import Domain
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.stores.series import Series


class Batch(NamedTuple):
    values: Tensor  # window, month, side, value
    targets: Tensor  # window, month, predicted value
    first_month: Tensor  # window
    scale: Tensor  # window, predicted value
    weights: Tensor  # window, region, point

    def month(self, position: int) -> Tensor:
        """The calendar month at a position in each window, from 1 to 12."""
        return (self.first_month + position) % 12 + 1


class DeviceSeries:
    """Series laid end to end in one allocation, with the target's scale and weights for each."""

    def __init__(self, series: Sequence[Series], domain: Domain, codec: Codec) -> None:
        device = codec.seen.channel.device
        *starts, total = accumulate((len(one.months) for one in series), initial=0)
        self.coefficients = torch.empty(total, codec.sides, codec.seen.size, device=device)
        for start, one in zip(starts, series, strict=True):
            sides = self.coefficients[start : start + len(one.months)].unbind(1)
            for rows, values in zip(sides, codec.inputs(one), strict=True):
                rows.copy_(torch.from_numpy(values))
        self.targets = None
        if not codec.predicts_change:
            self.targets = torch.tensor(
                np.concatenate([codec.encoding.targets(one) for one in series]), device=device
            )
        self.starts = torch.tensor(starts, device=device)
        self.first_months = torch.tensor([one.months.first for one in series], device=device)
        self.scale = torch.tensor(np.stack([codec.scale(one) for one in series]), device=device)
        self.weights = torch.tensor(np.stack([codec.weights(one, domain) for one in series]), device=device)

    def windows(self, series: Tensor, first: Tensor, length: int) -> Batch:
        """Each is given by its series and its first month in it."""
        months = (self.starts[series] + first)[:, None] + torch.arange(length, device=first.device)

        def rows(monthly: Tensor) -> Tensor:
            return torch.unflatten(monthly.index_select(0, months.flatten()), 0, months.shape)

        values = rows(self.coefficients)
        targets = values[:, :, 0] if self.targets is None else rows(self.targets)
        return Batch(
            values, targets, self.first_months[series] + first, self.scale[series], self.weights[series]
        )

    def consecutive(self, windows: slice, length: int) -> Batch:
        """Of the only series, as views."""
        values = sliding(self.coefficients, length)[windows]
        targets = values[:, :, 0] if self.targets is None else sliding(self.targets, length)[windows]
        first = self.first_months + torch.arange(
            windows.start, windows.start + len(values), device=values.device
        )
        return Batch(values, targets, first, self.scale, self.weights)


def sliding(months: Tensor, length: int) -> Tensor:
    """A (window, month, ...) view of every run of `length` months."""
    return months.unfold(0, length, 1).movedim(-1, 1)
