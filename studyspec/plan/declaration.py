"""What the ledger holds of a consultation or a final test: all that decides its result, as plain data."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from studyspec.baselines import BASELINES
from studyspec.hashing import Json, digest
from studyspec.language.folds import Fold
from studyspec.language.metrics import only_indices_of
from studyspec.language.schema.base import MonthRange, Section
from studyspec.language.schema.domain import Domain, Folds
from studyspec.language.schema.rules import Bootstrap
from studyspec.language.study import EnsembleRun, Role
from studyspec.months import Months
from studyspec.plan.keys import IMPLIED_INPUTS, Keys
from studyspec.plan.plan import Plan, PlannedComparison, PlannedConsultation, ScoredRun, evaluations
from studyspec.plan.settings import PartSettings, ScoredSplit
from studyspec.plan.steps import Step, in_order

_FOLD = re.compile(r" \(fold \d+\)")  # a change to a run is told once, and not for each fold
_CODE, _FILES = "source_code", "source_files"


class DeclaredRun(Section):
    role: Role
    models: tuple[str, ...]
    """The identities of the steps that make it."""
    members: tuple[str, ...] = ()
    """Of an ensemble: the names of its built-in runs, and the identities of the others' first fits."""


class Declaration(Section):
    """A comparison's condition names its diagnostic by identity."""

    split: ScoredSplit
    months: MonthRange
    scheme: Folds | None = None
    folds: tuple[Fold, ...] = ()
    simulated: bool
    domain: Domain
    bootstrap: Bootstrap
    comparisons: tuple[PlannedComparison, ...]
    runs: dict[str, DeclaredRun]
    parts: tuple[str, ...]
    """The identities of the stores' scored months."""
    diagnostics: tuple[str, ...] = ()
    case_studies: tuple[MonthRange, ...] | None = None
    exploratory: bool = False
    rehearsal: bool = False
    expectation: str | None = None
    checkpoints: dict[str, str] = {}
    steps: dict[str, Json] = {}
    """The settings and data behind the identities, spelled out for readers and for `changes`."""

    @cached_property
    def content(self) -> str:
        """A hash of what decides the result. Names, order and whatever merely describes do not enter it."""
        comparisons: dict[str, str] = {}
        for comparison in self.comparisons:
            comparisons[comparison.name] = self._nameless(comparison, comparisons)
        apart = {"comparisons", "runs", "diagnostics", "case_studies", "checkpoints", "steps"}
        return digest(
            self._deciding().model_dump(mode="json", exclude=apart, exclude_defaults=True)
            | {
                "comparisons": sorted(comparisons.values()),
                "primaries": self.primaries,
                "diagnostics": sorted(self._deciding().diagnostics),
                "checkpoints": sorted(self.checkpoints.values()),
            }
        )

    @property
    def primaries(self) -> list[str]:
        return list(dict.fromkeys(c.thresholds.primary.key for c in self.comparisons if c.thresholds))

    @property
    def spends_budget(self) -> bool:
        return self.split == "validation" and not self.exploratory

    @property
    def observed_months(self) -> Months | None:
        return None if self.simulated or self.split == "holdout" else self.months

    def identities(self, name: str) -> tuple[str, ...]:
        """What a run is, whatever it is called: its models, and a built-in run's own name."""
        run = self.runs[name]
        return (name, *run.models) if run.role == "built_in" else run.models

    def name_of(self, identities: tuple[str, ...]) -> str | None:
        return next((name for name in self.runs if self.identities(name) == identities), None)

    def changes(self, newer: "Declaration") -> list[str]:
        """One line for each deciding setting that differs."""
        before, after = (
            d._deciding().model_dump(mode="json", exclude={"runs", "parts", "case_studies", "folds"})
            for d in (self, newer)
        )
        if self.folds != newer.folds:  # every step differs then, which says no more
            before["steps"] = after["steps"]
        return list(dict.fromkeys(_FOLD.sub("", change) for change in _changes(before, after, "")))

    def _deciding(self) -> "Declaration":
        """A final test has no rule, and its metrics are part of its protocol."""
        diagnostics = self.diagnostics if self.split == "test" else ()
        ruled = (metric for c in self.comparisons if c.thresholds for metric in c.thresholds.metrics)
        domain = only_indices_of(self.domain, (*ruled, *diagnostics))
        return self.model_copy(update={"domain": domain, "diagnostics": diagnostics})

    def _nameless(self, comparison: PlannedComparison, earlier: dict[str, str]) -> str:
        def identities(names: Iterable[str]) -> list[tuple[str, ...]]:
            return sorted(map(self.identities, names))

        rule = comparison.model_dump(mode="json", include={"thresholds", "when"}, exclude_defaults=True)
        if comparison.when and comparison.when.comparison:
            rule["when"]["comparison"] = earlier[comparison.when.comparison]
        rule.get("thresholds", {}).get("guards", []).sort(key=digest)
        candidates = [
            (self.identities(c), identities(comparison.twins.get(c, ()))) for c in comparison.candidates
        ]
        return digest([rule, identities(comparison.references), sorted(candidates)])


