"""From a study to its plan. Compiling reads no data."""

from dataclasses import replace
from pathlib import Path

from studyspec.language.schema.runs import BUILT_IN_RUNS
from studyspec.language.study import Comparison, Consultation, Run, Store, Study
from studyspec.plan import rehearsal
from studyspec.plan.factory import StepFactory
from studyspec.plan.plan import (
    Entrant,
    Plan,
    PlannedComparison,
    PlannedConsultation,
    PlannedRun,
    PlannedTest,
)
from studyspec.plan.settings import PowerSettings, ScoredSplit
from studyspec.plan.steps import Step

_UNTRAINED = ("persistence", "zero")


def compile_plan(study: Study, data: Path | None = None, *, rehearse: bool = False) -> Plan:
    return _Compiler(study, data, rehearse).plan()


class _Compiler:
    def __init__(self, study: Study, data: Path | None, rehearse: bool) -> None:
        self.study, self.rehearse = study, rehearse
        self.steps = (rehearsal.RehearsalFactory if rehearse else StepFactory)(study, data)
        resamples = (
            min(study.bootstrap.resamples, rehearsal.RESAMPLES) if rehearse else study.bootstrap.resamples
        )
        self.bootstrap = study.bootstrap.model_copy(update={"resamples": resamples})
        self._entrants: dict[tuple[Step, ...], Entrant] = {}

    def plan(self) -> Plan:
        study = self.study
        if study.target:
            self.steps.store_name(study.target)  # this study's cut keeps the plain name
        runs = {run: self._run(run) for run in study.reached_runs() if run.role != "built_in"}
        consultations = {name: self._consultation(c) for name, c in study.consultations.items()}
        conditions = [pair.diagnostic for c in study.consultations.values() for pair in c.comparisons]
        diagnostics = {
            study.scope.label("diagnostic", diagnostic.id): self.steps.diagnostic(diagnostic)
            for diagnostic in [*study.diagnostics, *filter(None, conditions)]
        }
        test = self._test()
        stores = {name: self.steps.shaped(store) for store, name in self.steps.store_names.items()}
        return Plan(
            study,
            self.rehearse,
            self.bootstrap,
            self.steps.store_names,
            stores,
            runs,
            diagnostics,
            consultations,
            test,
        )

    def _run(self, run: Run) -> PlannedRun:
        checks: tuple[Entrant, ...] = ()
        split = run.spec.select.split
        if run.selects_on and split != "validation" and len(run.spec.pool) < 2:
            checks = (self._entrant(run, split), *self._built_in(_UNTRAINED, run.stores[0], split))
        return PlannedRun(self.steps.run_name(run), run, self.steps.models(run), checks)

    def _consultation(self, consultation: Consultation) -> PlannedConsultation:
        split = consultation.spec.split
        truth = consultation.comparisons[0].reference.stores[0]
        looks = split == "validation"
        return PlannedConsultation(
            declared=consultation,
            truth=self.steps.shaped(truth),
            months=self.study.splits.validation if looks else self.steps.shaped(truth).train,
            comparisons=tuple(self._comparison(comparison, split) for comparison in consultation.comparisons),
            baselines=self._built_in(
                BUILT_IN_RUNS if looks else _UNTRAINED, self._target() if looks else truth, split
            ),
            power=self._power(consultation) if looks else None,
        )

    def _comparison(self, comparison: Comparison, split: ScoredSplit) -> PlannedComparison:
        return PlannedComparison(
            declared=comparison,
            reference=self._entrant(comparison.reference, split),
            candidates=tuple(self._entrant(run, split) for run in comparison.candidates),
            twins=tuple(self._entrant(run, split) for run in comparison.twins),
            diagnostic=self.steps.diagnostic(comparison.diagnostic) if comparison.diagnostic else None,
        )

    def _power(self, consultation: Consultation) -> Step:
        settings = PowerSettings(
            domain=self.study.domain,
            windows=self.study.domain.windows(self.study.splits.validation),
            candidates=sum(len(comparison.candidates) for comparison in consultation.comparisons),
            thresholds=consultation.comparisons[0].thresholds,
            bootstrap=self.bootstrap,
        )
        pilots = self._built_in(("lim", "persistence"), self._target(), "train")
        inputs = {"pilot": tuple(pilot.evaluations[0] for pilot in pilots)}
        return self.steps.step(f"estimate the power of {consultation.name}", settings, inputs)

    def _test(self) -> PlannedTest | None:
        run, months = self.study.final_model, self.study.splits.test
        if run is None or months is None:
            return None
        model = self._entrant(run, "test")
        first_seed = replace(model, models=model.models[:1], evaluations=model.evaluations[:1])
        others = tuple(name for name in BUILT_IN_RUNS if name != model.name)
        truth = self._target()
        return PlannedTest(
            self.steps.shaped(truth), months, first_seed, self._built_in(others, truth, "test")
        )

    def _built_in(self, names: tuple[str, ...], store: Store, split: ScoredSplit) -> tuple[Entrant, ...]:
        return tuple(self._entrant(Run.built_in(name, store), split) for name in names)

    def _entrant(self, run: Run, split: ScoredSplit) -> Entrant:
        evaluations = self.steps.evaluations(run, split)
        entrant = Entrant(self.steps.run_name(run), run, self.steps.models(run), evaluations)
        return self._entrants.setdefault(evaluations, entrant)

    def _target(self) -> Store:
        assert self.study.target
        return self.study.target
