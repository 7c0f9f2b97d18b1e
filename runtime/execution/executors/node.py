"""A Slurm job: it performs one request on its node."""

import hashlib
import os
import pickle
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from studyspec.audit.results.jobs import JobFolder
from studyspec.errors import InputError, StudyError
from studyspec.runtime.execution.devices import choose_device
from studyspec.runtime.execution.executors.remote import Failure, attempt
from studyspec.runtime.execution.worker import StepRequest
from studyspec.runtime.training import snapshots

_REPORT_SECONDS = 2.0
_REQUEUE_SECONDS = 60


def main(folder: JobFolder, sha256: str) -> int:
    try:
        failure = _perform(_load(folder, sha256), folder)
    except StudyError as error:
        failure = error.exit_code, str(error)
    except snapshots.Stopped as stopped:
        print(stopped, flush=True)
        if signal.SIGTERM not in snapshots.stop_signals:  # with SIGTERM, Slurm has settled the job's fate
            _requeue()
        return 1
    if failure:
        print(failure[1], flush=True)
        folder.write("failure", failure)
    return failure[0] if failure else 0


def _requeue() -> None:
    """Wait for Slurm to end the job: an exit status that reached it first would count as a failure."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]], check=True)
    time.sleep(_REQUEUE_SECONDS)


def _load(folder: JobFolder, sha256: str) -> StepRequest:
    """The hash comes from the job's script, which Slurm keeps. Only what the coordinator wrote is loaded."""
    content = folder.request.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise StudyError(f"{folder.request} changed after its job was submitted. Execute again.")
    request: StepRequest = pickle.loads(content)
    return request


def _perform(request: StepRequest, folder: JobFolder) -> Failure | None:
    if request.step.kind == "train":  # other steps have nothing to save, and use the time that is left
        snapshots.stop_on(signal.SIGTERM, signal.SIGUSR2)
    try:
        device = choose_device(request.device)
    except InputError as error:
        raise InputError(f"On the node {os.uname().nodename}: {error}") from None
    return attempt(replace(request, device=device), lambda *at: folder.write("progress", at), _REPORT_SECONDS)


if __name__ == "__main__":
    sys.exit(main(JobFolder(Path(sys.argv[1])), sys.argv[2]))
