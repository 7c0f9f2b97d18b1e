"""Where steps run."""

from abc import ABC, abstractmethod
from functools import partial

from studyspec.errors import StudyError
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.worker import Order, perform
from studyspec.runtime.stores.door import Door


class Executor(ABC):
    capacity: int
    """How many orders may be out at once."""

    @abstractmethod
    def submit(self, order: Order) -> None: ...

    @abstractmethod
    def wait(self) -> tuple[Order, StudyError | None]:
        """The next order to end, with its failure if it has one."""

    def close(self) -> None:  # noqa: B027
        """Called when the command ends, however it ends."""


class InProcess(Executor):
    capacity = 1

    def __init__(self, door: Door, progress: Progress) -> None:
        self._door, self._progress = door, progress

    def submit(self, order: Order) -> None:
        self._order = order

    def wait(self) -> tuple[Order, StudyError | None]:
        try:
            perform(self._order, self._door, partial(self._progress.advanced, self._order.step))
        except StudyError as failure:
            return self._order, failure
        return self._order, None
