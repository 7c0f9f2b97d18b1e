"""Errors that a user can act on. Anything else that is raised is a bug and keeps its traceback."""

import re


class StudyError(Exception):
    """A step failed, or stored evidence is damaged."""

    exit_code = 1


class InputError(StudyError):
    """A spec, a data file or an argument is wrong."""

    exit_code = 2


class GovernanceError(StudyError):
    """The ledger forbids what was asked."""

    exit_code = 3


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch has an error class for a full GPU, but raises a plain RuntimeError for a full host."""
    signs = "DefaultCPUAllocator|out of memory|bad_alloc"
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and bool(re.search(signs, str(error)))
    )
