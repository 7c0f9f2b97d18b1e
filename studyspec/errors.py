"""Errors that a user can act on. Anything else that is raised is a bug and keeps its traceback."""


class StudyError(Exception):
    """A step failed, or stored evidence is damaged."""

    exit_code = 1


class InputError(StudyError):
    """A spec, a data file or an argument is wrong."""

    exit_code = 2


class GovernanceError(StudyError):
    """The ledger forbids what was asked."""

    exit_code = 3
