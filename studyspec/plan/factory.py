"""Makes the step for each store, run and evaluation, once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from studyspec.language.schema.domain import Domain, Splits
from studyspec.language.schema.forecasts import Convention, ForecastSpec
from studyspec.language.schema.runs import Protocol, Selection, Weighted
from studyspec.language.source import Source
from studyspec.language.study import Diagnostic, Run, Store, Study
from studyspec.plan.plan import replicate_name
from studyspec.plan.settings import (
    BandAuditSettings,
    EvaluateSettings,
    FitSettings,
    LimSettings,
    OutsideSettings,
    Part,
    PartSettings,
    ScoredSplit,
    Settings,
    ShiftSettings,
    TrainSettings,
)
from studyspec.plan.steps import Reading, Step

_FORECASTERS = {"train": "network", "lim": "lim", "outside": "outside"}


class StepFactory:
    """`data` is the folder that relative data paths start from, instead of each spec's own."""

    def __init__(self, study: Study, data: Path | None) -> None:
        self.study, self.data = study, data
        self.store_names: dict[Store, str] = {}
        self._steps: dict[str, Step] = {}

    def store_name(self, store: Store) -> str:
        """A store that studies cut by different splits gets a name for each cut."""
        if store not in self.store_names:
            cuts = sum(other.id == store.id for other in self.store_names)
            self.store_names[store] = self.study.scope.label("store", store.id) + f"@{cuts + 1}" * bool(cuts)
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
        return self.step(f"fit {name}", settings, inputs, reading)

    def part(self, store: Store, part: Part, splits: Splits | None = None) -> Step:
        """Validation and test months are this study's, unless `splits` says otherwise."""
        name, fit, store = self.store_name(store), self.fit(store), self.shaped(store)
        months = store.train if part == "train" else getattr(splits or self.study.splits, part)
        grid = store.domain.space()
        settings = PartSettings(grid=grid, part=part, months=months, simulated=store.spec.simulated)
        reading = Reading(self._source(name, store), grid, part, months)
        return self.step(f"store {name} {part} {months}", settings, {"fit": (fit,)}, reading)

    def models(self, run: Run) -> tuple[Step, ...]:
        if run.forecast:
            return (self.outside(run, run.forecast),)
        if run.model:
            return tuple(self._network(run, position) for position in range(len(run.seeds)))
        return (self.lim(run),) if run.name == "lim" else ()

    def outside(self, run: Run, spec: ForecastSpec) -> Step:
        settings = OutsideSettings(
            domain=_with_indices(run.domain, ()),
            convention=Convention(init=spec.init, first_lead=spec.first_lead),
            variable=spec.variable,
            index=None if spec.gridded else spec.index,
        )
        inputs = {"fit": self._fits(run.stores)}
        return self.step(f"import {self.run_name(run)}", settings, inputs, file=self._file(run, spec.path))

    def lim(self, run: Run) -> Step:
        settings = LimSettings(domain=_with_indices(run.domain, ()), holdout=run.holdout)
        return self.step(f"fit lim on {self.store_name(run.stores[0])}", settings, self._data(run.stores))

    def evaluations(self, run: Run, split: ScoredSplit) -> tuple[Step, ...]:
        settings = EvaluateSettings.model_validate(
            {
                "domain": self.study.domain if split in ("validation", "test") else run.domain,
                "forecaster": _FORECASTERS[models[0].kind] if (models := self.models(run)) else run.name,
                "split": split,
                "holdout": run.holdout,
            }
        )
        part: Part = split if split in ("validation", "test") else "train"
        data = {
            "fit": self._fits(run.stores),
            "scored": tuple(self.part(store, part) for store in run.stores),
        }
        where = f"{self.store_name(run.stores[0])} {split}"
        return tuple(
            self.step(
                f"score {replicate_name(self.run_name(run), position)} on {where}", settings, data | model
            )
            for position, model in enumerate([{"model": (model,)} for model in models] or [{}])
        )

    def diagnostic(self, diagnostic: Diagnostic) -> Step:
        label = f"diagnose {self.study.scope.label('diagnostic', diagnostic.id)}"
        stores = diagnostic.stores or (diagnostic.runs[0].stores if diagnostic.runs else self._target())
        kind = BandAuditSettings if diagnostic.type == "band_audit" else ShiftSettings
        settings = kind(
            domain=_with_indices(stores[0].domain, ()), holdout=tuple(sorted(stores[0].spec.holdout))
        )
        models = tuple(self.models(run)[0] for run in diagnostic.runs)
        return self.step(label, settings, self._data(stores) | ({"model": models} if models else {}))

    def step(
        self,
        label: str,
        settings: Settings,
        inputs: Mapping[str, tuple[Step, ...]],
        reading: Reading | None = None,
        **outside: Any,
    ) -> Step:
        return self._steps.setdefault(label, Step(label, settings, inputs, reading, **outside))

    def train_settings(self, run: Run, seed: int) -> TrainSettings:
        assert run.model
        protocol = _name_free(run)
        return TrainSettings(
            task=run.spec.task,
            domain=_with_indices(run.domain, (protocol.select.primary, *protocol.select.guards)),
            model=run.model,
            protocol=protocol,
            seed=seed,
            pooled=len(run.spec.pool) > 1,
            holdout=run.holdout,
            masks=tuple(sorted(run.spec.masks)),
            zero_inputs=run.zero_inputs,
            head=run.spec.head,
            reinitialize=tuple(sorted(run.spec.reinitialize)),
            parent_selector=run.parent_selector,
            continues=bool(run.spec.continues),
            weights_sha256=run.spec.weights.sha256 if run.spec.weights else None,
        )

    def _network(self, run: Run, position: int) -> Step:
        label = f"train {replicate_name(self.run_name(run), position)}"
        if label in self._steps:
            return self._steps[label]
        seed, inputs = run.seeds[position], self._data(run.stores)
        if run.selects_on == "validation":
            inputs["validation"] = tuple(self.part(store, "validation", store.splits) for store in run.stores)
        if parent := run.parent:
            inputs["parent"] = (
                self._network(parent, parent.seeds.index(seed) if seed in parent.seeds else 0),
            )
        settings = self.train_settings(run, seed)
        weights = (
            self._file(run, run.spec.weights.path) if run.spec.weights and settings.weights_sha256 else None
        )
        return self.step(label, settings, inputs, file=weights, plugin=run.plugin)

    def _file(self, run: Run, path: str) -> Path:
        """Beside the spec, or else under the data folder."""
        beside = run.folder / Path(path).expanduser()
        return beside if beside.exists() or self.data is None else self.data / path

    def _source(self, name: str, store: Store) -> Source:
        return Source(name, store.spec, self.data or store.folder)

    def _data(self, stores: tuple[Store, ...]) -> dict[str, tuple[Step, ...]]:
        return {"fit": self._fits(stores), "train": tuple(self.part(store, "train") for store in stores)}

    def _fits(self, stores: tuple[Store, ...]) -> tuple[Step, ...]:
        return tuple(map(self.fit, stores))

    def _target(self) -> tuple[Store, ...]:
        assert self.study.target
        return (self.study.target,)


def _name_free(run: Run) -> Protocol:
    """The run's protocol without prose or store names, and with each setting spelled one way."""
    select, sampling = run.spec.select, run.spec.sampling
    if isinstance(sampling, Weighted) and len(run.spec.pool) > 1:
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
