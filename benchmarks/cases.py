"""The runs that are timed, on stores that the product builds from its simulator."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmarks.earthformer_peer import build_peer
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.runs import Mask
from studyspec.months import Months
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.job import Job
from studyspec.runtime.models.network import Geometry
from studyspec.runtime.models.predictor import Predictor
from support.steps import Steps, of_stores

TRAIN, VALIDATION = Months.parse("2001..2010"), Months.parse("2011..2015")


@dataclass(frozen=True)
class Case:
    width: int = 64
    batch: int = 1
    inputs: int = 1
    grid: tuple[int, int] = (24, 48)
    trainable: str = "all"
    masks: tuple[Mask, ...] = ()

    def settings(self) -> TrainSettings:
        physical = {"nino34": 1, "equator": 1, "tendency": 1} if self.masks else {}
        return TrainSettings(
            task="masked" if self.masks else "forecast",
            domain=Domain(grid=self.grid),
            model={"type": "earthformer", "width": self.width},
            protocol={
                "batch": self.batch,
                "trainable": self.trainable,
                "loss": {"coefficients": 1} | physical,
            },
            seed=0,
            masks=self.masks,
        )

    def job(self, folder: Path) -> Job[TrainSettings]:
        settings = self.settings()
        steps = Steps(folder, settings.domain)
        stores = [
            steps.simulated_store(TRAIN, VALIDATION, quantity=q) for q in ("sst", "heat")[: self.inputs]
        ]
        inputs = of_stores(stores, train="train", validation="validation")
        return Job("benchmark", settings, folder, folder, inputs)


def public_twin(predictor: Predictor, settings: TrainSettings, inputs: int) -> nn.Module:
    """The public network with our weights, frozen where ours is."""
    domain, channels, ours = settings.domain, predictor.codec.seen.channels, predictor.network
    months = domain.context, domain.context if settings.masks else domain.horizon
    peer = build_peer(settings.model, Geometry(*months, *domain.grid, inputs * channels, channels))
    state = ours.state_dict()
    peer.load_state_dict({public: state[name] for public, name in ours.aliases.items()})
    for public, parameter in peer.named_parameters():
        parameter.requires_grad_(ours.get_parameter(ours.aliases[public]).requires_grad)
    return peer


def library_inverse(inverse: nn.Module, dense: Tensor) -> Tensor:
    """(window, month, row, column, channel) to (window, month, cell), by pytorch_wavelets."""
    maps = dense.flatten(0, 1)[:, None]
    highs = [
        torch.unflatten(maps[:, :, ::stride, ::stride, first : first + 12], -1, (6, 2)).movedim(4, 2)
        for stride, first in ((2, 1), (4, 13), (8, 25))
    ]
    return inverse((maps[:, :, ::4, ::4, 0], highs)).reshape(*dense.shape[:2], -1)
