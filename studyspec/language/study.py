"""A study with every name resolved and every inherited setting filled in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from studyspec.baselines import CLIMATOLOGY
from studyspec.language.folds import Fold
from studyspec.language.metrics import error_metric, metrics_of
from studyspec.language.plugins import Plugin
from studyspec.language.problems import Place
from studyspec.language.schema.domain import Domain, IndexBox, Splits
from studyspec.language.schema.forecasts import ForecastSpec
from studyspec.language.schema.models import AnalogSpec, ModelSpec, SeasonalLimSpec
from studyspec.language.schema.rules import (
    OUTCOMES,
    Bootstrap,
    ComparisonSpec,
    ConsultationSpec,
    Outcome,
    Thresholds,
)
from studyspec.language.schema.runs import Protocol, RungSpec
from studyspec.language.schema.spec import Spec
from studyspec.language.schema.stores import LatestYears, StoreSpec
from studyspec.language.scope import Scope
from studyspec.months import Months, stretches

STOP = "stop"
FINAL_TEST = "final_test"

Role = Literal["rung", "candidate", "twin", "outside", "ensemble", "built_in"]


@dataclass(frozen=True, eq=False)
class Named:
    """A named definition. With `like`, each of its keys may have been written somewhere else."""

    id: str
    place: Place
    places: Mapping[str, Place]
    damaged: bool

    @property
    def name(self) -> str:
        return self.id.rpartition(".")[2]

    @property
    def study(self) -> str:
        return self.id.rpartition(".")[0]

    def at(self, key: str) -> Place:
        return self.places.get(key, self.place / key)


@dataclass(frozen=True, eq=False)
class Store(Named):
    """A store as one study's splits and domain cut it."""

    spec: StoreSpec
    folder: Path
    splits: Splits
    domain: Domain
    matched_to: "Store | None"
    fold: Fold | None = None

    @property
    def observed(self) -> bool:
        return self.spec.allowed_use == "observed"

    @property
    def offered(self) -> dict[str, IndexBox]:
        """What it gives a model that sees indices."""
        if self.spec.series:
            return dict.fromkeys(self.spec.series, IndexBox())
        known = self.spec.indices or self.domain.scored_indices()
        return {name: IndexBox(lat=one.lat, lon=one.lon, minus=one.minus) for name, one in known.items()}

    def in_fold(self, fold: Fold | None) -> "Store":
        """A simulation, or a record that ends before the fold's forecasts, is the same in every fold."""
        reaches = fold and (
            self.observed or (not self.spec.simulated and self.train.last > fold.issued.first)
        )
        return replace(self, fold=fold) if reaches else self

    @property
    def train(self) -> Months:
        """From the first month that it is fitted on to the last."""
        if self.observed:
            return self.fold.fitted if self.fold else self.splits.earliest
        months = self.spec.months or self.splits.earliest
        return Months(months.first, self.fold.issued.first) if self.fold else months

    @property
    def without(self) -> tuple[Months, ...]:
        return self.fold.without if self.fold and self.observed else ()

    @property
    def stretches(self) -> list[Months]:
        return stretches(self.train, self.without)

    @property
    def climatology(self) -> Months:
        """The months `without` are left out of it too. A fold cuts off declared months that lie after it."""
        declared = self.spec.climatology
        if isinstance(declared, LatestYears):
            fitted = [month for stretch in self.stretches for month in stretch]
            return Months(fitted[-12 * declared.years :][0], self.train.last)
        if not (declared and self.fold):
            return declared or self.train
        known = Months(declared.first, min(declared.last, self.train.last))
        seasons = {month % 12 for stretch in stretches(known, self.without) for month in stretch}
        return known if len(seasons) == 12 else self.train

    def same_truth(self, other: "Store") -> bool:
        return (self.id, self.train, self.domain.space()) == (other.id, other.train, other.domain.space())


@dataclass(frozen=True, eq=False)
class Run(Named):
    """Something that forecasts its first store: a baseline, a file, a trained model or an ensemble."""

    role: Role
    domain: Domain
    stores: tuple[Store, ...]

    @property
    def channels(self) -> tuple[str, ...]:
        """The quantity of each input, by position."""
        return tuple(store.spec.quantity for store in self.stores)

    @property
    def holdout(self) -> tuple[str, ...]:
        return tuple(sorted({member for store in self.stores for member in store.spec.holdout}))

    @property
    def indices(self) -> tuple[str, ...]:
        """Those that it forecasts in place of a field."""
        return ()

    @property
    def optional(self) -> bool:
        """Whether the study can do without it."""
        return False

    @property
    def all_stores(self) -> tuple[Store, ...]:
        """Its inputs, and whatever else it is fitted on."""
        return self.stores

    def can_forecast(self, truth: Store) -> bool:
        """Whether its forecasts of its own first store can be judged against another."""
        own = self.stores[0]
        if not own.observed or own.train != truth.train:
            return False
        if self.indices:
            return any(name in truth.domain.scored_indices() for name in self.indices)
        alike = all(getattr(own.spec, key) == getattr(truth.spec, key) for key in ("quantity", "detrend"))
        covers = own.spec.domain is not None and not truth.spec.series and own.domain.holds(truth.domain)
        return covers and alike and own.climatology == truth.climatology

    def lineage(self) -> list["Run"]:
        """Its ancestors, oldest first, and last itself."""
        return [self]

    def is_twin_of(self, other: "Run") -> bool:
        return False


