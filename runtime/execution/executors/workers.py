"""Running independent steps side by side in worker processes."""

import os
import signal
import subprocess
from contextlib import suppress
from multiprocessing import connection

from studyspec.errors import StudyError
from studyspec.runtime.execution.devices import core_count, visible_gpus
from studyspec.runtime.execution.executors.base import Executor
from studyspec.runtime.execution.executors.remote import as_error, python_command
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.worker import Order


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
                env=os.environ | environment,
                start_new_session=True,  # Ctrl-C is the coordinator's to handle
            )

    def stop(self) -> int:
        """Closing its standard input ends it. Returns its exit status."""
        self.process.communicate()
        self.channel.close()
        return self.process.returncode


class Workers(Executor):
    """Each worker starts when there is first work for it, and is then kept, with its libraries loaded."""

    def __init__(self, capacity: int, progress: Progress) -> None:
        self.capacity, self._progress = capacity, progress
        self._workers: dict[int, Worker] = {}
        self._orders: dict[int, Order] = {}

    def submit(self, order: Order) -> None:
        slot = next(slot for slot in range(self.capacity) if slot not in self._orders)
        if slot in self._workers and self._workers[slot].process.poll() is not None:
            self._workers.pop(slot).stop()
        if slot not in self._workers:
            self._workers[slot] = Worker(share(slot, self.capacity, order.device))
        self._orders[slot] = order
        with suppress(ConnectionError):  # `wait` finds that it has died
            self._workers[slot].channel.send(order)

    def wait(self) -> tuple[Order, StudyError | None]:
        while True:
            heard = connection.wait([self._workers[slot].channel for slot in self._orders])
            for slot in [slot for slot in self._orders if self._workers[slot].channel in heard]:
                try:
                    kind, news = self._workers[slot].channel.recv()
                except (EOFError, OSError):
                    order = self._orders.pop(slot)
                    return order, _death(order, self._workers.pop(slot).stop())
                if kind == "ended":
                    return self._orders.pop(slot), as_error(news) if news else None
                self._progress.advanced(self._orders[slot].step, *news)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.process.kill()
            worker.stop()


def _death(order: Order, status: int) -> StudyError:
    cause = f"was ended by signal {-status}" if status < 0 else "crashed with the error above"
    hint = " If memory ran out, lower --jobs." if status == -signal.SIGKILL else ""
    return StudyError(
        f"The worker that was to {order.step.label} {cause}.{hint} Execute again to carry on from there."
    )
