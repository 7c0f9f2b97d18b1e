"""Building each network once, with no data, so that its mistakes show before anything is registered."""

import time

import torch

from studyspec.plan.settings import TrainSettings
from studyspec.plan.steps import Step
from studyspec.runtime.models.checkpoints import State, read_outside
from studyspec.runtime.models.determinism import deterministic
from studyspec.runtime.models.plugins import blaming
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.training import surgery
from studyspec.runtime.training.loss import Objective
from studyspec.runtime.training.masked import check_masks

_MOST_TIMED = 32


@deterministic()
def try_network(step: Step, settings: TrainSettings) -> float | None:
    """Returns the seconds that a plugged-in network takes for a training step on a CPU."""
    predictor = _built(step, settings)
    Objective(settings.protocol.loss, settings.domain, predictor.codec.predicted)
    check_masks(settings)
    surgery.prepare(predictor.network, settings, _starting_weights(step, settings))
    if not step.plugin:
        return None
    _disturb(predictor)
    predictor.check_independence()
    return min(_time_step(predictor, settings.protocol.batch) for _ in range(2))


def _built(step: Step, settings: TrainSettings) -> Predictor:
    return Predictor(settings, Codec(settings, 1 if settings.pooled else len(step.inputs["train"])))


def _time_step(predictor: Predictor, batch: int) -> float:
    """It also shows the faults of training, such as batch statistics of a single window."""
    codec, size = predictor.codec, min(batch, _MOST_TIMED)
    values = torch.randn(size, predictor.geometry.context, codec.sides, codec.seen.size)
    predictor.network.train()
    began, output = time.perf_counter(), predictor(values, torch.ones(size, dtype=torch.int64))
    with blaming(predictor.model):
        torch.autograd.backward(output.square().mean())
    return (time.perf_counter() - began) * batch / size


def _starting_weights(step: Step, settings: TrainSettings) -> State | None:
    """A parent's untrained weights have the shapes of its trained ones."""
    for parent in step.inputs.get("parent", ()):
        assert isinstance(parent.settings, TrainSettings)
        same_model = (
            parent.settings.model_copy(update={"model": settings.model})
            if parent.settings.vary
            else parent.settings
        )
        return dict(_built(parent, same_model).network.state_dict())
    return read_outside(step.file, settings.weights_sha256) if step.file else None


@torch.no_grad()
def _disturb(predictor: Predictor) -> None:
    """A layer that starts at zero would hide what lies before it."""
    for parameter in predictor.network.parameters():
        if parameter.is_floating_point() and not parameter.any():
            parameter.normal_(std=0.1)
