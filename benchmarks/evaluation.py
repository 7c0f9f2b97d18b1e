"""Forecast to statistics, beside the public Earthformer, pytorch_wavelets and xskillscore."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import xarray as xr
import xskillscore

from benchmarks.cases import Case, library_inverse, public_twin
from benchmarks.measuring import Effort, Row, race, speedup
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.evaluation.network import DeviceWindows
from studyspec.runtime.evaluation.reduction import Columns
from studyspec.runtime.evaluation.windows import Windows
from studyspec.runtime.execution.allocator import keeping_freed_memory
from studyspec.runtime.models.determinism import deterministic
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.representations.device import sliding
from studyspec.runtime.representations.wavelets import DTCWTInverse
from studyspec.runtime.stores.regions import FIELD, nino34_region
from studyspec.runtime.stores.series import open_stores, side_by_side

BATCHES = (1, 2, 4, 8)


@deterministic()
def ours(predictor: Predictor, member: DeviceWindows) -> Columns:
    return {name: column[0] for name, column in member.measure(predictor).columns.items()}


class Peer:
    """It takes four statistics for each window and lead, where ours takes about twenty."""

    def __init__(self, predictor: Predictor, member: DeviceWindows, settings: TrainSettings) -> None:
        self.member, self.context = member, settings.domain.context
        self.length = self.context + settings.domain.horizon
        self.network, self.inverse = public_twin(predictor, settings, inputs=1).eval(), DTCWTInverse()
        self.maps = sliding(member.codec.seen.spread(member.data.coefficients), self.length)
        self.scale = member.codec.seen.spread(member.scale[None])
        regions = FIELD, nino34_region(settings.domain, "The peer")
        self.area, self.nino34 = (xr.DataArray(member.weights[row].numpy(), dims="cell") for row in regions)

    @torch.no_grad()
    def __call__(self, batch: int) -> Columns:
        contexts = torch.split(self.maps[:, : self.context], batch)
        changes = [library_inverse(self.inverse, self.network(one) * self.scale) for one in contexts]
        fields = self.member.anomalies
        forecast, observed = (
            xr.DataArray(values.numpy(), dims=("window", "lead", "cell"))
            for values in (fields[:, self.context - 1, None] + torch.cat(changes), fields[:, self.context :])
        )
        return {
            "mse": xskillscore.mse(forecast, observed, dim="cell", weights=self.area).values,
            "acc": xskillscore.pearson_r(forecast, observed, dim="cell", weights=self.area).values,
            "nino34_forecast": forecast.dot(self.nino34).values,
            "nino34_observed": observed.dot(self.nino34).values,
        }


def rows(effort: Effort) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        job = Case().job(Path(folder))
        domain = job.settings.domain
        (series,) = side_by_side(open_stores(job.inputs, "validation"))
        months = domain.context + domain.horizon - 1 + domain.windows(series.months) // effort.shrink
        member = DeviceWindows(Windows(series.tail(months), domain), Codec(job.settings, inputs=1))
    predictor = Predictor(job.settings, member.codec)
    peer = Peer(predictor, member, job.settings)
    found, expected = ours(predictor, member), peer(1)
    for name in ("mse", "nino34_forecast", "nino34_observed"):
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-4, atol=1e-4)
    with keeping_freed_memory():  # as in a step, which helps the peer too
        own, *theirs = race(effort, partial(ours, predictor, member), *(partial(peer, n) for n in BATCHES))
    best, batch = min(zip(theirs, BATCHES, strict=True))
    windows = len(member.windows)
    name = f"Evaluation per window, of {windows}"
    yield speedup(name, own / windows, best / windows, f"public stack at batch {batch}", 1.4)
