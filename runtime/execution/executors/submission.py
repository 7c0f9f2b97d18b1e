"""Handing one request to Slurm."""

import hashlib
import io
import pickle
import shlex
from contextlib import redirect_stderr
from pathlib import Path

from submitit import SlurmExecutor
from submitit.core.utils import FailedJobError, FailedSubmissionError

from studyspec.audit.results.jobs import JobFolder, Queued
from studyspec.audit.storage.files import replacing
from studyspec.errors import InputError
from studyspec.runtime.execution.executors.remote import python_command
from studyspec.runtime.execution.executors.site import Site
from studyspec.runtime.execution.worker import StepRequest


class Submission(SlurmExecutor):
    """Writes the request before calling sbatch. submitit's own `submit` puts it in place afterwards, so a
    coordinator that was killed in between would leave a job with nothing to do."""

    def __init__(self, folder: JobFolder, site: Site, wrapper: list[str]) -> None:
        super().__init__(folder.path)
        self._job, self._wrapper = folder, wrapper
        parameters = site.parameters()
        parameters["setup"].insert(0, "trap '' USR2")  # until there is something to save
        self.update_parameters(
            job_name=folder.name, use_srun=False, stderr_to_stdout=True, wckey=None, **parameters
        )

    def send(self, request: StepRequest) -> Queued:
        content = pickle.dumps(request)
        with replacing(self._job.request) as draft:
            draft.write_bytes(content)
        self._job.write("label", request.step.label)
        self._job.write("failure", None)
        command = [*python_command("node"), str(self._job.path), hashlib.sha256(content).hexdigest()]
        try:
            with redirect_stderr(io.StringIO()):  # submitit prints what it then raises
                return Queued(self._submit_command(f"exec {shlex.join(command)}").job_id, "PENDING")
        except (FailedJobError, FailedSubmissionError) as refusal:
            raise InputError(
                f"Slurm refused the job to {request.step.label}. Check the site file.\n{refusal}"
            ) from None

    def _make_submission_command(self, submission_file_path: Path) -> list[str]:
        """The name is given here too, since SBATCH_JOB_NAME would override the script's."""
        return [*self._wrapper, "sbatch", f"--job-name={self._job.name}", str(submission_file_path)]
