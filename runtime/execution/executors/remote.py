"""What a worker process and a Slurm job share: how progress and failure reach the coordinator."""

import os
import sys
import time
from collections.abc import Callable

from studyspec.errors import GovernanceError, InputError, StudyError
from studyspec.runtime.execution.worker import StepRequest, perform

Failure = tuple[int, str]
"""An error's exit code and message."""

_ERRORS = {error.exit_code: error for error in (StudyError, InputError, GovernanceError)}


def python_command(module: str) -> list[str]:
    """A new interpreter that imports what this one does, and nothing more from the current folder."""
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    return ["env", f"PYTHONPATH={path}", sys.executable, "-P", "-m", f"{__package__}.{module}"]


def attempt(request: StepRequest, report: Callable[[int, int], None], every: float) -> Failure | None:
    """Perform a request, and report its progress at most once in `every` seconds."""
    due = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            report(done, total)
            due = time.monotonic() + every

    try:
        perform(request, progress=progress)
    except StudyError as error:
        return error.exit_code, str(error)
    except OSError as error:
        return StudyError.exit_code, f"Could not {request.step.label}: {error}. Every finished step is kept."
    return None


def as_error(failure: Failure) -> StudyError:
    code, message = failure
    return _ERRORS[code](message)
