"""A study and the studies that it waits for."""

from collections.abc import Iterable, Iterator

from studyspec.audit.governance.standing import Standing
from studyspec.language.load import resolve
from studyspec.language.study import Study
from studyspec.plan.steps import Step
from studyspec.runtime.execution.context import Context


def standings(study: Study, context: Context) -> Iterator[Standing]:
    """The awaited studies, upstream first, and last the study itself.

    It is lazy: each is resolved with the decisions that those before it have reached by then.
    """
    passed: dict[str, Standing] = {}
    while name := next((n for n in study.awaited(context.options.rehearse) if n not in passed), None):
        passed[name] = context.standing(study.upstream[name])
        yield passed[name]
        study = decided(study, passed.values())
    yield context.standing(study)


def decided(study: Study, programme: Iterable[Standing]) -> Study:
    """The study with `STUDY.adopted` meaning what these studies have decided."""
    adopted = {standing.study.name: run for standing in programme if (run := standing.adopted())}
    return resolve(study.scope, adopted) if adopted else study


def certain_goals(standing: Standing, *, main: bool) -> list[Step]:
    """What runs whatever the outcomes are. An upstream study runs its consultations alone."""
    plan, goals = standing.plan, []
    for name in standing.path():
        consultation = plan.consultations[name]
        always = [c for c in consultation.comparisons if plan.rehearsal or not c.declared.spec.when]
        entrants = [*(entrant for c in always for entrant in c.entrants), *consultation.baselines]
        goals += [*plan.scoring(entrants), *consultation.preparations]
    return goals + (plan.unconsulted() if main else [])
