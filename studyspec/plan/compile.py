"""From a study to its plan. Compiling reads no data."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from studyspec.baselines import BASELINES
from studyspec.language.study import (
    FINAL_TEST,
    BaselineRun,
    Comparison,
    Consultation,
    NetworkRun,
    Run,
    Store,
    Study,
)
from studyspec.plan import rehearsal
from studyspec.plan.factory import StepFactory
from studyspec.plan.plan import Plan, PlannedComparison, PlannedConsultation, PlannedRun, ScoredRun
from studyspec.plan.settings import PowerSettings, ScoredSplit
from studyspec.plan.steps import Step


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
        self.unfitted = tuple(name for name in study.baselines if not BASELINES[name].fit)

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
        test, names = self._test(), self.steps.store_names
        stores = {name: self.steps.shaped(store) for store, name in names.items()}
        return Plan(
            study, self.rehearse, self.bootstrap, names, stores, runs, diagnostics, consultations, test
        )

    def _run(self, run: Run) -> PlannedRun:
        splits: dict[ScoredSplit, bool] = {}
        if isinstance(run, NetworkRun) and run.selects_on and not run.pooled:
            splits = {"train_tail": run.selects_on == "train_tail", "holdout": bool(run.holdout)}
        checks = [
            scored
            for split in filter(splits.__getitem__, splits)
            for scored in self._scored([run, *self._built_in(self.unfitted, run.stores[0])], split).values()
        ]
        return PlannedRun(self.steps.run_name(run), self.steps.models(run), tuple(checks))

    def _consultation(self, consultation: Consultation) -> PlannedConsultation:
        spec, comparisons = consultation.spec, consultation.comparisons
        looks = spec.split == "validation"
        truth = self._target() if looks else comparisons[0].reference.stores[0]
        baselines = self.study.baselines if looks else self.unfitted
        runs = [
            *(run for comparison in comparisons for run in comparison.runs),
            *self._built_in(baselines, truth),
        ]
        return PlannedConsultation(
            name=consultation.name,
            split=spec.split,
            months=self.study.splits.validation if looks else self.steps.shaped(truth).train,
            simulated=self.steps.shaped(truth).spec.simulated,
            comparisons=tuple(map(self._comparison, comparisons)),
            runs=self._scored(runs, spec.split),
            baselines=baselines,
            diagnostics=spec.diagnostics,
            exploratory=spec.exploratory,
            conditions={c.name: self.steps.diagnostic(c.diagnostic) for c in comparisons if c.diagnostic},
            power=self._power(consultation) if looks else None,
        )

    def _comparison(self, comparison: Comparison) -> PlannedComparison:
        name, others = self.steps.run_name, (comparison.reference, *comparison.twins)
        twins = {name(c): tuple(name(t) for t in others if t.is_twin_of(c)) for c in comparison.candidates}
        return PlannedComparison(
            name=comparison.name,
            reference=name(comparison.reference),
            candidates=tuple(map(name, comparison.candidates)),
            twins={candidate: names for candidate, names in twins.items() if names},
            thresholds=comparison.thresholds,
            when=comparison.spec.when,
        )

    def _power(self, consultation: Consultation) -> Step:
        settings = PowerSettings(
            domain=self.study.domain,
            windows=self.study.domain.windows(self.study.splits.validation),
            candidates=sum(len(comparison.candidates) for comparison in consultation.comparisons),
            thresholds=consultation.comparisons[0].thresholds,
            bootstrap=self.bootstrap,
        )
        pilots = self._scored(self._built_in(("lim", "persistence"), self._target()), "train").values()
        inputs = {"pilot": tuple(pilot.evaluations[0] for pilot in pilots)}
        return self.steps.once(Step(f"estimate the power of {consultation.name}", settings, inputs))

    def _test(self) -> PlannedConsultation | None:
        run, months, final = self.study.final_model, self.study.splits.test, self.study.spec.final_test
        if run is None or months is None or final is None:
            return None
        model, truth = self.steps.run_name(run), self._target()
        others = tuple(name for name in self.study.baselines if name != model)
        runs = self._scored([run, *self._built_in(others, truth)], "test")
        runs[model] = replace(runs[model], models=runs[model].models[:1], by_seed=runs[model].by_seed[:1])
        comparisons = tuple(PlannedComparison(name=n, reference=n, candidates=(model,)) for n in others)
        simulated = self.steps.shaped(truth).spec.simulated
        return PlannedConsultation(
            FINAL_TEST, "test", months, simulated, comparisons, runs, (), final.metrics
        )

    def _built_in(self, names: Iterable[str], store: Store) -> list[Run]:
        return [BaselineRun.on(name, store) for name in names]

    def _scored(self, runs: Iterable[Run], split: ScoredSplit) -> dict[str, ScoredRun]:
        scored = {}
        for run in runs:
            name, models = self.steps.run_name(run), tuple(self.steps.models(run).values())
            scored[name] = ScoredRun(name, run, models, self.steps.evaluations(run, split))
        return scored

    def _target(self) -> Store:
        assert self.study.target
        return self.study.target
