"""The default on a CPU: independent steps share the cores, once there is enough work to pay for that."""

import os
from collections.abc import Callable, Sequence

from studyspec.errors import StudyError
from studyspec.plan import cost
from studyspec.plan.steps import Step
from studyspec.runtime.execution.executors.base import Executor, InProcess
from studyspec.runtime.execution.executors.workers import Workers
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.worker import StepRequest
from studyspec.runtime.gate import DataGate

_WORTH_WORKERS = 10.0  # seconds of steps that could run side by side; a worker takes a few to start
_MEMORY_SHARE = 0.6


class Automatic(Executor):
    def __init__(self, cores: int, gate: DataGate, progress: Progress) -> None:
        self.capacity, self._cores = 1, cores
        self._here, self._local = InProcess(gate, progress), list[StepRequest]()
        self._workers = Workers(cores, progress, threads=1)

    def expect(self, requests: Sequence[StepRequest], seconds: Callable[[Step], float]) -> None:
        shared = [request.step for request in requests if not _stays_here(request.step)]
        times, memory = list(map(seconds, shared)), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        fitting = int(_MEMORY_SHARE * memory / max(map(cost.memory, shared), default=1))
        gain = sum(times) - max(times, default=0)
        self.capacity = max(1, min(self._cores, fitting, int(gain / _WORTH_WORKERS) + 1))

    def slots(self, request: StepRequest) -> int:
        return self.capacity if request.step.takes_all_cores else 1

    def submit(self, request: StepRequest) -> None:
        if self.capacity == 1 or _stays_here(request.step):
            self._local.append(request)
        else:
            self._workers.submit(request)

    def wait(self) -> tuple[StepRequest, StudyError | None]:
        if not self._local:
            return self._workers.wait()
        self._here.submit(self._local.pop(0))
        return self._here.wait()

    def close(self) -> None:
        self._workers.close()


def _stays_here(step: Step) -> bool:
    """This process has all the threads, and already holds the values that it has hashed."""
    return step.takes_all_cores or step.reading is not None
