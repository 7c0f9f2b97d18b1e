"""The entries that rest on per-window records: a conclusion, a later description, a rebuild and a test."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

from studyspec.audit.governance.judgement import Judge
from studyspec.audit.governance.post_hoc import post_hoc
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger import events
from studyspec.audit.statistics.methods import METHODS
from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.statistics.scores import scores
from studyspec.audit.storage.artifacts import Artifact, Pin
from studyspec.audit.storage.workspace import Workspace
from studyspec.months import Months
from studyspec.plan.declaration import Declaration
from studyspec.plan.keys import Keys
from studyspec.plan.plan import PlannedComparison, ScoredRun, evaluations
from studyspec.plan.steps import Step, in_order
from studyspec.plan.summaries import DiagnosticSummary, ModelSummary


class _Common(TypedDict):
    study: str
    months: Months | None
    digest: str
    declaration: Declaration
    evaluations: dict[str, tuple[tuple[Pin, ...], ...]]
    pins: dict[str, Pin]


@dataclass(frozen=True)
class BuiltRuns:
    """Runs of one declaration whose evaluations exist."""

    state: StudyState
    declaration: Declaration
    keys: Keys
    runs: Sequence[ScoredRun]
    preparations: Sequence[Step] = ()

    def conclude(self) -> events.Concluded | PlannedComparison:
        """Or else the next comparison that must be scored."""
        ledger, method = self.state.ledger, max(METHODS)
        registration, _ = ledger.registrations[self.state.digest(self.declaration)]
        past = ledger.before(registration)
        seen = post_hoc(self.declaration, past, self.checkpoints, self._stats, self.state.workspace)
        judgement = Judge(self.declaration, METHODS[method], self._stats, seen).walk(self._measure)
        if isinstance(judgement, PlannedComparison):
            return judgement
        outcome = judgement.deciding.outcome
        return events.Concluded(
            **self._common, method=method, judgement=judgement, checkpoints=self.checkpoints, outcome=outcome
        )

    def test(self) -> events.Tested:
        judgement = Judge(self.declaration, METHODS[max(METHODS)], self._stats).walk(float)
        assert not isinstance(judgement, PlannedComparison)
        return events.Tested(
            **self._common, method=max(METHODS), judgement=judgement, checkpoints=self.checkpoints
        )

    def describe(self, ended: events.Concluded, added: events.Additions) -> events.Described:
        judgement = Judge(self.declaration, METHODS[ended.method], self._stats).describe(added.metrics)
        return events.Described(
            **self._common,
            method=ended.method,
            judgement=judgement,
            checkpoints=self.checkpoints,
            added=added,
        )

    def rebuild(self, ended: events.Concluded) -> events.Rebuilt:
        entry = events.Rebuilt(**self._common, runs=())
        return entry.model_copy(update={"runs": tuple(reproductions(entry, ended, self.state.workspace))})

    @cached_property
    def checkpoints(self) -> dict[str, tuple[str, ...]]:
        return {
            run.name: weights(self.state.artifacts(run.models, self.keys)) for run in self.runs if run.models
        }

    @cached_property
    def _stats(self) -> dict[str, list[WindowStats]]:
        return {
            run.name: [WindowStats.of_folds(self.state.artifacts(folds, self.keys)) for folds in run.by_seed]
            for run in self.runs
        }

    @property
    def _common(self) -> _Common:
        pins = pins_of(self.state, [*evaluations(self.runs), *self.preparations], self.keys)
        return _Common(
            study=self.state.name,
            months=self.declaration.observed_months,
            digest=self.state.digest(self.declaration),
            declaration=self.declaration.model_copy(update={"steps": {}}),
            evaluations={
                run.name: tuple(
                    tuple(pins[self.keys.identity(step)] for step in folds) for folds in run.by_seed
                )
                for run in self.runs
            },
            pins=pins,
        )

    def _measure(self, identity: str) -> float:
        steps = (step for step in self.preparations if self.keys.identity(step) == identity)
        return next(self.state.artifacts(steps, self.keys)).summary(DiagnosticSummary).value


def pins_of(state: StudyState, goals: Iterable[Step], keys: Keys) -> dict[str, Pin]:
    return {found.manifest.identity: found.pin for found in state.artifacts(in_order(*goals), keys)}


def weights(models: Iterable[Artifact]) -> tuple[str, ...]:
    """The hashes of their selected checkpoints, which are checked against the files that are at hand."""
    found: list[str] = []
    for model in models:
        summary = model.summary(ModelSummary)
        if model.has(summary.best.file):
            model.path(summary.best.file)
        found += summary.weights
    return tuple(found)


def models_of(entry: events.Evaluated, name: str, workspace: Workspace) -> list[Artifact]:
    return [workspace.pinned(entry.pins[identity]) for identity in entry.declaration.runs[name].models]


def reproductions(
    entry: events.Rebuilt, ended: events.Concluded, workspace: Workspace
) -> Iterator[events.Reproduction]:
    for name, seeds in entry.evaluations.items():
        original = ended.declaration.name_of(entry.declaration.identities(name))
        assert original
        models = models_of(entry, name, workspace)
        differences: dict[str, float] = {}
        for pair in zip(seeds, ended.evaluations[original], strict=True):
            ours, theirs = (_scores(folds, ended.declaration, workspace) for folds in pair)
            for metric in (metric for metric in ours if metric in theirs):
                differences[metric] = max(differences.get(metric, 0.0), abs(ours[metric] - theirs[metric]))
        identical = weights(models) == ended.checkpoints[original] if models else None
        yield events.Reproduction(run=name, identical=identical, differences=differences)


def _scores(folds: Sequence[Pin], declared: Declaration, workspace: Workspace) -> Mapping[str, float]:
    """Git does not keep the records of simulations, so those are not compared."""
    if declared.split == "holdout":
        return {}
    stats = WindowStats.of_folds(map(workspace.pinned, folds))
    return {metric: value for metric, value in scores(stats, declared.domain).items() if value is not None}
