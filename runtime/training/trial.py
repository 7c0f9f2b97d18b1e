"""Building each network once, with no data, so that its mistakes show before anything is registered."""

import torch

from studyspec.errors import InputError
from studyspec.plan.settings import TrainSettings
from studyspec.plan.steps import Step
from studyspec.runtime.models.checkpoints import State, read_outside
from studyspec.runtime.models.determinism import deterministic
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.choice import representation_for
from studyspec.runtime.training import surgery
from studyspec.runtime.training.loss import Objective
from studyspec.runtime.training.masked import check_masks


@deterministic()
def try_network(step: Step) -> None:
    settings, predictor = _built(step)
    try:
        Objective(settings.protocol.loss, settings.domain, predictor.representation)
        check_masks(settings)
        surgery.prepare(predictor.network, settings, _starting_weights(step, settings))
        if step.plugin:
            _disturb(predictor)
            predictor.check_independence()
    except InputError as error:
        raise InputError(f"Cannot {step.label}. {error}") from None


def _built(step: Step) -> tuple[TrainSettings, Predictor]:
    settings = step.settings
    assert isinstance(settings, TrainSettings)
    representation = representation_for(settings.model.representation, settings.domain.grid)
    return settings, Predictor(settings, representation, 1 if settings.pooled else len(step.inputs["train"]))


def _starting_weights(step: Step, settings: TrainSettings) -> State | None:
    """A parent's untrained weights have the shapes of its trained ones."""
    for parent in step.inputs.get("parent", ()):
        return dict(_built(parent)[1].network.state_dict())
    return read_outside(step.file, settings.weights_sha256) if step.file else None


@torch.no_grad()
def _disturb(predictor: Predictor) -> None:
    """A layer that starts at zero would hide what lies before it."""
    for parameter in predictor.network.parameters():
        if parameter.is_floating_point() and not parameter.any():
            parameter.normal_(std=0.1)
