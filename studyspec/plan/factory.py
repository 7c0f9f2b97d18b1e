"""Makes the step for each run, evaluation and diagnostic, once."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from studyspec.baselines import BASELINES
from studyspec.language.folds import Fold
from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS, Domain
from studyspec.language.schema.forecasts import Convention
from studyspec.language.schema.runs import Protocol, Selection, Weighted
from studyspec.language.study import Diagnostic, OutsideRun, Run, Store, TrainedRun, trained_among
from studyspec.language.windows import member_count, selection_windows, training_windows
from studyspec.plan.settings import (
    STEP_KINDS,
    BaselineSettings,
    EvaluateSettings,
    OutsideSettings,
    Part,
    ScoredSplit,
    TrainSettings,
)
from studyspec.plan.steps import RunRef, Step, Workload
from studyspec.plan.stores import StoreFactory, with_fold

_PARTS: dict[ScoredSplit, Part] = {"development": "validation", "validation": "validation", "test": "test"}
"""The part that a split scores, where that is not `train`. In a fold, it is the fold's own months."""
_FORECASTERS = {"train": "network", "outside": "outside"}


class StepFactory(StoreFactory):
    def run_name(self, run: Run) -> str:
        return run.name if run.role == "built_in" else self.study.scope.label("run", run.id)

    def models(self, run: Run) -> dict[RunRef, Step]:
        """Some built-in runs have none."""
        name, fold = self.run_name(run), self._fold_of(run)
        first = RunRef(name, fold=fold.number if fold and fold.split != "test" else None)
        if isinstance(run, TrainedRun):
            return {replace(first, replicate=n): self._network(run, n) for n in range(len(run.seeds))}
        if isinstance(run, OutsideRun):
            return {RunRef(name): self.in_fold(None).outside(run)}
        return {first: self.baseline(name, run)} if BASELINES[name].fit else {}

    def outside(self, run: OutsideRun) -> Step:
        settings = OutsideSettings(
            domain=_with_indices(run.domain, ()),
            convention=Convention(init=run.spec.init, first_lead=run.spec.first_lead),
            variable=run.spec.variable,
            index=None if run.spec.gridded else run.spec.index,
        )
        inputs, file = {"fit": (self.fit(run.stores[0]),)}, self._file(run.folder, run.spec.path)
        return self.once(Step(f"import {self.run_name(run)}", settings, inputs, file=file))

    def baseline(self, name: str, run: Run) -> Step:
        settings = BaselineSettings(domain=_with_indices(run.domain, ()), holdout=run.holdout, baseline=name)
        label = f"fit {name} on {self._labelled(run.stores[0])}"
        return self.once(Step(label, settings, self.data(run.stores, "train", "train", wavelets=False)))

    def evaluations(self, run: Run, split: ScoredSplit, tail: int = TRAIN_TAIL_MONTHS) -> list[Step]:
        """One for each seed."""
        models = self.models(run)
        kind = next((model.kind for model in models.values()), run.name)
        settings = EvaluateSettings(
            domain=self.study.domain if split in _PARTS else run.domain,
            forecaster=_FORECASTERS.get(kind, kind),
            split=split,
            holdout=run.holdout,
            tail=tail,
        )
        wavelets = run.uses_wavelets if isinstance(run, TrainedRun) else self._scores_coefficients
        data = self.data(run.stores, "scored", _PARTS.get(split, "train"), wavelets=wavelets)
        where = f"{self._labelled(run.stores[0])}{'' if self.fold else f' {split}'}"
        where += "" if tail == TRAIN_TAIL_MONTHS else f" of {tail} months"
        inputs = {ref: data | {"model": (model,)} for ref, model in models.items()} or {
            RunRef(run.name): data
        }
        workload = self._scoring(run, settings, data["scored"][0])
        return [
            self.once(Step(f"score {ref} on {where}", settings, needs, workload=workload))
            for ref, needs in inputs.items()
        ]

    def diagnostic(self, diagnostic: Diagnostic) -> Step:
        label = f"diagnose {self.study.scope.label('diagnostic', diagnostic.id)}"
        stores = diagnostic.stores or (diagnostic.runs[0].stores if diagnostic.runs else self._target())
        domain, holdout = _with_indices(stores[0].domain, ()), tuple(sorted(stores[0].spec.holdout))
        settings = STEP_KINDS[diagnostic.type].model_validate({"domain": domain, "holdout": holdout})
        inputs = self.data(stores, "train", "train", wavelets=True)
        if diagnostic.runs:
            inputs["model"] = tuple(self._network(run, 0) for run in trained_among(diagnostic.runs))
        store = self.shaped(stores[0])
        workload = Workload(scored=member_count(store.spec) * domain.windows(store.train))
        return self.once(Step(label, settings, inputs, workload=workload))

    def train_settings(self, run: TrainedRun, seed: int) -> TrainSettings:
        assert run.model
        protocol = _name_free(run)
        return TrainSettings(
            task=run.spec.task,
            domain=_with_indices(run.domain, (protocol.select.primary, *protocol.select.guards)),
            model=run.model,
            protocol=protocol,
            seed=seed,
            pooled=run.pooled,
            holdout=run.holdout,
            masks=tuple(sorted(run.spec.masks)),
            zero_inputs=run.zero_inputs,
            head=run.spec.head,
            reinitialize=tuple(sorted(run.spec.reinitialize)),
            parent_selector=run.parent_selector,
            continues=bool(run.spec.continues),
            weights_sha256=run.spec.weights.sha256 if run.spec.weights else None,
        )

    def _network(self, run: TrainedRun, replicate: int) -> Step:
        label = with_fold(f"train {RunRef(self.run_name(run), replicate)}", self._fold_of(run))
        if label in self._steps:
            return self._steps[label]
        seed = run.seeds[replicate]
        inputs = self.data(run.stores, "train", "train", wavelets=run.uses_wavelets)
        if run.selects_on == "validation":
            splits = run.stores[0].splits
            inputs |= self.data(run.stores, "validation", "validation", splits, wavelets=run.uses_wavelets)
        if parent := run.parent:
            inputs["parent"] = (
                self._network(parent, parent.seeds.index(seed) if seed in parent.seeds else 0),
            )
        settings, weights = self.train_settings(run, seed), run.spec.weights
        file = self._file(run.folder, weights.path) if weights and settings.weights_sha256 else None
        return self.once(Step(label, settings, inputs, None, file, run.plugin, self._training(run)))

    def _training(self, run: TrainedRun) -> Workload:
        training = scored = 0
        for store in map(self._cut, run.stores[: None if run.pooled else 1]):
            held = len(store.spec.holdout)
            others = member_count(store.spec) - held
            training += others * training_windows(run, store)
            scored += (held if run.selects_on == "holdout" else others) * selection_windows(run, store)
        return Workload(training, scored)

    def _scoring(self, run: Run, settings: EvaluateSettings, scored: Step) -> Workload:
        held, split = len(run.holdout), settings.split
        members = held if split == "holdout" else member_count(scored.readings[0].source.spec) - held
        months = scored.months.tail(settings.tail) if split == "train_tail" else scored.months
        return Workload(scored=members * run.domain.windows(months))

    @cached_property
    def _scores_coefficients(self) -> bool:
        """Other runs are transformed only where a wavelet network, a rule or a test needs them to be."""
        study, final = self.study, self.study.spec.final_test
        metrics = [*(final.metrics if final else ())]
        for consultation in study.consultations.values():
            metrics += [metric for c in consultation.comparisons for metric in c.thresholds.metrics]
            metrics += consultation.spec.diagnostics
        return "coefficient_rmse" in metrics or any(
            r.uses_wavelets for r in trained_among(study.reached_runs())
        )

    def _file(self, folder: Path, path: str) -> Path:
        """Beside the spec, or else under the data folder."""
        beside = folder / Path(path).expanduser()
        return beside if beside.exists() or self.folder is None else self.folder / path

    def _fold_of(self, run: Run) -> Fold | None:
        """None for a run that is the same in every fold."""
        cut = (self._cut(store).fold for ancestor in run.lineage() for store in ancestor.stores)
        return self.fold and next(filter(None, cut), None)

    def _target(self) -> tuple[Store, ...]:
        assert self.study.target
        return (self.study.target,)


def _name_free(run: TrainedRun) -> Protocol:
    """The run's protocol without prose or store names, and with each setting spelled one way."""
    select, sampling = run.spec.select, run.spec.sampling
    if isinstance(sampling, Weighted) and run.pooled:
        shares = {str(position): sampling.weighted[name] for position, name in enumerate(run.spec.pool)}
        sampling = Weighted(weighted=shares)
    select = Selection(
        split=select.split, metric=select.primary, guards=tuple(sorted(select.guards)), months=select.months
    )
    return run.protocol.model_copy(update={"select": select, "sampling": sampling})


def _with_indices(domain: Domain, metrics: tuple[str, ...]) -> Domain:
    """The domain with only the indices that a step uses, so that adding another retrains nothing."""
    used = {
        name: box
        for name, box in domain.indices.items()
        if name == "nino34" or any(metric.startswith(f"{name}_") for metric in metrics)
    }
    return domain.model_copy(update={"indices": used})
