"""The kinds of forecaster. Each yields a forecast for every batch of a member's windows."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from studyspec.runtime.evaluation.windows import Batch, Scored
from studyspec.runtime.models.lim import LinearInverseModel
from studyspec.runtime.outside.hindcasts import Hindcasts
from studyspec.runtime.stores.regions import FIELD
from studyspec.runtime.training.predictor import Predictor


@dataclass(frozen=True)
class Forecast:
    """Its window and lead axes may have length 1, where it does not vary along them."""

    batch: Batch
    field: Tensor  # window, lead, cell
    coefficients: Tensor  # window, lead, value
    indices: Mapping[str, Tensor] = dataclasses.field(default_factory=dict)
    """Indices that are forecast directly, as (window, lead), by a run that has no field."""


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
        field = batch.last + member.packing.synthesize(change * member.scale)
        yield Forecast(batch, field, batch.context[:, -1:, 0] + change)


def linear(model: LinearInverseModel, member: Scored) -> Iterator[Forecast]:
    encoder, propagators, patterns = (
        torch.tensor(array, dtype=torch.float32, device=member.scale.device)
        for array in (model.encoder, model.propagators(member.domain.horizon), model.patterns)
    )
    patterns = patterns * (member.weights[FIELD] > 0)
    transformed = member.packing.analyze(patterns)
    for batch in member.batches():
        states = torch.einsum("wi,lij->wlj", batch.last[:, 0] @ encoder, propagators)
        yield Forecast(batch, states @ patterns, (states @ transformed - member.mean) / member.scale)


def outside(hindcasts: Hindcasts, index: str | None, member: Scored) -> Iterator[Forecast]:
    first = member.series.months.first + member.domain.context - 1
    for batch in member.batches():
        issued = range(first, first := first + len(batch.last))
        values = torch.tensor(hindcasts.of(issued), device=batch.last.device)
        if index:
            yield Forecast(batch, batch.last * torch.nan, batch.target * torch.nan, {index: values})
        else:
            packed = member.packing.analyze(values.flatten(0, 1)).view_as(batch.target)
            yield Forecast(batch, values, (packed - member.mean) / member.scale)
