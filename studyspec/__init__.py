"""Declare a forecast study in YAML, run it under governance, and audit every number."""

from studyspec.api import Study, load, validate
from studyspec.compare import compare
from studyspec.errors import GovernanceError, InputError, StudyError
from studyspec.version import VERSION

__all__ = ["GovernanceError", "InputError", "Study", "StudyError", "compare", "load", "validate"]
__version__ = VERSION