def declare(plan: Plan, planned: PlannedConsultation, keys: Keys, **protocol: Any) -> Declaration:
    """`protocol` is a final test's `expectation` and `checkpoints`."""
    steps = in_order(*evaluations(planned.runs.values()), *planned.conditions.values())
    part = "train" if planned.split == "holdout" else planned.split
    parts = {
        keys.identity(s) for s in steps if isinstance(s.settings, PartSettings) and s.settings.part == part
    }
    return Declaration(
        split=planned.split,
        months=planned.months,
        scheme=plan.study.splits.folds if planned.folds else None,
        folds=planned.folds,
        simulated=planned.simulated,
        domain=plan.study.domain,
        bootstrap=plan.bootstrap,
        comparisons=tuple(_by_identity(c, planned.conditions.get(c.name), keys) for c in planned.comparisons),
        runs={
            name: DeclaredRun(
                role=one.run.role, models=tuple(map(keys.identity, one.models)), members=_members(one, keys)
            )
            for name, one in planned.runs.items()
        },
        parts=tuple(sorted(parts)),
        diagnostics=planned.diagnostics,
        case_studies=tuple(plan.study.case_studies.values()),
        exploratory=planned.exploratory,
        rehearsal=plan.rehearsal,
        steps={
            s.label: _spelled_out(s, keys)
            for s in steps
            if s.kind not in ("evaluate", "wavelets", "anomalies")
        },
        **protocol,
    )


def _members(scored: ScoredRun, keys: Keys) -> tuple[str, ...]:
    if not isinstance(scored.run, EnsembleRun):
        return ()
    models = [step for step in scored.models[0].inputs["members"] if step.kind not in BASELINES]
    built_in = (member.name for member in scored.run.members if member.role == "built_in")
    return *built_in, *map(keys.identity, models)


def _by_identity(comparison: PlannedComparison, diagnostic: Step | None, keys: Keys) -> PlannedComparison:
    if not (comparison.when and diagnostic):
        return comparison
    when = comparison.when.model_copy(update={"diagnostic": keys.identity(diagnostic)})
    return comparison.model_copy(update={"when": when})


def _spelled_out(step: Step, keys: Keys) -> Json:
    fields = step.settings.model_dump(mode="json", exclude={"domain", "grid"})
    for role in (role for role in step.inputs if role not in ("fit", *IMPLIED_INPUTS)):
        fields[role] = [need.label for need in step.inputs[role]]
    if step.plugin:
        return fields | {_CODE: keys.data(step), _FILES: step.plugin.file_hashes}
    return fields | ({"data": keys.data(step)} if keys.data(step) else {})


def _changes(before: Any, after: Any, path: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        if _CODE in before and _CODE in after and before[_CODE] != after[_CODE]:
            edited = [
                file for file, sha256 in after[_FILES].items() if before.get(_FILES, {}).get(file) != sha256
            ]
            files = ", ".join(edited or after[_FILES])
            yield f"the code in {files} changed from the copy in code/{before[_CODE]}"
        is_step = path.startswith("steps.")  # another release may have spelled out more or fewer settings
        for key in before | after:
            if key not in (_CODE, _FILES) and not (is_step and key not in before.keys() & after.keys()):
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
