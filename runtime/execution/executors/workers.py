"""Running independent steps side by side in worker processes."""

import os
import signal
import subprocess
from contextlib import suppress
from multiprocessing import connection

from studyspec.errors import StudyError
from studyspec.runtime.execution.allocator import HUGE_PAGES
from studyspec.runtime.execution.devices import core_count, visible_gpus
from studyspec.runtime.execution.executors.base import Executor
from studyspec.runtime.execution.executors.remote import as_error, python_command
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.worker import StepRequest


def share(slot: int, workers: int, device: str) -> dict[str, str]:
    """The environment that gives a worker its cores and, unless one was named, its GPU."""
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, core_count() // workers))
    gpus = visible_gpus() if device == "cuda" else []
    return {"OMP_NUM_THREADS": threads} | ({"CUDA_VISIBLE_DEVICES": gpus[slot % len(gpus)]} if gpus else {})


class Worker:
    """A new interpreter. Unlike `multiprocessing`'s, it does not run the caller's script a second time."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.channel, theirs = connection.Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [*python_command("child"), str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=HUGE_PAGES | os.environ | environment,
                start_new_session=True,  # Ctrl-C is the coordinator's to handle
            )

    def stop(self) -> int:
        """Closing its standard input ends it. Returns its exit status."""
        self.process.communicate()
        self.channel.close()
        return self.process.returncode


class Workers(Executor):
    """Each worker starts when there is first work for it, and is then kept, with its libraries loaded."""

    def __init__(self, capacity: int, progress: Progress, threads: int | None = None) -> None:
        self.capacity, self._progress = capacity, progress
        self._threads = {"OMP_NUM_THREADS": str(threads)} if threads else {}
        self._workers: dict[int, Worker] = {}
        self._requests: dict[int, StepRequest] = {}

    def submit(self, request: StepRequest) -> None:
        slot = next(slot for slot in range(self.capacity) if slot not in self._requests)
        if slot in self._workers and self._workers[slot].process.poll() is not None:
            self._workers.pop(slot).stop()
        if slot not in self._workers:
            self._workers[slot] = Worker(share(slot, self.capacity, request.device) | self._threads)
        self._requests[slot] = request
        with suppress(ConnectionError):  # `wait` finds that it has died
            self._workers[slot].channel.send(request)

    def wait(self) -> tuple[StepRequest, StudyError | None]:
        ended = self.poll(None)
        assert ended
        return ended

    def poll(self, seconds: float | None) -> tuple[StepRequest, StudyError | None] | None:
        """As `wait`, but None once the workers have been silent for this long."""
        while heard := connection.wait([self._workers[slot].channel for slot in self._requests], seconds):
            for slot in [slot for slot in self._requests if self._workers[slot].channel in heard]:
                try:
                    kind, news = self._workers[slot].channel.recv()
                except (EOFError, OSError):
                    request = self._requests.pop(slot)
                    return request, _death(request, self._workers.pop(slot).stop())
                if kind == "ended":
                    return self._requests.pop(slot), as_error(news) if news else None
                self._progress.advanced(self._requests[slot].step, *news)
        return None

    def close(self) -> None:
        for worker in self._workers.values():
            worker.process.kill()
            worker.stop()


def _death(request: StepRequest, status: int) -> StudyError:
    cause = f"was ended by signal {-status}" if status < 0 else "crashed with the error above"
    hint = " If memory ran out, lower --jobs." if status == -signal.SIGKILL else ""
    return StudyError(
        f"The worker that was to {request.step.label} {cause}.{hint} Execute again to carry on from there."
    )
