"""Running steps as Slurm jobs. The queue and the artifacts are the only state, so any run can take over."""

import time
from dataclasses import dataclass, replace

from studyspec.audit.results.jobs import JobFolder, Queued, queue
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import StudyError
from studyspec.plan import cost
from studyspec.plan.settings import ModelSettings
from studyspec.plan.steps import Step, in_order
from studyspec.runtime.execution.executors.base import Executor, InProcess
from studyspec.runtime.execution.executors.remote import as_error
from studyspec.runtime.execution.executors.site import Site
from studyspec.runtime.execution.executors.submission import Submission
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.worker import StepRequest
from studyspec.runtime.gate import DataGate

_TICK_SECONDS = 0.5
_LAG_SECONDS = 90  # how long a network file system may hide a finished job's artifact
_LOCAL_BYTES = 2e9
_ADVICE = {
    "TIMEOUT": "Raise `minutes` in the site file. ",
    "OUT_OF_MEMORY": "Raise `memory_gb` in the site file. ",
}


@dataclass
class _Out:
    request: StepRequest
    folder: JobFolder
    job: Queued
    last_live: float
    settled: bool = False
    """Ended at two polls running. A job that is being requeued can show as failed for a moment."""


class Slurm(Executor):
    def __init__(self, site: Site, capacity: int, device: str, gate: DataGate, progress: Progress) -> None:
        self.capacity, self._site, self._device, self._progress = capacity, site, device, progress
        self._here = InProcess(gate, progress)
        self._wrapper = _in_turn(gate.workspace)
        self._local: list[StepRequest] = []
        self._out: dict[str, _Out] = {}
        self._inherited = queue(*self._wrapper)
        self._polled = time.monotonic()
        self._answering = True

    def submit(self, request: StepRequest) -> None:
        folder = JobFolder.of(request.workspace, request.key)
        job = self._inherited.pop(folder.name, None)
        if job and job.live:
            self._progress.note(f"Picked up job {job.id}: {request.step.label}")
            self._out[request.key] = _Out(request, folder, job, time.monotonic())
        elif request.workspace.has(request.key) or self._is_cheap(request.step):
            self._local.append(replace(request, device="cpu"))
        else:
            self._send(request, folder)

    def wait(self) -> tuple[StepRequest, StudyError | None]:
        while not self._local:
            if time.monotonic() - self._polled >= self._site.poll_seconds:
                self._poll()
            for key, out in list(self._out.items()):
                if out.request.workspace.has(key):
                    return self._out.pop(key).request, None
                if out.job.state == "PREEMPTED":  # on a cluster that cancels instead of requeueing
                    self._send(out.request, out.folder)
                elif failure := _failure(out):
                    return self._out.pop(key).request, failure
                elif progress := out.folder.read("progress"):
                    self._progress.advanced(out.request.step, *progress)
            time.sleep(_TICK_SECONDS)
        self._here.submit(self._local.pop(0))
        return self._here.wait()

    def close(self) -> None:
        if ids := " ".join(out.job.id for out in self._out.values() if out.job.live):
            self._progress.note(f"Jobs go on. Execute again to pick them up, or run `scancel {ids}`.")

    def _is_cheap(self, step: Step) -> bool:
        """Quicker than a wait in the queue, and light enough for a login node."""
        network = any(isinstance(ancestor.settings, ModelSettings) for ancestor in in_order(step))
        small = cost.seconds(step) < self._site.local_seconds and cost.memory(step) < _LOCAL_BYTES
        return small and not network

    def _send(self, request: StepRequest, folder: JobFolder) -> None:
        job = Submission(folder, self._site, self._wrapper).send(replace(request, device=self._device))
        self._out[request.key] = _Out(request, folder, job, time.monotonic())
        self._progress.note(f"Submitted job {job.id}: {request.step.label}")

    def _poll(self) -> None:
        try:
            jobs = queue(*self._wrapper)
        except StudyError as silence:  # jobs outlast a controller's restart
            if self._answering:
                self._progress.note(f"{silence} Still waiting.")
            self._answering = False
        else:
            self._answering = True
            for out in self._out.values():
                out.last_live = time.monotonic() if out.job.live else out.last_live
                job = jobs.get(out.folder.name) or replace(out.job, state="COMPLETED")
                out.job, out.settled = job, not (job.live or out.job.live)
        self._polled = time.monotonic()


def _in_turn(workspace: Workspace) -> list[str]:
    """A command prefix. An sbatch that outlives a killed coordinator ends before the next reads the queue."""
    workspace.scratch.mkdir(exist_ok=True)
    return ["flock", str(workspace.scratch / "queue.lock")]


def _failure(out: _Out) -> StudyError | None:
    """Why a job has left no artifact, once it is certain that it will leave none."""
    if out.job.live:
        return None
    if failure := out.folder.read("failure"):
        return as_error(failure)
    if not out.settled or (out.job.state == "COMPLETED" and time.monotonic() - out.last_live < _LAG_SECONDS):
        return None
    return StudyError(
        f"Slurm did not {out.request.step.label}: {out.job}. {_ADVICE.get(out.job.state, '')}"
        f"Its log is {out.folder.path / f'{out.job.id}_0_log.out'}. Execute again to carry on from there."
    )
