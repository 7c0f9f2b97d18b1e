"""From a study to its plan. Compiling reads no data."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from studyspec.baselines import BASELINES
from studyspec.language.folds import folds_of, issue_months
from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS
from studyspec.language.schema.rules import Thresholds
from studyspec.language.schema.stores import Simulator, StoreSpec
from studyspec.language.study import (
    FINAL_TEST,
    BaselineRun,
    Comparison,
    Consultation,
    EnsembleRun,
    Run,
    Store,
    Study,
    TrainedRun,
)
from studyspec.language.windows import can_dress, fits_in
from studyspec.plan import optional, rehearsal
from studyspec.plan.factory import StepFactory
from studyspec.plan.plan import Plan, PlannedComparison, PlannedConsultation, PlannedRun, ScoredRun
from studyspec.plan.settings import PowerSettings, ScoredSplit
from studyspec.plan.steps import RunRef, Step


def compile_plan(study: Study, data: Path | None = None, *, rehearse: bool = False) -> Plan:
    missing = [] if rehearse else optional.missing_forecasts(study, data)
    return _Compiler(optional.without(study, missing), data, rehearse).plan()


class _Compiler:
    def __init__(self, study: Study, data: Path | None, rehearse: bool) -> None:
        self.study, self.rehearse = study, rehearse
        self.steps = (rehearsal.RehearsalFactory if rehearse else StepFactory)(study, data)
        resamples = (
            min(study.bootstrap.resamples, rehearsal.RESAMPLES) if rehearse else study.bootstrap.resamples
        )
        self.bootstrap = study.bootstrap.model_copy(update={"resamples": resamples})
        self.unfitted = tuple(name for name in study.baselines if not BASELINES[name].spread)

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
        test, development, names = self._test(), self._development(runs), self.steps.store_names
        stores = {name: self.steps.shaped(store) for store, name in names.items()}
        return Plan(
            study,
            self.rehearse,
            self.bootstrap,
            names,
            stores,
            runs,
            diagnostics,
            development,
            consultations,
            test,
        )

    def _run(self, run: Run) -> PlannedRun:
        models, checks = self._models(run, "validation"), list[ScoredRun]()
        if isinstance(run, TrainedRun) and run.forecasts and not any(ref.fold for ref in models):
            runs = [run, *self._built_in(self.unfitted, run.stores[0])]
            if run.selects_on == "train_tail":
                checks += self._scored(runs, "train_tail", run.spec.select.months).values()
            checks += self._scored(runs, "holdout").values() if run.holdout else ()
        return PlannedRun(self.steps.run_name(run), models, tuple(checks))

    def _development(self, runs: Iterable[Run]) -> dict[str, ScoredRun]:
        """The baselines, and each run that is fitted here, forecasts the target and has room in the folds."""
        study = self.study
        folds, target = folds_of(study.splits, study.domain, "development"), study.target
        if not (folds and target):
            return {}

        def is_able(run: Run) -> bool:
            if isinstance(run, EnsembleRun):
                return all(map(is_able, run.members)) and all(
                    not run.dress or can_dress(run, f, study) for f in folds
                )
            if not isinstance(run, TrainedRun):
                return run.role == "built_in"
            judged = run.stores[0].same_truth(target) or run.can_forecast(target)
            observed = all(store.observed for store in run.stores)
            return run.forecasts and judged and observed and all(fits_in(run, fold) for fold in folds)

        able = filter(is_able, runs)
        return self._scored([*able, *self._built_in(self.study.baselines, target)], "development")

    def _consultation(self, consultation: Consultation) -> PlannedConsultation:
        spec, comparisons = consultation.spec, consultation.comparisons
        looks = spec.split == "validation"
        truth = self._target() if looks else comparisons[0].references[0].stores[0]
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
            power=self._powers(consultation) if looks else {},
            folds=folds_of(self.study.splits, self.study.domain, "validation") if looks else (),
        )

    def _comparison(self, comparison: Comparison) -> PlannedComparison:
        name, others = self.steps.run_name, (*comparison.references, *comparison.twins)
        twins = {name(c): tuple(name(t) for t in others if t.is_twin_of(c)) for c in comparison.candidates}
        return PlannedComparison(
            name=comparison.name,
            reference=name(comparison.references[0]),
            further=tuple(map(name, comparison.references[1:])),
            candidates=tuple(map(name, comparison.candidates)),
            twins={candidate: names for candidate, names in twins.items() if names},
            thresholds=comparison.thresholds,
            when=comparison.spec.when,
        )

    def _powers(self, consultation: Consultation) -> dict[str, Step]:
        """One for each primary. Where there are several, each is named for its first comparison."""
        rules = {c.thresholds.primary: c for c in reversed(consultation.comparisons)}.values()
        firsts = [comparison for comparison in consultation.comparisons if comparison in rules]
        named = {consultation.name + (f", {c.name}" if len(firsts) > 1 else ""): c for c in firsts}
        return {name: self._power(name, consultation, first.thresholds) for name, first in named.items()}

    def _power(self, name: str, consultation: Consultation, rule: Thresholds) -> Step:
        issued = issue_months(self.study.splits, self.study.domain, "validation")
        settings = PowerSettings(
            domain=self.study.domain,
            windows=len(issued),
            counted=sum(map(rule.primary.counts, issued)),
            candidates=len({run for comparison in consultation.comparisons for run in comparison.candidates}),
            thresholds=rule,
            bootstrap=self.bootstrap,
        )
        steps, store = (self.steps, self._target()) if self.study.splits.train else self._synthetic_pilot
        runs = self._built_in(("lim", "persistence"), store)
        pilots = tuple(steps.pilot(run, rule.primary.metric) for run in runs)
        return self.steps.once(Step(f"estimate the power of {name}", settings, {"pilot": pilots}))

    @cached_property
    def _synthetic_pilot(self) -> tuple[StepFactory, Store]:
        """Without train months, no observed month may be scored before the look."""
        steps, spec = StepFactory(self.study, None), StoreSpec(simulator=Simulator(), allowed_use="observed")
        spec = spec.model_copy(update={"series": self._target().spec.series})
        store = replace(self._target(), spec=spec, matched_to=None)
        steps.store_names[store] = "a synthetic ocean"
        return steps, store

    def _test(self) -> PlannedConsultation | None:
        run, months, final = self.study.final_model, self.study.splits.test, self.study.spec.final_test
        if run is None or months is None or final is None:
            return None
        model, truth = self.steps.run_name(run), self._target()
        everyone = [run, *self.study.final_references, *self._built_in(self.study.baselines, truth)]
        runs = self._scored(everyone, "test")
        comparisons = tuple(
            PlannedComparison(name=n, reference=n, candidates=(model,)) for n in runs if n != model
        )
        simulated, folds = (
            self.steps.shaped(truth).spec.simulated,
            folds_of(self.study.splits, self.study.domain, "test"),
        )
        return PlannedConsultation(
            FINAL_TEST,
            "test",
            months,
            simulated,
            comparisons,
            runs,
            (),
            self.study.final_metrics,
            folds=folds,
        )

    def _built_in(self, names: Iterable[str], store: Store) -> list[Run]:
        return [BaselineRun.on(name, store) for name in names]

    def _models(self, run: Run, split: ScoredSplit) -> dict[RunRef, Step]:
        found = {
            ref: step for steps in self.steps.each_fold(split) for ref, step in steps.models(run).items()
        }
        return dict(sorted(found.items(), key=lambda item: item[0].replicate))

    def _scored(
        self, runs: Iterable[Run], split: ScoredSplit, tail: int = TRAIN_TAIL_MONTHS
    ) -> dict[str, ScoredRun]:
        scored = {}
        for run in runs:
            name, by_fold = (
                self.steps.run_name(run),
                [s.evaluations(run, split, tail) for s in self.steps.each_fold(split)],
            )
            scored[name] = ScoredRun(
                name, run, tuple(self._models(run, split).values()), tuple(zip(*by_fold, strict=True))
            )
        return scored

    def _target(self) -> Store:
        assert self.study.target
        return self.study.target
