"""A file of forecasts must be comparable with the truth."""

from collections.abc import Iterator

from studyspec.language.checks import Fault
from studyspec.language.problems import suggest
from studyspec.language.study import OutsideRun, Run, Study
from studyspec.months import Months


def check_outside(study: Study) -> Iterator[Fault]:
    for run in (run for run in study.runs if isinstance(run, OutsideRun) and not run.damaged):
        yield from (*_index(run), *_base(run, study))
    for needed in dict.fromkeys(run for run in _indispensable(study) if run.optional):
        cause = f"`{needed.name}` is optional, but `{study.name}` cannot do without it"
        yield needed.at("optional"), cause, "Remove `optional`, or name it after a run that is always there."


def _indispensable(study: Study) -> Iterator[Run]:
    """What an ensemble, the final test or a condition rests on, and the runs that a decision starts from."""
    for run in study.reached_runs():
        yield from run.lineage()[:-1]
    yield from (*filter(None, [study.final_model]), *study.final_references)
    for one in study.consultations.values():
        conditions = {c.spec.when.comparison for c in one.comparisons if c.spec.when}
        for position, comparison in enumerate(one.comparisons):
            if not position or comparison.name in conditions:
                yield from (comparison.references[0], comparison.candidates[0])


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
