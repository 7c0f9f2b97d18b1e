"""The kinds of forecaster. Each yields a forecast for every batch of a member's windows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from studyspec.runtime.evaluation.windows import Batch, Scored
from studyspec.runtime.models.lim import LinearInverseModel
from studyspec.runtime.stores.regions import FIELD
from studyspec.runtime.training.predictor import Predictor


@dataclass(frozen=True)
class Forecast:
    """Its window and lead axes may have length 1, where it does not vary along them."""

    batch: Batch
    field: Tensor  # window, lead, cell
    coefficients: Tensor  # window, lead, value


Forecaster = Callable[[Scored], Iterator[Forecast]]


def persistence(member: Scored) -> Iterator[Forecast]:
    for batch in member.batches():
        yield Forecast(batch, batch.last, batch.context[:, -1:, 0])


def zero(member: Scored) -> Iterator[Forecast]:
    for batch in member.batches():
        yield Forecast(batch, torch.zeros_like(batch.last), (-member.mean / member.scale)[None, None])


@torch.no_grad()
def network(predictor: Predictor, member: Scored) -> Iterator[Forecast]:
    """Only the change passes through the inverse transform, so no change is persistence to the bit."""
    predictor.network.eval()
    for batch in member.batches():
        change = predictor(batch.context)
        field = batch.last + member.wavelets.synthesize(change * member.scale)
        yield Forecast(batch, field, batch.context[:, -1:, 0] + change)


def linear(model: LinearInverseModel, member: Scored) -> Iterator[Forecast]:
    encoder, propagators, patterns = (
        torch.tensor(array, dtype=torch.float32, device=member.scale.device)
        for array in (model.encoder, model.propagators(member.domain.horizon), model.patterns)
    )
    patterns = patterns * (member.weights[FIELD] > 0)
    transformed = member.wavelets.analyze(patterns)
    for batch in member.batches():
        states = torch.einsum("wi,lij->wlj", batch.last[:, 0] @ encoder, propagators)
        yield Forecast(batch, states @ patterns, (states @ transformed - member.mean) / member.scale)
