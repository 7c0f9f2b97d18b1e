"""What the training loop needs to know of a task."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from torch import Tensor

from studyspec.language.windows import last_unbroken
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.job import Job
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.stores.series import Series, check_windows, open_stores, pooled, side_by_side
from studyspec.runtime.training.selection import Rule, Validation


class Task(Protocol):
    length: int
    """The months of a window."""
    training: list[Series]
    selection_windows: int
    rule: Rule

    def loss(self, predictor: Predictor, values: Tensor, scale: Tensor, weights: Tensor) -> Tensor:
        """Each window's loss, from (window, month, input, value) and its series' scale and weights."""

    def validate(self, predictor: Predictor, step: int) -> Validation:
        """Score the selection data."""


def read_series(job: Job[TrainSettings], part: str) -> list[Series]:
    stores = open_stores(job.inputs, part)
    return pooled(stores) if job.settings.pooled else side_by_side(stores)


def set_aside(
    series: list[Series], count: Callable[[Series], int], length: int
) -> tuple[list[Series], list[Series]]:
    """The stretches that hold a training window of `length` months, and each series' tail to select on."""
    training, tails = [], [replace(one, months=last_unbroken(one.stretches, count(one))) for one in series]
    for one, tail in zip(series, tails, strict=True):
        left = one.unbroken(apart_from=tail.months)
        check_windows(
            [max(left, key=lambda part: len(part.months), default=one.tail(0))], length, "left to train on"
        )
        training += [part for part in left if part.windows(length)]
    return training, tails
