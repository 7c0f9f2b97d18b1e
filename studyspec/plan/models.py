"""Makes the step that fits or imports each run, once."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

from studyspec.baselines import BASELINES
from studyspec.hashing import Json
from studyspec.language.folds import Fold
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.forecasts import Convention, ForecastContents, ForecastMeaning
from studyspec.language.schema.models import AnalogSpec, ModelSpec, Modes
from studyspec.language.schema.runs import Protocol, Selection, Weighted
from studyspec.language.study import OutsideRun, Run, TrainedRun
from studyspec.language.windows import member_count, selection_windows, training_windows
from studyspec.plan.optional import find_file
from studyspec.plan.settings import (
    BaselineSettings,
    EstimatorSettings,
    InputView,
    ModelSettings,
    OutsideSettings,
    TrainSettings,
)
from studyspec.plan.steps import RunRef, Step, Workload
from studyspec.plan.stores import Inputs, StoreFactory, with_fold


class ModelFactory(StoreFactory):
    def run_name(self, run: Run) -> str:
        return run.name if run.role == "built_in" else self.study.scope.label("run", run.id)

    def first_ref(self, run: Run) -> RunRef:
        fold = self._fold_of(run)
        return RunRef(self.run_name(run), fold=fold.number if fold and fold.split != "test" else None)

    def models(self, run: Run) -> dict[RunRef, Step]:
        """Some built-in runs have none."""
        first = self.first_ref(run)
        if isinstance(run, TrainedRun):
            return {replace(first, replicate=n): self.trained(run, n) for n in range(len(run.seeds))}
        if isinstance(run, OutsideRun):
            return {RunRef(first.name): self.outside(run)}
        return {first: self.baseline(run.name, run)} if BASELINES[run.name].fit else {}

    def outside(self, run: OutsideRun) -> Step:
        spec, whole = run.spec, self.in_fold(None)
        settings = OutsideSettings(
            domain=with_indices(run.domain, ()),
            convention=Convention(init=spec.init, first_lead=spec.first_lead),
            index=next(iter(run.indices), None),
            meaning=ForecastMeaning(**{key: getattr(spec, key) for key in ForecastMeaning.model_fields}),
            **{key: getattr(spec, key) for key in ForecastContents.model_fields},
        )
        inputs = {"fit": (whole.fit(run.stores[0]),)} if self.study.splits.train else {}
        return self.once(
            Step(
                f"import {self.run_name(run)}",
                settings,
                inputs,
                file=find_file(spec.path, run.folder, self.folder),
            )
        )

    def baseline(self, name: str, run: Run) -> Step:
        settings = BaselineSettings(domain=with_indices(run.domain, ()), holdout=run.holdout, baseline=name)
        label = f"fit {name} on {self._labelled(run.stores[0])}"
        return self.once(Step(label, settings, self.data(run.stores, "train", "train", wavelets=False)))

    def trained(self, run: TrainedRun, replicate: int) -> Step:
        verb = "fit" if run.is_estimator else "train"
        label = with_fold(f"{verb} {RunRef(self.run_name(run), replicate)}", self._fold_of(run))
        if label in self._steps:
            return self._steps[label]
        settings, weights = self.model_settings(run, run.seeds[replicate]), run.spec.weights
        inputs = self._model_inputs(run, settings)
        one_thread = self._is_one_of_many(run) or not settings.model.sees_maps
        file = (
            find_file(weights.path, run.folder, self.folder)
            if weights and getattr(settings, "weights_sha256", None)
            else None
        )
        return self.once(
            Step(label, settings, inputs, None, file, run.plugin, self._training(run), one_thread)
        )

    def model_settings(self, run: TrainedRun, seed: int) -> ModelSettings:
        assert run.model
        protocol, spec = _name_free(run), run.spec
        predicted = (f"{index}_" for index in run.indices)
        shared: Json = {
            "domain": with_indices(
                run.domain, (protocol.select.primary, *protocol.select.guards, *predicted)
            ),
            "model": _without_store_names(run.model),
            "seed": seed,
            "pooled": run.pooled,
            "holdout": run.holdout,
            "zero_inputs": run.zero_inputs,
            "views": tuple(_views(run, run.model)),
            "vary": spec.vary,
        }
        if run.is_estimator:
            held = sorted({member for store in run.library for member in store.spec.holdout})
            choosing = Protocol(select=protocol.select) if spec.vary else Protocol()
            return EstimatorSettings(**shared, protocol=choosing, library_holdout=tuple(held))
        return TrainSettings(
            **shared,
            protocol=protocol,
            task=spec.task,
            masks=tuple(sorted(spec.masks)),
            head=spec.head,
            reinitialize=tuple(sorted(spec.reinitialize)),
            parent_selector=run.parent_selector,
            continues=bool(spec.continues),
            weights_sha256=spec.weights.sha256 if spec.weights else None,
        )

    def _model_inputs(self, run: TrainedRun, settings: ModelSettings) -> Inputs:
        inputs = self.data(run.stores, "train", "train", wavelets=run.uses_wavelets)
        if run.selects_on == "validation":
            splits = run.stores[0].splits
            inputs |= self.data(run.stores, "validation", "validation", splits, wavelets=run.uses_wavelets)
        if counts := [view.size for view in settings.views if view.kind == "modes"]:
            inputs["modes"] = tuple(map(self.modes, run.mode_stores, counts))
        if parent := run.parent:
            seed = settings.seed
            inputs["parent"] = (
                self.trained(parent, parent.seeds.index(seed) if seed in parent.seeds else 0),
            )
        elif run.library:
            library = self.data(run.library, "train", "train", wavelets=False)
            inputs |= {f"library.{role}": steps for role, steps in library.items()}
        return inputs

    def _is_one_of_many(self, run: TrainedRun) -> bool:
        fold, splits = self._fold_of(run), self.study.splits
        return len(run.seeds) > 1 or bool(fold and splits.folds and splits.folds.scheme != "fixed")

    def _training(self, run: TrainedRun) -> Workload:
        training = scored = 0
        for store in map(self._cut, run.stores[: None if run.pooled else 1]):
            held = len(store.spec.holdout)
            others = member_count(store.spec) - held
            training += others * training_windows(run, store)
            scored += (held if run.selects_on == "holdout" else others) * selection_windows(run, store)
        return Workload(training, scored if run.selects_on else 0)

    def _fold_of(self, run: Run) -> Fold | None:
        """None for a run that is the same in every fold."""
        cut = (self._cut(store).fold for ancestor in run.lineage() for store in ancestor.all_stores)
        return self.fold and next(filter(None, cut), None)


def with_indices(domain: Domain, metrics: tuple[str, ...]) -> Domain:
    """The domain with only the indices that a step uses, so that adding another retrains nothing."""
    used = {
        name: box
        for name, box in domain.indices.items()
        if name == "nino34" or any(metric.startswith(f"{name}_") for metric in metrics)
    }
    return domain.model_copy(update={"indices": used})


def _views(run: TrainedRun, model: ModelSpec) -> Iterator[InputView]:
    stores, representation = run.seen_stores, model.representation
    if model.sees_maps and not (
        run.is_estimator or run.indices or any(store.spec.series for store in stores)
    ):
        return
    counts = cycle(representation.modes if isinstance(representation, Modes) else [0])
    for position, store in enumerate(stores):
        grid, zeroed = store.domain.space(), tuple(name for at, name in run.zero_series if at == position)
        if store.spec.series:
            yield InputView(kind="series", grid=grid, names=grid.series, zeroed=zeroed)
        elif representation == "indices":
            boxes = tuple(store.offered.values())
            yield InputView(kind="boxes", grid=grid, names=tuple(store.offered), boxes=boxes, zeroed=zeroed)
        elif count := next(counts):
            yield InputView(kind="modes", grid=grid, names=tuple(f"mode{n + 1}" for n in range(count)))
        else:
            yield InputView(kind="maps", grid=grid)


def _without_store_names(model: ModelSpec) -> ModelSpec:
    if isinstance(model.representation, Modes):
        model = model.model_copy(update={"representation": Modes(modes=model.representation.modes)})
    return model.model_copy(update={"library": ("library",)}) if isinstance(model, AnalogSpec) else model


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
