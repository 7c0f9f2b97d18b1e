"""The masked task: reconstruct the hidden values of a window."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from studyspec.audit.statistics.scores import applied, defined
from studyspec.errors import InputError
from studyspec.language.metrics import correlation
from studyspec.language.schema.domain import EQUATOR
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.evaluation.network import collect
from studyspec.runtime.job import Job
from studyspec.runtime.models.determinism import RandomStream, generator
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.representations.device import Batch, DeviceSeries
from studyspec.runtime.stores.regions import EQUATORIAL, FIELD, nino34_region
from studyspec.runtime.stores.series import check_windows, of_split
from studyspec.runtime.training.data import read_series, set_aside
from studyspec.runtime.training.loss import Errors, Objective, monthly_change, weighted_mean
from studyspec.runtime.training.masks import GAP_MONTHS, hide
from studyspec.runtime.training.selection import Rule, Scores, Validation

Means = dict[str, float]

_MOMENTS = ("predicted", "true", "predicted_square", "true_square", "product")


def check_masks(settings: TrainSettings) -> None:
    if settings.task == "masked" and (not settings.masks or settings.domain.context <= GAP_MONTHS):
        raise InputError(f"A masked run needs `masks`, and a `context` above {GAP_MONTHS} months.")


class MaskedTask:
    rule = Rule("last_tenth", "hidden_mse", "field_rmse", {"hidden_mse": -1, "field_rmse": -1, "loss": -1})

    def __init__(self, job: Job[TrainSettings], codec: Codec) -> None:
        settings, domain, representation = job.settings, job.settings.domain, codec.seen
        check_masks(settings)
        self.masks, self.representation, self.length = settings.masks, representation, domain.context
        self.objective = Objective(settings.protocol.loss, domain, representation)
        self.nino34 = nino34_region(domain, "The index") if "nino34" in domain.scored_indices() else None
        self.has_equator = bool(domain.cells(EQUATOR)[0])
        series = of_split(read_series(job, "train"), "train", settings.holdout)
        self.training, tails = set_aside(series, lambda one: domain.masked_tail(one.months), self.length)
        check_windows(tails, self.length, "to score")
        self.tails = [(str(tail.position or 0), DeviceSeries([tail], domain, codec)) for tail in tails]
        self.selection_windows = sum(tail.windows(self.length) for tail in tails)

    def loss(self, predictor: Predictor, batch: Batch) -> Tensor:
        choice = torch.randint(len(self.masks), (len(batch.values),), device=batch.values.device)
        hidden = hide(self.masks, choice, torch.rand_like(batch.targets), self.representation)
        return self.objective(self._errors(predictor, batch, hidden))

    def validate(self, predictor: Predictor, step: int) -> Validation:
        predictor.network.eval()
        members: dict[str, list[Means]] = {}
        for store, tail in self.tails:
            columns = collect(self._reconstruct(predictor, tail), len(tail.coefficients) - self.length + 1)
            members.setdefault(store, []).append({name: column.mean() for name, column in columns.items()})
        stores = {store: _average(means) for store, means in members.items()}
        by_store = {store: _scores(means) for store, means in stores.items()}
        return Validation(step, _scores(_average(list(stores.values()))), by_store)

    def _errors(self, predictor: Predictor, batch: Batch, hidden: Tensor) -> Errors:
        predicted = predictor(batch.values.masked_fill(hidden[:, :, None], 0), batch.month(self.length - 1))
        return Errors(
            (predicted - batch.targets) * hidden, batch.scale, batch.weights, self.representation, hidden
        )

    def _reconstruct(self, predictor: Predictor, tail: DeviceSeries) -> Iterator[dict[str, Tensor]]:
        windows = torch.arange(len(tail.coefficients) - self.length + 1)
        for numbers in torch.split(windows, self.representation.scoring_batch):
            batch = tail.consecutive(slice(int(numbers[0]), int(numbers[-1]) + 1), self.length)
            yield self._statistics(self._errors(predictor, batch, self._fixed_masks(numbers)), batch.targets)

    def _fixed_masks(self, windows: Tensor) -> Tensor:
        """The same for every seed, step and device, so that scores can be compared."""
        shape, device = (self.length, self.representation.size), self.representation.channel.device
        noise = [
            torch.rand(shape, generator=generator(0, RandomStream.FIXED_MASKS, n)) for n in windows.tolist()
        ]
        choice = windows % len(self.masks)
        return hide(self.masks, choice.to(device), torch.stack(noise).to(device), self.representation)

    def _statistics(self, errors: Errors, truth: Tensor) -> dict[str, Tensor]:
        columns = {
            "loss": self.objective(errors),
            "hidden_mse": errors.coefficients(truth.new_ones(1)),
            "field_mse": errors.cells(FIELD),
        }
        if self.has_equator:
            columns["equator_mse"] = errors.cells(EQUATORIAL)
        return columns if self.nino34 is None else columns | _index_statistics(errors, truth, self.nino34)


def _index_statistics(errors: Errors, truth: Tensor, region: int) -> dict[str, Tensor]:
    # The normalization's mean is constant in time, so a tendency does not need it.
    true = monthly_change(
        errors.average(errors.representation.synthesize(truth * errors.scale[:, None]), region)
    )
    predicted = true + monthly_change(errors.average(errors.field, region))
    moments = predicted, true, predicted**2, true**2, predicted * true
    return {
        "nino34_mse": errors.cells(region),
        "index_mse": errors.index(region),
        "tendency_mse": errors.tendency(region),
        "has_tendency": errors.changes.amax(1),
    } | {name: weighted_mean(x, errors.changes) for name, x in zip(_MOMENTS, moments, strict=True)}


def _average(means: Sequence[Means]) -> Means:
    return {name: float(np.mean([one[name] for one in means])) for name in means[0]}


def _scores(means: Means) -> Scores:
    """From means over windows. What the domain lacks is undefined."""

    def mean(name: str) -> float:
        return means.get(name, np.nan)

    counted = mean("has_tendency") or np.nan
    values = {name: mean(name) for name in ("loss", "hidden_mse", "index_mse")}
    values |= {f"{region}_rmse": mean(f"{region}_mse") ** 0.5 for region in ("field", "equator", "nino34")}
    values["tendency_mse"] = mean("tendency_mse") / counted
    values["tendency_corr"] = float(
        applied(correlation, np.array([mean(name) for name in _MOMENTS]) / counted)
    )
    return {name: defined(value) for name, value in values.items()}
