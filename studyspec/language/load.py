"""From a file to a checked study."""

from collections.abc import Mapping
from pathlib import Path

from studyspec.language.checks.branches import check_branches
from studyspec.language.checks.consultations import check_consultations
from studyspec.language.checks.data import check_data
from studyspec.language.checks.effects import check_effects
from studyspec.language.checks.folds import check_folds
from studyspec.language.checks.models import check_models
from studyspec.language.checks.outside import check_outside
from studyspec.language.checks.runs import check_runs
from studyspec.language.problems import Problems, SpecError
from studyspec.language.resolve.studies import Studies
from studyspec.language.scope import Scope, open_scope
from studyspec.language.study import Study


def load(path: Path) -> Study:
    """Read, resolve and check a spec and those that it uses. Raises a `SpecError` with every mistake."""
    return resolve(open_scope(path, Problems()), {})


def resolve(scope: Scope, adopted: Mapping[str, str]) -> Study:
    """`adopted` maps the studies that have decided to the run that `STUDY.adopted` means."""
    studies = Studies(adopted, scope.problems).resolve(scope)
    for study in studies.values():
        for check in (
            check_data,
            check_folds,
            check_runs,
            check_models,
            check_outside,
            check_consultations,
            check_branches,
            check_effects,
        ):
            for fault in check(study):
                scope.problems.add(*fault)
    if scope.problems:
        raise SpecError(scope.problems)
    return studies[scope.name]
