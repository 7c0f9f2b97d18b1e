"""Coefficients that stay on the device."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from studyspec.language.schema.domain import Domain
from studyspec.runtime.stores.packing import Packing
from studyspec.runtime.stores.regions import region_weights
from studyspec.runtime.stores.series import Series


class Resident:
    """Series laid end to end in one allocation, with the target's normalization and weights for each."""

    def __init__(self, series: Sequence[Series], domain: Domain, packing: Packing) -> None:
        device = packing.channel.device
        *starts, total = accumulate((len(one.months) for one in series), initial=0)
        self.coefficients = torch.empty(total, series[0].sides, packing.size, device=device)
        for start, one in zip(starts, series, strict=True):
            for side, rows in enumerate(self.coefficients[start : start + len(one.months)].unbind(1)):
                rows.copy_(torch.from_numpy(packing.stored(one, side)))
        fits = [one.fitted() for one in series]
        self.starts = torch.tensor(starts, device=device)
        moments = torch.tensor(np.stack([packing.normalization(fit) for fit in fits]), device=device)
        self.mean, self.scale = moments[:, 0, packing.channel], moments[:, 1, packing.channel]
        weights = np.stack([region_weights(domain, fit.ocean) for fit in fits])
        self.weights = torch.tensor(weights, device=device)  # series, region, cell

    def windows(self, series: Tensor, first: Tensor, length: int) -> Tensor:
        """(window, month, input, value), for windows given by their series and their first month in it."""
        months = (self.starts[series] + first)[:, None] + torch.arange(length, device=first.device)
        return torch.unflatten(self.coefficients.index_select(0, months.flatten()), 0, months.shape)
