"""The decision tree must be complete, finite and affordable."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from studyspec.language.checks import Fault
from studyspec.language.problems import Place, listed, suggest
from studyspec.language.schema.rules import OUTCOMES
from studyspec.language.study import FINAL_TEST, STOP, Consultation, Study


def check_branches(study: Study) -> Iterator[Fault]:
    for consultation in study.consultations.values():
        yield from _branches(consultation, study)
    yield from _amendments(study)
    yield from _case_studies(study)
    try:
        order = list(TopologicalSorter({n: study.successors(n) for n in study.consultations}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield (
            study.consultations[cycle[0]].place / "branches",
            f"a cycle: {' → '.join(cycle)}",
            "End it with `stop`.",
        )
    else:
        yield from _budget(study, order)


def _branches(consultation: Consultation, study: Study) -> Iterator[Fault]:
    branches, place = consultation.spec.branches, consultation.place / "branches"
    if consultation.name in (STOP, FINAL_TEST):
        yield consultation.place, f"the name `{consultation.name}` is taken", "Rename this consultation."
    missing = [outcome for outcome in OUTCOMES if outcome not in (*branches, "ruled_out")]
    if missing and "otherwise" not in branches and not study.scope.document.is_damaged(*place.path):
        yield (
            place,
            f"the branches do not say what follows {listed(missing)}",
            "Add them, or `otherwise: stop`.",
        )
    for outcome, target in branches.items():
        if target != STOP:
            yield from _known(target, place / outcome, study)
            if consultation.spec.exploratory:
                yield place / outcome, "an exploratory consultation cannot branch", "Remove `branches`."


def _known(name: str, place: Place, study: Study) -> Iterator[Fault]:
    if name not in study.consultations and not study.scope.document.is_damaged("consultations", name):
        yield place, f"unknown consultation `{name}`", suggest(name, [*study.consultations, STOP])


def _amendments(study: Study) -> Iterator[Fault]:
    seen = set()
    for index, amendment in enumerate(study.spec.amendments):
        place = study.scope.document.at("amendments", index)
        yield from _known(amendment.after, place / "after", study)
        yield from _known(amendment.take, place / "take", study) if amendment.take != STOP else ()
        if (amendment.after, amendment.outcome) in seen:
            yield place, "this outcome is already amended", "Keep one amendment."
        seen.add((amendment.after, amendment.outcome))
        after = study.consultations.get(amendment.after)
        if after and after.spec.exploratory:
            yield place / "after", "an exploratory consultation cannot branch", "Remove this amendment."


def _case_studies(study: Study) -> Iterator[Fault]:
    scored = [split for split in (study.splits.validation, study.splits.test) if split]
    for name, months in study.spec.case_studies.items() if study.scope.setter("splits").spec.splits else ():
        if not any(months.overlap(split) for split in scored):
            cause = f"the case study `{name}` lies outside the validation and test splits"
            yield study.scope.document.at("case_studies", name), cause, "Choose months that are forecast."


def _budget(study: Study, successors_first: list[str]) -> Iterator[Fault]:
    costliest: dict[str, list[str]] = {}
    for name in successors_first:
        rest: list[str] = max((costliest[after] for after in study.successors(name)), key=len, default=[])
        costliest[name] = [name] * study.consultations[name].spends_budget + rest
    path = list(dict.fromkeys(name for root in study.roots for name in costliest[root]))
    document = study.scope.document
    if (
        len(path) > study.spec.budget
        and not document.is_damaged("budget")
        and not document.is_damaged("consultations")
    ):
        cause = f"the path {' → '.join(path)} takes {len(path)} looks, and the budget is {study.spec.budget}"
        fix = "Join consultations with `comparisons`, end a branch sooner, or raise `budget`."
        yield (
            document.at("budget" if "budget" in study.spec.model_fields_set else "consultations"),
            cause,
            fix,
        )
