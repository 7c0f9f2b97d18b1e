"""A compiled study: which steps make each run, and which runs each consultation needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from studyspec.language.folds import Fold
from studyspec.language.schema.base import Section
from studyspec.language.schema.rules import Bootstrap, Condition, Thresholds
from studyspec.language.study import Run, Store, Study
from studyspec.months import Months
from studyspec.plan.settings import ScoredSplit
from studyspec.plan.steps import RunRef, Step, in_order


class PlannedComparison(Section):
    """It names its runs. A final test has no thresholds."""

    name: str
    reference: str
    further: tuple[str, ...] = ()
    """More references, each of which a candidate must beat too."""
    candidates: tuple[str, ...]
    twins: dict[str, tuple[str, ...]] = {}
    thresholds: Thresholds | None = None
    when: Condition | None = None

    @property
    def references(self) -> tuple[str, ...]:
        return self.reference, *self.further

    @property
    def runs(self) -> list[str]:
        twins = (twin for twins in self.twins.values() for twin in twins)
        return list(dict.fromkeys([*self.references, *self.candidates, *twins]))


@dataclass(frozen=True, eq=False)
class ScoredRun:
    """A run on one split."""

    name: str
    run: Run
    models: tuple[Step, ...]
    by_seed: tuple[tuple[Step, ...], ...]
    """Each seed's evaluations, one for each fold."""

    @property
    def evaluations(self) -> list[Step]:
        return [step for folds in self.by_seed for step in folds]


@dataclass(frozen=True, eq=False)
class PlannedRun:
    name: str
    models: Mapping[RunRef, Step]
    checks: tuple[ScoredRun, ...]
    """The run and the baselines on its selection data and its held-out members, which costs no look."""


@dataclass(frozen=True, eq=False)
class PlannedConsultation:
    """A consultation, or the final test."""

    name: str
    split: ScoredSplit
    months: Months
    simulated: bool
    comparisons: tuple[PlannedComparison, ...]
    runs: Mapping[str, ScoredRun]
    baselines: tuple[str, ...]
    """The runs that are scored beside every comparison."""
    diagnostics: tuple[str, ...]
    exploratory: bool = False
    conditions: Mapping[str, Step] = field(default_factory=dict)
    """By comparison, the diagnostic that its `when` reads."""
    power: Mapping[str, Step] = field(default_factory=dict)
    folds: tuple[Fold, ...] = ()

    @property
    def preparations(self) -> list[Step]:
        return [*self.conditions.values(), *self.power.values()]

    def with_first_seed(self) -> "PlannedConsultation":
        runs = {
            n: replace(run, models=run.models[:1], by_seed=run.by_seed[:1]) for n, run in self.runs.items()
        }
        return replace(self, runs=runs)

    def runs_of(self, comparisons: Iterable[PlannedComparison]) -> list[ScoredRun]:
        names = [name for comparison in comparisons for name in comparison.runs]
        return [self.runs[name] for name in dict.fromkeys([*names, *self.baselines])]


@dataclass(frozen=True, eq=False)
class Plan:
    study: Study
    rehearsal: bool
    bootstrap: Bootstrap
    store_names: Mapping[Store, str]
    stores: Mapping[str, Store]
    """The stores as they are built, which in a rehearsal is not as they were declared."""
    runs: Mapping[Run, PlannedRun]
    diagnostics: Mapping[str, Step]
    development: Mapping[str, ScoredRun]
    """Folds inside the train months, which cost no look."""
    consultations: Mapping[str, PlannedConsultation]
    test: PlannedConsultation | None

    def training(self, runs: Iterable[Run]) -> list[Step]:
        """The steps that train these runs and their ancestors, and score them where that is free."""
        planned = [self.runs[a] for run in runs for a in run.lineage() if a in self.runs]
        return [step for run in planned for step in (*run.models.values(), *evaluations(run.checks))]

    def goals(
        self, consultation: PlannedConsultation, comparisons: Iterable[PlannedComparison]
    ) -> list[Step]:
        """All that these comparisons need."""
        runs = consultation.runs_of(comparisons)
        return [*self.training(one.run for one in runs), *evaluations(runs), *consultation.preparations]

    def certain_goals(self, consultation: PlannedConsultation) -> list[Step]:
        """What a consultation needs whatever its conditions turn out to be."""
        return self.goals(consultation, (c for c in consultation.comparisons if self.rehearsal or not c.when))

    def unconsulted(self) -> list[Step]:
        """The goals that belong to no consultation."""
        scored = [one.run for c in self.consultations.values() for one in c.runs.values()]
        consulted = {ancestor for run in scored for ancestor in run.lineage()}
        runs = [*self.study.runs, *filter(None, [self.study.final_model]), *self.study.final_references]
        own = [self.diagnostics[self.study.scope.label("diagnostic", d.id)] for d in self.study.diagnostics]
        return [*self.training(run for run in runs if run not in consulted), *own]

    def steps(self) -> list[Step]:
        """Every step of every branch, short of the final test."""
        consulted = [step for c in self.consultations.values() for step in self.goals(c, c.comparisons)]
        free = [*self.diagnostics.values(), *evaluations(self.development.values())]
        return in_order(*self.training(self.runs), *consulted, *free)


def evaluations(runs: Iterable[ScoredRun]) -> list[Step]:
    return [step for run in runs for step in run.evaluations]
