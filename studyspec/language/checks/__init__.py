"""What `validate` refuses in a resolved study. Each check yields faults as (place, cause, fix)."""

from studyspec.language.problems import Place

Fault = tuple[Place, str, str]

IN_EIGHTS = "Give the grid rows and columns that are multiples of 8."