@dataclass(frozen=True, eq=False)
class BaselineRun(Run):
    @classmethod
    def on(cls, name: str, store: Store) -> "BaselineRun":
        return cls(name, store.place, {}, store.damaged, "built_in", store.domain, (store,))


@dataclass(frozen=True, eq=False)
class OutsideRun(Run):
    spec: ForecastSpec
    folder: Path

    @property
    def indices(self) -> tuple[str, ...]:
        return () if self.spec.gridded and not self.domain.series else (self.spec.index,)

    @property
    def optional(self) -> bool:
        return self.spec.optional


@dataclass(frozen=True, eq=False)
class EnsembleRun(Run):
    members: tuple[Run, ...]
    dress: bool

    @property
    def indices(self) -> tuple[str, ...]:
        limited = [member.indices for member in self.members if member.indices]
        return tuple(
            name for name in self.domain.scored_indices() if limited and all(name in own for own in limited)
        )

    def lineage(self) -> list[Run]:
        return [*dict.fromkeys(run for member in self.members for run in member.lineage()), self]


@dataclass(frozen=True, eq=False)
class TrainedRun(Run):
    """A network or an estimator."""

    spec: RungSpec
    model: ModelSpec | None = None
    """None only in a spec with mistakes."""
    parent: "TrainedRun | None" = None
    parent_selector: str = "best"
    twin_of: "TrainedRun | None" = None
    zero_inputs: tuple[int, ...] = ()
    plugin: Plugin | None = None
    folder: Path = Path()
    """Where the path of its `weights` starts."""
    zero_series: tuple[tuple[int, str], ...] = ()
    """Each by its store's position and its name."""
    mode_stores: tuple[Store, ...] = ()
    """For each gridded input, the store whose EOFs it is seen in."""
    library: tuple[Store, ...] = ()

    @property
    def indices(self) -> tuple[str, ...]:
        return self.model.indices if self.model else ()

    @property
    def all_stores(self) -> tuple[Store, ...]:
        return *self.stores, *self.mode_stores, *self.library

    @property
    def seen_stores(self) -> tuple[Store, ...]:
        """One for each input. The stores of a pool are all seen as its first is."""
        return self.stores[: 1 if self.spec.pool else None]

    @property
    def is_estimator(self) -> bool:
        return is_estimator(self.model, self.plugin)

    @property
    def forecasts(self) -> bool:
        """Whether it can be scored on one store."""
        return self.spec.task == "forecast" and not self.pooled

    @property
    def seeds(self) -> tuple[int, ...]:
        return self.spec.seeds or (self.spec.seed,)

    @property
    def protocol(self) -> Protocol:
        return Protocol.model_construct(**{key: getattr(self.spec, key) for key in Protocol.model_fields})

    @property
    def channels(self) -> tuple[str, ...]:
        return super().channels[: 1 if self.spec.pool else None]

    @property
    def pooled(self) -> bool:
        return len(self.spec.pool) > 1

    @property
    def selects_on(self) -> str | None:
        """The split that chooses a forecast network's checkpoint, or the winner of a sweep."""
        chooses = self.spec.task == "forecast" and (self.spec.vary or not self.is_estimator)
        return self.spec.select.split if chooses else None

    @property
    def uses_wavelets(self) -> bool:
        return self.model is not None and self.model.representation == "dtcwt"

    def lineage(self) -> list[Run]:
        return [*(self.parent.lineage() if self.parent else ()), self]

    def is_twin_of(self, other: Run) -> bool:
        return self.twin_of is other


def is_estimator(model: ModelSpec | None, plugin: Plugin | None) -> bool:
    return plugin.is_estimator if plugin else isinstance(model, SeasonalLimSpec | AnalogSpec)


def trained_among(runs: Iterable[Run]) -> list[TrainedRun]:
    return [run for run in runs if isinstance(run, TrainedRun)]


@dataclass(frozen=True, eq=False)
class Diagnostic(Named):
    type: Literal["band_audit", "distribution_shift"]
    runs: tuple[Run, ...]
    stores: tuple[Store, ...]


