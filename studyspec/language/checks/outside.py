"""A file of forecasts must be comparable with the truth."""

from collections.abc import Iterator

from studyspec.language.checks import Fault
from studyspec.language.problems import suggest
from studyspec.language.study import OutsideRun, Study
from studyspec.months import Months


def check_outside(study: Study) -> Iterator[Fault]:
    for run in (run for run in study.runs if isinstance(run, OutsideRun) and not run.damaged):
        yield from (*_index(run), *_base(run, study))


def _index(run: OutsideRun) -> Iterator[Fault]:
    spec, known = run.spec, run.domain.scored_indices()
    if spec.centred and spec.mean != 3:
        yield run.at("centred"), "`centred` describes a three-month mean", "Add `mean: 3`."
    elif run.indices and spec.index not in known:
        fix = suggest(spec.index, known, "Define it under `domain.indices`.")
        yield run.at("index"), f"this domain has no index `{spec.index}`", fix
    elif run.indices and (problem := spec.mismatch(known[spec.index])):
        yield run.at("mean"), *problem


def _base(run: OutsideRun, study: Study) -> Iterator[Fault]:
    spec, last = run.spec, study.splits.validation.last
    if spec.base and (spec.values == "absolute" or spec.debias):
        why = "`debias` removes any offset" if spec.debias else "absolute values have none"
        yield run.at("base"), f"`base` would have no effect: {why}", "Remove it."
    elif isinstance(spec.base, Months) and spec.base.last > last:
        cause = (
            f"converting these anomalies needs the observations of {spec.base}, past the validation months"
        )
        yield run.at("base"), cause, "Use `debias: true`, which needs only the fitted months."
    elif isinstance(spec.base, Months) and len(spec.base) < 12:
        yield run.at("base"), "a base period needs all twelve months", "Lengthen it."
