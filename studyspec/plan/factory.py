"""Makes the step for each store, run and evaluation, once."""

from functools import cached_property
from pathlib import Path

from studyspec.baselines import BASELINES
from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS, Domain, Splits
from studyspec.language.schema.forecasts import Convention
from studyspec.language.schema.runs import Protocol, Selection, Weighted
from studyspec.language.source import Source
from studyspec.language.study import Diagnostic, NetworkRun, OutsideRun, Run, Store, Study, networks
from studyspec.language.windows import member_count, selection_windows, training_windows
from studyspec.plan.settings import (
    STEP_KINDS,
    BaselineSettings,
    EvaluateSettings,
    FitSettings,
    OutsideSettings,
    Part,
    PartSettings,
    ScoredSplit,
    TrainSettings,
    WaveletSettings,
)
from studyspec.plan.steps import Reading, RunRef, Step, Workload

Inputs = dict[str, tuple[Step, ...]]

_FORECASTERS = {"train": "network", "outside": "outside"}


class StepFactory:
    """`data` is the folder that relative data paths start from, instead of each spec's own."""

    def __init__(self, study: Study, data: Path | None) -> None:
        self.study, self.folder = study, data
        self.store_names: dict[Store, str] = {}
        self._steps: dict[str, Step] = {}

    def once(self, step: Step) -> Step:
        return self._steps.setdefault(step.label, step)

    def store_name(self, store: Store) -> str:
        """A store that studies cut by different splits gets a name for each cut."""
        if store not in self.store_names:
            name = self.study.scope.label("store", store.id)
            cuts = sum(other.id == store.id for other in self.store_names)
            self.store_names[store] = f"{name}@{cuts + 1}" if cuts else name
        return self.store_names[store]

    def run_name(self, run: Run) -> str:
        return run.name if run.role == "built_in" else self.study.scope.label("run", run.id)

    def shaped(self, store: Store) -> Store:
        """The store as it is really built. A rehearsal replaces it."""
        return store

    def fit(self, store: Store) -> Step:
        name, store = self.store_name(store), self.shaped(store)
        grid, match = store.domain.space(), store.matched_to
        settings = FitSettings(
            grid=grid,
            months=store.train,
            climatology=store.climatology,
            detrend=store.spec.detrend,
            modes=store.spec.modes,
            match_holdout=tuple(sorted(match.spec.holdout)) if match else (),
        )
        reading = Reading(self._source(name, store), grid, "train", store.train.hull(store.climatology))
        inputs = {"match": (self.part(match, "train"),)} if match else {}
        return self.once(Step(f"fit {name}", settings, inputs, reading))

    def part(self, store: Store, part: Part, splits: Splits | None = None) -> Step:
        """Validation and test months are this study's, unless `splits` says otherwise."""
        name, fit, store = self.store_name(store), self.fit(store), self.shaped(store)
        months = store.train if part == "train" else getattr(splits or self.study.splits, part)
        grid = store.domain.space()
        settings = PartSettings(grid=grid, part=part, months=months, simulated=store.spec.simulated)
        reading = Reading(self._source(name, store), grid, part, months)
        return self.once(Step(f"store {name} {part} {months}", settings, {"fit": (fit,)}, reading))

    def wavelets(self, store: Store, part: Part, splits: Splits | None = None) -> Step:
        anomalies, match = self.part(store, part, splits), store.matched_to if part == "train" else None
        inputs: Inputs = {"part": (anomalies,)}
        if part != "train":
            inputs["train"] = (self.wavelets(store, "train"),)
        if match:
            inputs["match"] = (self.wavelets(match, "train"),)
        holdout = tuple(sorted(match.spec.holdout)) if match else ()
        settings = WaveletSettings(grid=store.domain.space(), match_holdout=holdout)
        return self.once(Step(f"transform {anomalies.label.removeprefix('store ')}", settings, inputs))

    def models(self, run: Run) -> dict[RunRef, Step]:
        """Some built-in runs have none."""
        name = self.run_name(run)
        if isinstance(run, NetworkRun):
            return {RunRef(name, n): self._network(run, n) for n in range(len(run.seeds))}
        if isinstance(run, OutsideRun):
            return {RunRef(name): self.outside(run)}
        return {RunRef(name): self.baseline(name, run)} if BASELINES[name].fit else {}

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
        label = f"fit {name} on {self.store_name(run.stores[0])}"
        return self.once(Step(label, settings, self.data(run.stores, "train", "train", wavelets=False)))

    def evaluations(self, run: Run, split: ScoredSplit) -> tuple[tuple[Step, ...], ...]:
        models = self.models(run)
        kind = next((model.kind for model in models.values()), run.name)
        settings = EvaluateSettings(
            domain=self.study.domain if split in ("validation", "test") else run.domain,
            forecaster=_FORECASTERS.get(kind, kind),
            split=split,
            holdout=run.holdout,
        )
        part: Part = split if split in ("validation", "test") else "train"
        wavelets = run.uses_wavelets if isinstance(run, NetworkRun) else self._scores_coefficients
        data = self.data(run.stores, "scored", part, wavelets=wavelets)
        where, workload = f"{self.store_name(run.stores[0])} {split}", self._scoring(run, split, data)
        inputs = {ref: data | {"model": (model,)} for ref, model in models.items()} or {
            RunRef(run.name): data
        }
        return tuple(
            (self.once(Step(f"score {ref} on {where}", settings, needs, workload=workload)),)
            for ref, needs in inputs.items()
        )

    def diagnostic(self, diagnostic: Diagnostic) -> Step:
        label = f"diagnose {self.study.scope.label('diagnostic', diagnostic.id)}"
        stores = diagnostic.stores or (diagnostic.runs[0].stores if diagnostic.runs else self._target())
        domain, holdout = _with_indices(stores[0].domain, ()), tuple(sorted(stores[0].spec.holdout))
        settings = STEP_KINDS[diagnostic.type].model_validate({"domain": domain, "holdout": holdout})
        inputs = self.data(stores, "train", "train", wavelets=True)
        if diagnostic.runs:
            inputs["model"] = tuple(self._network(run, 0) for run in networks(diagnostic.runs))
        store = self.shaped(stores[0])
        workload = Workload(scored=member_count(store.spec) * domain.windows(store.train))
        return self.once(Step(label, settings, inputs, workload=workload))

    def train_settings(self, run: NetworkRun, seed: int) -> TrainSettings:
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

    def _network(self, run: NetworkRun, replicate: int) -> Step:
        label = f"train {RunRef(self.run_name(run), replicate)}"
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

    def _training(self, run: NetworkRun) -> Workload:
        training = scored = 0
        for store in map(self.shaped, run.stores[: None if run.pooled else 1]):
            held = len(store.spec.holdout)
            others = member_count(store.spec) - held
            training += others * training_windows(run, store)
            scored += (held if run.selects_on == "holdout" else others) * selection_windows(run, store)
        return Workload(training, scored)

    def _scoring(self, run: Run, split: ScoredSplit, data: Inputs) -> Workload:
        reading, held = data["scored"][0].readings[0], len(run.holdout)
        members = held if split == "holdout" else member_count(reading.source.spec) - held
        months = reading.months.tail(TRAIN_TAIL_MONTHS) if split == "train_tail" else reading.months
        return Workload(scored=members * run.domain.windows(months))

    @cached_property
    def _scores_coefficients(self) -> bool:
        """Other runs are transformed only where a wavelet network, a rule or a test needs them to be."""
        study, final = self.study, self.study.spec.final_test
        metrics = [*(final.metrics if final else ())]
        for consultation in study.consultations.values():
            metrics += [metric for c in consultation.comparisons for metric in c.thresholds.metrics]
            metrics += consultation.spec.diagnostics
        return "coefficient_rmse" in metrics or any(r.uses_wavelets for r in networks(study.reached_runs()))

    def data(
        self,
        stores: tuple[Store, ...],
        role: str,
        part: Part,
        splits: Splits | None = None,
        *,
        wavelets: bool,
    ) -> Inputs:
        inputs = {
            "fit": tuple(map(self.fit, stores)),
            role: tuple(self.part(s, part, splits) for s in stores),
        }
        if wavelets:
            inputs[f"{role}_wavelets"] = tuple(self.wavelets(store, part, splits) for store in stores)
        return inputs

    def _file(self, folder: Path, path: str) -> Path:
        """Beside the spec, or else under the data folder."""
        beside = folder / Path(path).expanduser()
        return beside if beside.exists() or self.folder is None else self.folder / path

    def _source(self, name: str, store: Store) -> Source:
        return Source(name, store.spec, self.folder or store.folder)

    def _target(self) -> tuple[Store, ...]:
        assert self.study.target
        return (self.study.target,)


def _name_free(run: NetworkRun) -> Protocol:
    """The run's protocol without prose or store names, and with each setting spelled one way."""
    select, sampling = run.spec.select, run.spec.sampling
    if isinstance(sampling, Weighted) and run.pooled:
        shares = {str(position): sampling.weighted[name] for position, name in enumerate(run.spec.pool)}
        sampling = Weighted(weighted=shares)
    select = Selection(split=select.split, metric=select.primary, guards=tuple(sorted(select.guards)))
    return run.protocol.model_copy(update={"select": select, "sampling": sampling})


def _with_indices(domain: Domain, metrics: tuple[str, ...]) -> Domain:
    """The domain with only the indices that a step uses, so that adding another retrains nothing."""
    used = {
        name: box
        for name, box in domain.indices.items()
        if name == "nino34" or any(metric.startswith(f"{name}_") for metric in metrics)
    }
    return domain.model_copy(update={"indices": used})
