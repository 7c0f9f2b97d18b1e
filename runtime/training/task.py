"""What the training loop needs to know of a task."""

from typing import Protocol

from torch import Tensor

from studyspec.plan.settings import TrainSettings
from studyspec.runtime.job import Job
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.stores.series import Series, open_stores, pooled, side_by_side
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