@dataclass(frozen=True, eq=False)
class Comparison:
    name: str
    place: Place
    spec: ComparisonSpec
    references: tuple[Run, ...]
    candidates: tuple[Run, ...]
    twins: tuple[Run, ...]
    thresholds: Thresholds
    diagnostic: Diagnostic | None

    @property
    def runs(self) -> tuple[Run, ...]:
        return (*self.references, *self.candidates, *self.twins)


@dataclass(frozen=True, eq=False)
class Consultation:
    name: str
    place: Place
    spec: ConsultationSpec
    comparisons: tuple[Comparison, ...]

    @property
    def spends_budget(self) -> bool:
        return self.spec.split == "validation" and not self.spec.exploratory

    @property
    def branches(self) -> dict[Outcome, str]:
        declared = self.spec.branches
        found = {outcome: declared.get(outcome, declared.get("otherwise", STOP)) for outcome in OUTCOMES}
        return found | {"ruled_out": declared.get("ruled_out", found["unresolved"])}


@dataclass(frozen=True, eq=False)
class Study:
    scope: Scope
    domain: Domain
    splits: Splits
    bootstrap: Bootstrap
    baselines: tuple[str, ...]
    target: Store | None
    stores: tuple[Store, ...]
    runs: tuple[Run, ...]
    """Its own runs; inherited ones are reached through these and the consultations."""
    diagnostics: tuple[Diagnostic, ...]
    consultations: Mapping[str, Consultation]
    final_model: Run | None
    final_references: tuple[Run, ...]
    upstream: Mapping[str, "Study"] = field(repr=False)
    waits_for: tuple[str, ...]
    """Studies whose candidates or decisions it uses."""
    decided_by: frozenset[str] = frozenset()
    """Those whose decisions it uses. Until they decide, it does not even know what to train."""

    @property
    def name(self) -> str:
        return self.scope.name

    @property
    def spec(self) -> Spec:
        return self.scope.spec

    @property
    def case_studies(self) -> dict[str, Months]:
        return {name: meanings[0].value for name, meanings in self.scope.visible["case study"].items()}

    @property
    def final_metrics(self) -> tuple[str, ...]:
        final = self.spec.final_test
        if final is None or "metrics" in final.given():
            return final.metrics if final else ()
        return (error_metric(self.domain, self.final_model.indices if self.final_model else ()),)

    @cached_property
    def named_metrics(self) -> set[str]:
        """Those that get intervals."""
        consultations = self.consultations.values()
        ruled = (m for one in consultations for pair in one.comparisons for m in pair.thresholds.metrics)
        return {*ruled, *(m for one in consultations for m in one.spec.diagnostics), *self.final_metrics}

    @cached_property
    def probabilistic(self) -> bool:
        """Whether realizations are drawn and scored, which other studies need not pay for."""
        metrics, runs = metrics_of(self.domain), self.reached_runs()
        return (
            any(metrics[name].probabilistic for name in self.named_metrics if name in metrics)
            or CLIMATOLOGY in (*self.baselines, *(run.name for run in runs))
            or any(isinstance(run, EnsembleRun | OutsideRun) for run in runs)
            or any(run.library for run in trained_among(runs))
        )

    @property
    def lists_baselines(self) -> bool:
        return "baselines" in self.scope.setter("baselines").spec.given()

    @cached_property
    def roots(self) -> list[str]:
        """The consultations that run whatever happens: those that no branch names."""
        named = {target for name in self.consultations for target in self.successors(name)}
        return [name for name in self.consultations if name not in named]

    def successors(self, name: str) -> list[str]:
        amended = [amendment.take for amendment in self.spec.amendments if amendment.after == name]
        targets = [*self.consultations[name].spec.branches.values(), *amended]
        return [target for target in dict.fromkeys(targets) if target in self.consultations]

    def awaited(self, rehearse: bool = False) -> list[str]:
        """The studies that run first, upstream first. A rehearsal adds those that its test comes after."""
        final = self.spec.final_test
        names = {*self.waits_for, *(final.after if final and rehearse else ())}
        for name, upstream in reversed(list(self.upstream.items())):
            if name in names:
                names.update(upstream.waits_for)
        return [name for name in self.upstream if name in names]

    def reached_runs(self) -> list[Run]:
        """Its own runs, those that it compares, audits or tests, and all their ancestors."""
        compared = [run for c in self.consultations.values() for pair in c.comparisons for run in pair.runs]
        conditions = [pair.diagnostic for c in self.consultations.values() for pair in c.comparisons]
        audited = [run for audit in [*self.diagnostics, *filter(None, conditions)] for run in audit.runs]
        named = [*self.runs, *compared, *audited, *filter(None, [self.final_model]), *self.final_references]
        named += [run.twin_of for run in trained_among(named) if run.twin_of]
        return list(dict.fromkeys(ancestor for run in named for ancestor in run.lineage()))
