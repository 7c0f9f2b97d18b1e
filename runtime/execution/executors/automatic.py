"""The default on a CPU: independent steps share the cores, once there is enough work to pay for that."""

import os

from studyspec.errors import StudyError
from studyspec.plan import cost
from studyspec.runtime.execution.executors.base import Executor, InProcess
from studyspec.runtime.execution.executors.workers import Workers
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.worker import StepRequest
from studyspec.runtime.gate import DataGate

_PAYBACK = 2  # a further worker needs work for this many times its start-up
_MARGIN = 1.5  # and together they must save this many times one start-up
_MEMORY_SHARE = 0.6


class Automatic(Executor):
    def __init__(self, cores: int, gate: DataGate, progress: Progress) -> None:
        self.capacity, self._cores = 1, cores
        self._here, self._local = InProcess(gate, progress), list[StepRequest]()
        self._workers = Workers(cores, progress, threads=1)

    def estimate(self, times: cost.Times) -> cost.Estimate:
        return cost.of_command(times, self._worth(times))

    def expect(self, times: cost.Times) -> None:
        self.capacity = self._worth(times)

    def slots(self, request: StepRequest) -> int:
        """A step that waits its turn here must not keep a worker idle."""
        if self.capacity == 1 or cost.shared([request.step]):
            return 1
        return self.capacity if request.step.takes_all_cores else 0

    def submit(self, request: StepRequest) -> None:
        if self.capacity == 1 or not cost.shared([request.step]):
            self._local.append(request)
        else:
            self._workers.submit(request)

    def wait(self) -> tuple[StepRequest, StudyError | None]:
        if ended := self._workers.poll(0 if self._local else None):
            return ended
        self._here.submit(self._local.pop(0))
        return self._here.wait()

    def close(self) -> None:
        self._workers.close()

    def _worth(self, times: cost.Times) -> int:
        """How many processes should share these steps."""
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        fitting = int(_MEMORY_SHARE * memory / max(map(cost.memory, cost.shared(times)), default=1))
        spare, start = cost.spare_seconds(times), cost.start_seconds(times)
        paying = 1 + int(spare / (_PAYBACK * start))
        workers = max(1, min(self._cores, fitting, paying))
        return workers if spare * (1 - 1 / workers) >= _MARGIN * start else 1
