"""Coefficients that stay on the device."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from studyspec.language.schema.domain import Domain
from studyspec.runtime.representations.base import Representation
from studyspec.runtime.stores.regions import region_weights
from studyspec.runtime.stores.series import Series


class DeviceSeries:
    """Series laid end to end in one allocation, with the target's normalization and weights for each."""

    def __init__(self, series: Sequence[Series], domain: Domain, representation: Representation) -> None:
        device = representation.channel.device
        *starts, total = accumulate((len(one.months) for one in series), initial=0)
        self.coefficients = torch.empty(total, series[0].sides, representation.size, device=device)
        for start, one in zip(starts, series, strict=True):
            for side, rows in enumerate(self.coefficients[start : start + len(one.months)].unbind(1)):
                rows.copy_(torch.from_numpy(representation.stored(one, side)))
        self.starts = torch.tensor(starts, device=device)
        moments = torch.tensor(np.stack([representation.normalization(one) for one in series]), device=device)
        self.mean, self.scale = moments[:, 0, representation.channel], moments[:, 1, representation.channel]
        weights = np.stack([region_weights(domain, one.fitted().ocean) for one in series])
        self.weights = torch.tensor(weights, device=device)  # series, region, cell

    def windows(self, series: Tensor, first: Tensor, length: int) -> Tensor:
        """(window, month, input, value), for windows given by their series and their first month in it."""
        months = (self.starts[series] + first)[:, None] + torch.arange(length, device=first.device)
        return torch.unflatten(self.coefficients.index_select(0, months.flatten()), 0, months.shape)
