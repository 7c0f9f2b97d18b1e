"""What the training loop needs to know of a task."""

from typing import Protocol

from torch import Tensor

from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.device import Batch
from studyspec.runtime.stores.series import Series
from studyspec.runtime.training.selection import Rule, Validation


class Task(Protocol):
    length: int
    """The months of a window."""
    training: list[Series]
    selection_windows: int
    rule: Rule

    def loss(self, predictor: Predictor, batch: Batch) -> Tensor:
        """Each window's loss."""

    def validate(self, predictor: Predictor, step: int) -> Validation:
        """Score the selection data."""
