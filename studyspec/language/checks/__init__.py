"""What `validate` refuses in a resolved study. Each check yields faults as (place, cause, fix)."""

from studyspec.language.problems import Place

Fault = tuple[Place, str, str]
