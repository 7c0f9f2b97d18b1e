"""Makes the step for each evaluation, ensemble and diagnostic, once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

from studyspec.language.folds import error_fold
from studyspec.language.metrics import metrics_of
from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS
from studyspec.language.study import (
    BaselineRun,
    Diagnostic,
    EnsembleRun,
    Run,
    Store,
    TrainedRun,
    trained_among,
)
from studyspec.language.windows import member_count
from studyspec.months import Months
from studyspec.plan.models import ModelFactory, with_indices
from studyspec.plan.settings import (
    STEP_KINDS,
    EnsembleSettings,
    EvaluateSettings,
    OutsideSettings,
    Part,
    Realization,
    ScoredSplit,
)
from studyspec.plan.steps import RunRef, Step, Workload
from studyspec.plan.stores import Inputs, with_fold

_PARTS: dict[ScoredSplit, Part] = {"development": "validation", "validation": "validation", "test": "test"}
"""The part that a split scores, where that is not `train`. In a fold, it is the fold's own months."""
_FORECASTERS = {"train": "network", "ensemble": "combined"}


class StepFactory(ModelFactory):
    def models(self, run: Run) -> dict[RunRef, Step]:
        return (
            {self.first_ref(run): self.ensemble(run)} if isinstance(run, EnsembleRun) else super().models(run)
        )

    def evaluations(self, run: Run, split: ScoredSplit, tail: int = TRAIN_TAIL_MONTHS) -> list[Step]:
        """One for each seed."""
        truth = self._truth(run, split)
        where = f"{self._labelled(truth)}{'' if self.fold else f' {split}'}"
        where += "" if tail == TRAIN_TAIL_MONTHS else f" of {tail} months"
        part, steps = _PARTS.get(split, "train"), []
        for ref, model in self._seeds(run):
            realizations, inputs = self._forecasting(run, model, truth, part)
            settings = EvaluateSettings(
                domain=self.study.domain if split in _PARTS else truth.domain,
                forecaster="combined" if realizations else _forecaster(run, model),
                split=split,
                holdout=run.holdout,
                tail=tail,
                realizations=realizations,
                spread=self._spread,
            )
            workload = self._scoring(run, settings, inputs["scored"][0])
            steps.append(self.once(Step(f"score {ref} on {where}", settings, inputs, workload=workload)))
        return steps

    def ensemble(self, run: EnsembleRun) -> Step:
        inputs = {"fit": (self.fit(run.stores[0]),), "members": self._member_models(run)}
        if run.dress:
            inputs["errors"] = self._for_errors()._member_models(run)
        realizations = tuple(one for one, _ in self._members(run, "train"))
        label = with_fold(f"combine {self.run_name(run)}", self.fold)
        return self.once(Step(label, EnsembleSettings(realizations=realizations, dress=run.dress), inputs))

    def diagnostic(self, diagnostic: Diagnostic) -> Step:
        label = f"diagnose {self.study.scope.label('diagnostic', diagnostic.id)}"
        stores = diagnostic.stores or (diagnostic.runs[0].stores if diagnostic.runs else self._target())
        domain, holdout = with_indices(stores[0].domain, ()), tuple(sorted(stores[0].spec.holdout))
        settings = STEP_KINDS[diagnostic.type].model_validate({"domain": domain, "holdout": holdout})
        inputs = self.data(stores, "train", "train", wavelets=True)
        if diagnostic.runs:
            inputs["model"] = tuple(self.trained(run, 0) for run in trained_among(diagnostic.runs))
        store = self.shaped(stores[0])
        workload = Workload(scored=member_count(store.spec) * domain.windows(store.train))
        return self.once(Step(label, settings, inputs, workload=workload))

    def pilot(self, run: Run, metric: str) -> Step:
        """A run's scores on the train months, for `power`. A metric of an index needs no field scored."""
        (whole,) = self.evaluations(run, "train")
        if self.study.domain.series or not metrics_of(self.study.domain)[metric].index:
            return whole
        settings = whole.settings.model_copy(
            update={"with_fields": False, "spread": self._spread and "indices"}
        )
        inputs = {role: steps for role, steps in whole.inputs.items() if role != "scored_wavelets"}
        return self.once(Step(f"{whole.label}, indices only", settings, inputs, workload=whole.workload))

    def _truth(self, run: Run, split: ScoredSplit) -> Store:
        own, target = run.stores[0], self.study.target
        is_judged = split in _PARTS or (split == "train" and own.observed)
        return (
            target
            if target and is_judged and not own.same_truth(target) and run.can_forecast(target)
            else own
        )

    def _seeds(self, run: Run) -> list[tuple[RunRef, Step | None]]:
        return list(self.models(run).items()) or [(RunRef(run.name), None)]

    def _forecasting(
        self, run: Run, model: Step | None, truth: Store, part: Part
    ) -> tuple[tuple[Realization, ...], Inputs]:
        """What must be combined, if anything, and all the inputs."""
        own = self._own_inputs(run, model, part)
        if isinstance(run, EnsembleRun):
            members = self._members(run, part)
            if run.dress:
                earlier = self._for_errors()
                dressing = earlier._own_inputs(run, None, "validation") | _by_position(
                    earlier._members(run, "validation")
                )
                own |= {f"errors.{role}": steps for role, steps in dressing.items()}
        elif truth is not run.stores[0]:
            members = [(Realization(forecaster=_forecaster(run, model)), own)]
            own = self._own_inputs(BaselineRun.on("zero", truth), model, part)
        else:
            return (), own
        return tuple(one for one, _ in members), own | _by_position(members)

    def _members(self, run: EnsembleRun, part: Part) -> list[tuple[Realization, Inputs]]:
        return [
            (
                Realization(forecaster=_forecaster(member, model), run=number),
                self._own_inputs(member, model, part),
            )
            for number, member in enumerate(run.members)
            for _, model in self._seeds(member)
        ]

    def _member_models(self, run: EnsembleRun) -> tuple[Step, ...]:
        return tuple(model for member in run.members for model in self.models(member).values())

    def _own_inputs(self, run: Run, model: Step | None, part: Part) -> Inputs:
        is_trained = isinstance(run, TrainedRun)
        wavelets = (
            run.uses_wavelets if isinstance(run, TrainedRun) else self._scores_coefficients(run.stores[0])
        )
        inputs = self.data(run.stores, "scored", part, wavelets=wavelets and (is_trained or not run.indices))
        if model:
            inputs |= {"model": (model,)} | {
                role: steps for role, steps in model.inputs.items() if role == "modes"
            }
        if self._spread:
            inputs["fitted"] = tuple(self.part(store, "train") for store in run.stores)
        if (
            model
            and isinstance(settings := model.settings, OutsideSettings)
            and isinstance(settings.meaning.base, Months)
        ):
            inputs["base"] = self.records(run.stores[0], [settings.meaning.base])
        return inputs

    def _for_errors(self) -> Self:
        return self.in_fold(error_fold(self.fold, self.study.splits, self.study.domain))

    def _scoring(self, run: Run, settings: EvaluateSettings, scored: Step) -> Workload:
        held, split = len(run.holdout), settings.split
        members = held if split == "holdout" else member_count(scored.readings[0].source.spec) - held
        months = scored.months.tail(settings.tail) if split == "train_tail" else scored.months
        return Workload(scored=members * run.domain.windows(months))

    def _scores_coefficients(self, store: Store) -> bool:
        """Other runs are transformed only where a wavelet network, a rule or a test needs them to be."""
        is_target = self.study.target and store.same_truth(self.study.target)
        has_rival = any(is_target or store in run.stores for run in self._wavelet_networks)
        return self.study.domain.in_eights and (has_rival or "coefficient_rmse" in self.study.named_metrics)

    @cached_property
    def _wavelet_networks(self) -> list[TrainedRun]:
        runs = trained_among(self.study.reached_runs())
        return [run for run in runs if run.uses_wavelets and not run.indices]

    @cached_property
    def _spread(self) -> Literal["indices", "field"] | None:
        if not self.study.probabilistic:
            return None
        return "field" if "crps" in self.study.named_metrics else "indices"

    def _target(self) -> tuple[Store, ...]:
        assert self.study.target
        return (self.study.target,)


def _forecaster(run: Run, model: Step | None) -> str:
    return _FORECASTERS.get(model.kind, model.kind) if model else run.name


def _by_position(members: Sequence[tuple[Realization, Inputs]]) -> Inputs:
    return {f"{at}.{role}": steps for at, (_, inputs) in enumerate(members) for role, steps in inputs.items()}
