"""Where steps run."""

from abc import ABC, abstractmethod
from functools import partial

from studyspec.errors import StudyError
from studyspec.plan import cost
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.worker import StepRequest, perform
from studyspec.runtime.gate import DataGate


class Executor(ABC):
    capacity: int
    """How many requests may be out at once."""

    @abstractmethod
    def submit(self, request: StepRequest) -> None: ...

    @abstractmethod
    def wait(self) -> tuple[StepRequest, StudyError | None]:
        """The next request to end, with its failure if it has one."""

    def estimate(self, times: cost.Times) -> cost.Estimate:
        """Of a command that runs these steps."""
        return cost.of_command(times)

    def expect(self, times: cost.Times) -> None:  # noqa: B027
        """Called before each group of requests."""

    def slots(self, request: StepRequest) -> int:
        """How much of the capacity it takes."""
        return 1

    def close(self) -> None:  # noqa: B027
        """Called when the command ends, however it ends."""


class InProcess(Executor):
    capacity = 1

    def __init__(self, gate: DataGate, progress: Progress) -> None:
        self._gate, self._progress = gate, progress

    def submit(self, request: StepRequest) -> None:
        self._request = request

    def wait(self) -> tuple[StepRequest, StudyError | None]:
        try:
            perform(self._request, self._gate, partial(self._progress.advanced, self._request.step))
        except StudyError as failure:
            return self._request, failure
        return self._request, None
