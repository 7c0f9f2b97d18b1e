"""The hindcast of `linear_peer`, with the public Earthformer, pytorch_wavelets and xskillscore besides.

    python -m benchmarks.network_peer FILE STEPS

It trains one network after another on all cores, from dense maps that are made once for each fold.
It does not score the untrained weights, as `execute` does for its training curve.
"""

import sys
from copy import deepcopy
from functools import partial

import numpy as np
import torch
import xarray as xr
import xskillscore
from torch import Tensor, nn

from benchmarks.cases import library_inverse
from benchmarks.earthformer_peer import build_peer
from benchmarks.linear_peer import CONTEXT, HORIZON, LAT, LON, Fold, Scored, hindcast, linear_runs
from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models.network import Geometry
from studyspec.runtime.representations.wavelets import DTCWTForward, DTCWTInverse

MODEL = EarthformerSpec(type="earthformer", width=16)
GEOMETRY = Geometry(CONTEXT, HORIZON, len(LAT), len(LON), 37, 37)
SEEDS, TAIL_MONTHS, SCORING_BATCH = (0, 1, 2), 60, 2


class Maps:
    """A fold's normalized wavelet coefficients, as (month, row, column, channel)."""

    def __init__(self, fold: Fold) -> None:
        self.fold, self.inverse = fold, DTCWTInverse()
        fields = torch.tensor(fold.anomalies, dtype=torch.float32).view(-1, 1, len(LAT), len(LON))
        low, highs = DTCWTForward(J=3)(fields)
        bands = [low[:, 0, ..., None], *(high[:, 0].movedim(1, 3).flatten(-2) for high in highs)]
        self.values = torch.zeros(len(fields), len(LAT), len(LON), GEOMETRY.in_channels)
        self.scale = torch.zeros_like(self.values[0])
        for band, stride, first in zip(bands, (4, 2, 4, 8), (0, 1, 13, 25), strict=True):
            deviation, mean = torch.std_mean(band[: len(fold.fitted)], (0, 1, 2), correction=0)
            place = ..., slice(None, None, stride), slice(None, None, stride), slice(first, first + len(mean))
            self.values[place], self.scale[place] = (band - mean) / deviation, deviation
        self.valid = (self.scale != 0).float()

    def loss(self, network: nn.Module, first: int) -> Tensor:
        context, target = self.values[None, first : first + CONTEXT + HORIZON].split([CONTEXT, HORIZON], 1)
        error = context[:, -1:] + network(context) - target
        return (error.square() * self.valid).mean() / self.valid.mean()

    @torch.no_grad()
    def scored(self, network: nn.Module, issued: range) -> Scored:
        network.eval()
        changes = []
        for months in torch.tensor(issued).split(SCORING_BATCH):
            contexts = self.values[months[:, None] + torch.arange(1 - CONTEXT, 1)]
            changes.append(library_inverse(self.inverse, network(contexts) * self.scale))
        fold = self.fold
        forecast, observed = (
            xr.DataArray(values, dims=("window", "lead", "cell"))
            for values in (fold.anomalies[issued, None] + torch.cat(changes).numpy(), fold.truth(issued))
        )
        mse = xskillscore.mse(forecast, observed, dim="cell", weights=xr.DataArray(fold.area, dims="cell"))
        return mse.values, forecast.values @ fold.nino34


def trained(maps: Maps, seed: int, steps: int) -> nn.Module:
    """The weights that forecast the last fitted months best, of those after each epoch and at the end."""
    torch.manual_seed(seed)
    network, fitted = build_peer(MODEL, GEOMETRY), len(maps.fold.fitted)
    optimizer = torch.optim.AdamW(network.parameters(), 1e-4, weight_decay=1e-5, fused=True)
    tail = range(fitted - TAIL_MONTHS + CONTEXT - 1, fitted - HORIZON)
    windows, checkpoints = fitted - TAIL_MONTHS - CONTEXT - HORIZON + 1, []
    for done in range(0, steps, windows):
        network.train()
        for first in torch.randperm(windows)[: steps - done].tolist():
            optimizer.zero_grad()
            maps.loss(network, first).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
        checkpoints.append((np.mean(maps.scored(network, tail)[0]), deepcopy(network.state_dict())))
    network.load_state_dict(min(checkpoints, key=lambda checkpoint: checkpoint[0])[1])
    return network


def all_runs(fold: Fold, steps: int) -> dict[str, list[Scored]]:
    maps = Maps(fold)
    return linear_runs(fold) | {"net": [maps.scored(trained(maps, s, steps), fold.issued) for s in SEEDS]}


if __name__ == "__main__":
    hindcast(sys.argv[1], partial(all_runs, steps=int(sys.argv[2])), ("net", "lim"))
