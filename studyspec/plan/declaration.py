"""What the ledger holds of a consultation or a final test: all that decides its result, as plain data."""

from collections.abc import Iterable, Iterator
from typing import Any

from studyspec.hashing import Json, digest
from studyspec.language.schema.base import MonthRange, Section
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap, Condition, Outcome, Thresholds
from studyspec.language.study import STOP, Role
from studyspec.plan.keys import Keys
from studyspec.plan.plan import Entrant, Plan, PlannedComparison, PlannedConsultation, evaluations
from studyspec.plan.settings import ScoredSplit
from studyspec.plan.steps import Step, in_order


class DeclaredRun(Section):
    """A run's identities, one for each seed."""

    role: Role
    models: tuple[str, ...]
    evaluations: tuple[str, ...]


class DeclaredComparison(Section):
    """A final test has no thresholds. A condition names its diagnostic by identity."""

    name: str
    reference: str
    candidates: tuple[str, ...]
    twins: dict[str, tuple[str, ...]] = {}
    thresholds: Thresholds | None = None
    when: Condition | None = None


class Declaration(Section):
    split: ScoredSplit
    months: MonthRange
    simulated: bool
    domain: Domain
    bootstrap: Bootstrap
    comparisons: tuple[DeclaredComparison, ...]
    diagnostics: tuple[str, ...] = ()
    exploratory: bool = False
    rehearsal: bool = False
    branches: dict[Outcome, str] = {}
    expectation: str | None = None
    checkpoints: dict[str, str] = {}
    runs: dict[str, DeclaredRun]
    steps: dict[str, Json]
    """The settings and data behind the identities, spelled out for readers and for `changes`."""

    def digest(self) -> str:
        """A hash that names and order do not enter, so that renaming is neither a change nor an escape."""
        named = {"comparisons", "diagnostics", "branches", "checkpoints", "runs", "steps"}
        targets = [
            STOP,
            *dict.fromkeys(target for _, target in sorted(self.branches.items()) if target != STOP),
        ]
        return digest(
            self.model_dump(mode="json", exclude=named, exclude_defaults=True)
            | {
                "comparisons": [self._nameless(comparison) for comparison in self.comparisons],
                "diagnostics": sorted(self.diagnostics),
                "branches": {outcome: targets.index(target) for outcome, target in self.branches.items()},
                "checkpoints": sorted(self.checkpoints.values()),
            }
        )

    def _nameless(self, comparison: DeclaredComparison) -> Json:
        def identities(names: Iterable[str]) -> list[tuple[str, ...]]:
            return sorted(self.runs[name].evaluations for name in names)

        rule = comparison.model_dump(mode="json", include={"thresholds", "when"}, exclude_defaults=True)
        if comparison.when and comparison.when.comparison:
            rule["when"]["comparison"] = [other.name for other in self.comparisons].index(
                comparison.when.comparison
            )
        rule.get("thresholds", {}).get("guards", []).sort(key=lambda guard: guard["metric"])
        twins = [twin for twins in comparison.twins.values() for twin in twins]
        return rule | {
            "runs": [identities(names) for names in ([comparison.reference], comparison.candidates, twins)]
        }

    def changes(self, newer: "Declaration") -> list[str]:
        """One line for each setting that differs."""
        before, after = (d.model_dump(mode="json", exclude={"runs"}) for d in (self, newer))
        return list(_changes(before, after, ""))


def declare(plan: Plan, consultation: PlannedConsultation, keys: Keys) -> Declaration:
    conditions = filter(None, (comparison.diagnostic for comparison in consultation.comparisons))
    return Declaration(
        split=consultation.split,
        months=consultation.months,
        simulated=consultation.truth.spec.simulated,
        comparisons=tuple(_comparison(comparison, keys) for comparison in consultation.comparisons),
        diagnostics=consultation.declared.spec.diagnostics,
        exploratory=consultation.declared.spec.exploratory,
        branches=consultation.declared.branches,
        **_shared(plan, consultation.entrants, conditions, keys),
    )


def declare_test(plan: Plan, keys: Keys, checkpoints: dict[str, str]) -> Declaration:
    test, final = plan.test, plan.study.spec.final_test
    assert test and final
    return Declaration(
        split="test",
        months=test.months,
        simulated=test.truth.spec.simulated,
        comparisons=tuple(
            DeclaredComparison(name=baseline.name, reference=baseline.name, candidates=(test.model.name,))
            for baseline in test.baselines
        ),
        diagnostics=final.metrics,
        expectation=" ".join(final.expectation.split()),
        checkpoints=checkpoints,
        **_shared(plan, test.entrants, (), keys),
    )


def declared_run(entrant: Entrant, keys: Keys) -> DeclaredRun:
    models, scores = (tuple(map(keys.identity, steps)) for steps in (entrant.models, entrant.evaluations))
    return DeclaredRun(role=entrant.run.role, models=models, evaluations=scores)


def _shared(plan: Plan, entrants: list[Entrant], more: Iterable[Step], keys: Keys) -> Json:
    runs = {entrant.name: declared_run(entrant, keys) for entrant in entrants}
    steps = {
        s.label: _spelled_out(s, keys)
        for s in in_order(*evaluations(entrants), *more)
        if s.kind != "evaluate"
    }
    settings = {"domain": plan.study.domain, "bootstrap": plan.bootstrap, "rehearsal": plan.rehearsal}
    return settings | {"runs": runs, "steps": steps}


def _comparison(comparison: PlannedComparison, keys: Keys) -> DeclaredComparison:
    when = comparison.declared.spec.when
    if when and comparison.diagnostic:
        when = when.model_copy(update={"diagnostic": keys.identity(comparison.diagnostic)})
    everyone = (comparison.reference, *comparison.twins)
    twins = {c.name: tuple(t.name for t in everyone if t.run.twin_of is c.run) for c in comparison.candidates}
    return DeclaredComparison(
        name=comparison.declared.name,
        reference=comparison.reference.name,
        candidates=tuple(candidate.name for candidate in comparison.candidates),
        twins={candidate: names for candidate, names in twins.items() if names},
        thresholds=comparison.declared.thresholds,
        when=when,
    )


def _spelled_out(step: Step, keys: Keys) -> Json:
    inputs = {role: [need.label for need in needs] for role, needs in step.inputs.items() if role != "fit"}
    data = {"source_code" if step.plugin else "data": keys.data(step)} if keys.data(step) else {}
    return step.settings.model_dump(mode="json", exclude={"domain", "grid"}) | inputs | data


def _changes(before: Any, after: Any, path: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _changes(before.get(key), after.get(key), f"{path}.{key}".removeprefix("."))
    elif _both_hold_mappings(before, after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _changes(pair[0], pair[1], f"{path}[{index}]")
    elif before != after:
        whole = isinstance(before or after, dict) and None in (before, after)
        change = ("added" if before is None else "removed") if whole else f"{before} → {after}"
        yield f"{path.removeprefix('steps.')}: {change}"


def _both_hold_mappings(before: Any, after: Any) -> bool:
    lists = isinstance(before, list) and isinstance(after, list) and len(before) == len(after)
    return lists and all(isinstance(item, dict) for item in before)
