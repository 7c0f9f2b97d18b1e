"""A compiled study: which steps make each run, and which runs each consultation needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from studyspec.language.schema.rules import Bootstrap
from studyspec.language.study import Comparison, Consultation, Run, Store, Study
from studyspec.months import Months
from studyspec.plan.settings import ScoredSplit
from studyspec.plan.steps import Step, in_order


@dataclass(frozen=True, eq=False)
class Entrant:
    """A run on one split, with a step for each of its seeds. `persistence` and `zero` have no model."""

    name: str
    run: Run
    models: tuple[Step, ...]
    evaluations: tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class PlannedRun:
    name: str
    run: Run
    models: tuple[Step, ...]
    checks: tuple[Entrant, ...]
    """The run and the baselines on its selection data, where that costs no look."""


@dataclass(frozen=True, eq=False)
class PlannedComparison:
    declared: Comparison
    reference: Entrant
    candidates: tuple[Entrant, ...]
    twins: tuple[Entrant, ...]
    diagnostic: Step | None

    @property
    def entrants(self) -> tuple[Entrant, ...]:
        return (self.reference, *self.candidates, *self.twins)


@dataclass(frozen=True, eq=False)
class PlannedConsultation:
    declared: Consultation
    truth: Store
    months: Months
    comparisons: tuple[PlannedComparison, ...]
    baselines: tuple[Entrant, ...]
    power: Step | None

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def split(self) -> ScoredSplit:
        return self.declared.spec.split

    @property
    def entrants(self) -> list[Entrant]:
        compared = [entrant for comparison in self.comparisons for entrant in comparison.entrants]
        return list(dict.fromkeys([*compared, *self.baselines]))

    @property
    def preparations(self) -> list[Step]:
        """The diagnostics that its conditions read, and its power estimate."""
        return list(filter(None, [*(comparison.diagnostic for comparison in self.comparisons), self.power]))


@dataclass(frozen=True, eq=False)
class PlannedTest:
    truth: Store
    months: Months
    model: Entrant
    baselines: tuple[Entrant, ...]

    @property
    def entrants(self) -> list[Entrant]:
        return list(dict.fromkeys([self.model, *self.baselines]))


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
    consultations: Mapping[str, PlannedConsultation]
    test: PlannedTest | None

    def training(self, runs: Iterable[Run]) -> list[Step]:
        """The steps that train these runs and their ancestors, and score them where that is free."""
        planned = [self.runs[a] for run in runs for a in reversed(list(run.lineage())) if a in self.runs]
        return [step for run in planned for step in (*run.models, *evaluations(run.checks))]

    def scoring(self, entrants: Sequence[Entrant]) -> list[Step]:
        """The steps that train these entrants, and then score them on their split."""
        return [*self.training(entrant.run for entrant in entrants), *evaluations(entrants)]

    def unconsulted(self) -> list[Step]:
        """The goals that belong to no consultation."""
        entrants = [entrant for c in self.consultations.values() for entrant in c.entrants]
        consulted = {ancestor for entrant in entrants for ancestor in entrant.run.lineage()}
        runs = [*self.study.runs, *([self.test.model.run] if self.test else [])]
        own = [self.diagnostics[self.study.scope.label("diagnostic", d.id)] for d in self.study.diagnostics]
        return [*self.training(run for run in runs if run not in consulted), *own]

    def steps(self) -> list[Step]:
        """Every step of every branch, short of the final test."""
        consulted = [
            s for c in self.consultations.values() for s in (*evaluations(c.entrants), *c.preparations)
        ]
        return in_order(*self.training(self.runs), *consulted, *self.diagnostics.values())


def evaluations(entrants: Iterable[Entrant]) -> list[Step]:
    return [step for entrant in entrants for step in entrant.evaluations]


def replicate_name(name: str, position: int) -> str:
    """A run's first seed goes by the run's name, and the others by `name#2`, `name#3` and so on."""
    return f"{name}#{position + 1}" if position else name
