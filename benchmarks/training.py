"""The training step, beside the public Earthformer with AdamW and pytorch_wavelets."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import torch
from torch import Tensor

from benchmarks.cases import Case, library_inverse, public_twin
from benchmarks.measuring import Effort, Row, race, speedup
from studyspec.language.schema.runs import Mask
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.execution.allocator import keeping_freed_memory
from studyspec.runtime.job import Job
from studyspec.runtime.models.determinism import deterministic
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.representations.device import DeviceSeries
from studyspec.runtime.representations.wavelets import DTCWTInverse
from studyspec.runtime.stores.regions import EQUATORIAL, nino34_region
from studyspec.runtime.training.forecast import ForecastTask
from studyspec.runtime.training.masked import MaskedTask
from studyspec.runtime.training.masks import hide
from studyspec.runtime.training.sampling import Sampler
from studyspec.runtime.training.step import Stepper
from studyspec.runtime.training.surgery import set_boundary

FULL_SIZE = {
    "all tensors": Case(),
    "`decoder_last_block`": Case(trainable="decoder_last_block"),
    "masked task with physical terms": Case(masks=get_args(Mask)),
}
OTHER_SHAPES = {
    "width 16": Case(width=16),
    "width 128": Case(width=128),
    "batch 8": Case(batch=8),
    "74 channels": Case(inputs=2),
    "48×96 grid": Case(grid=(48, 96)),
}


def our_stepper(job: Job[TrainSettings]) -> Stepper:
    settings = job.settings
    codec = Codec.of(settings, job.inputs, job.device)
    task = (MaskedTask if settings.masks else ForecastTask)(job, codec)
    predictor = Predictor(settings, codec)
    set_boundary(predictor.network, settings.protocol.trainable)
    return Stepper(task, predictor, DeviceSeries(task.training, settings.domain, codec), settings.protocol)


class PeerStepper:
    """A careful user's loop: dense maps held in memory, and one inverse transform, of the error."""

    def __init__(self, ours: Stepper, settings: TrainSettings) -> None:
        data, protocol = ours.data, settings.protocol
        self.settings, self.representation, self.length = (
            settings,
            ours.predictor.codec.seen,
            ours.task.length,
        )
        self.maps, self.scale = (
            self.representation.spread(data.coefficients),
            self.representation.spread(data.scale),
        )
        self.valid = (self.scale != 0).float()
        self.regions = data.weights[0, [nino34_region(settings.domain, "The peer"), EQUATORIAL]].float()
        self.network = public_twin(ours.predictor, settings, data.coefficients.shape[1])
        self.inverse = DTCWTInverse()
        self.trained = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.AdamW(
            self.trained, protocol.lr.reused, weight_decay=protocol.weight_decay
        )

    def __call__(self, picks: Tensor) -> Tensor:
        windows = torch.stack([self.maps[first : first + self.length] for first in picks[:, 1]])
        self.optimizer.zero_grad()
        loss = self.masked_loss(windows) if self.settings.masks else self.forecast_loss(windows)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.trained, self.settings.protocol.clip)
        self.optimizer.step()
        return loss.detach()

    def forecast_loss(self, windows: Tensor) -> Tensor:
        months, channels = self.settings.domain.context, self.representation.channels
        context, target = windows[:, :months], windows[:, months:, ..., :channels]
        error = context[:, -1:, ..., :channels] + self.network(context) - target
        return (error.square() * self.valid).mean() / self.valid.mean()

    def masked_loss(self, window: Tensor) -> Tensor:
        masks, representation = self.settings.masks, self.representation
        choice, noise = torch.randint(len(masks), (1,)), torch.rand(1, self.length, representation.size)
        hidden = representation.spread(hide(masks, choice, noise, representation)[:, :, None])
        error = (self.network(window * ~hidden) - window) * hidden
        indices = library_inverse(self.inverse, error * self.scale)[0] @ self.regions.T
        months = hidden[0].flatten(1).any(1)
        tendency = indices[:, 0].diff()[months[1:]]
        physical = indices[months].square().mean(0).sum() + tendency.square().mean()
        return error.square().sum() / hidden.sum() + physical


def check_agreement(ours: Stepper, peer: PeerStepper, picks: Tensor) -> None:
    """One step without dropout must give both the same loss. It also warms them up."""
    losses = []
    for stepper, network in (ours, ours.predictor.network), (peer, peer.network):
        torch.manual_seed(0)
        network.eval()
        losses.append(stepper(picks))
        network.train()
    torch.testing.assert_close(*losses, rtol=1e-4, atol=0)


def contestants(case: Case):
    """Two calls, ours and the peer's, each of which takes its next step."""
    with TemporaryDirectory() as folder:
        job = case.job(Path(folder))
        ours = our_stepper(job)
    peer = PeerStepper(ours, job.settings)
    series = [(one.group, one.windows(ours.task.length)) for one in ours.task.training]
    sampler = Sampler(series, "proportional", seed=0, device="cpu")
    check_agreement(ours, peer, sampler.draws(0, case.batch))

    def stepping(stepper):
        draws = count(step=case.batch)
        return lambda: stepper(sampler.draws(next(draws), case.batch))

    return deterministic()(stepping(ours)), stepping(peer)


def compare(cases: dict[str, Case], effort: Effort, target: float) -> Iterator[Row]:
    for name, case in cases.items():
        with keeping_freed_memory():  # as in a step, which helps the peer too
            seconds = race(effort, *contestants(case))
        yield speedup(f"Training step, {name}", *seconds, "public Earthformer", target)


def rows(effort: Effort) -> Iterator[Row]:
    return compare(FULL_SIZE, effort, target=2)


def other_shapes(effort: Effort) -> Iterator[Row]:
    return compare(OTHER_SHAPES, effort, target=1)
