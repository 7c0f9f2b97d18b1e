"""Makes the steps that turn a source into anomalies and wavelets, for the whole study or for one fold."""

from copy import copy
from pathlib import Path
from typing import Self

from studyspec.language.folds import FOLDED_SPLITS, Fold, folds_of
from studyspec.language.schema.domain import Splits
from studyspec.language.source import Source
from studyspec.language.study import Store, Study
from studyspec.months import Months, spans, stretches
from studyspec.plan.settings import (
    AnomalySettings,
    FitSettings,
    ModeSettings,
    Part,
    PartSettings,
    RecordSettings,
    ScoredSplit,
    WaveletSettings,
)
from studyspec.plan.steps import Reading, Step

Inputs = dict[str, tuple[Step, ...]]


class StoreFactory:
    """`data` is the folder that relative data paths start from, instead of each spec's own."""

    def __init__(self, study: Study, data: Path | None) -> None:
        self.study, self.folder = study, data
        self.store_names: dict[Store, str] = {}
        self.fold: Fold | None = None
        self._steps: dict[str, Step] = {}

    def in_fold(self, fold: Fold | None) -> Self:
        """The factory for one fold. Steps that do not depend on the fold are shared."""
        factory = copy(self)
        factory.fold = fold
        return factory

    def each_fold(self, split: ScoredSplit) -> list[Self]:
        """Without folds, this factory alone."""
        folds = (
            fold
            for one in FOLDED_SPLITS
            if one == split
            for fold in folds_of(self.study.splits, self.study.domain, one)
        )
        return [*map(self.in_fold, folds)] or [self]

    def once(self, step: Step) -> Step:
        return self._steps.setdefault(step.label, step)

    def store_name(self, store: Store) -> str:
        """A store that studies cut by different splits gets a name for each cut."""
        if store not in self.store_names:
            name = self.study.scope.label("store", store.id)
            cuts = sum(other.id == store.id for other in self.store_names)
            self.store_names[store] = f"{name}@{cuts + 1}" if cuts else name
        return self.store_names[store]

    def shaped(self, store: Store) -> Store:
        """The store as it is really built. A rehearsal replaces it."""
        return store

    def source(self, store: Store) -> Source:
        return Source(self.store_name(store), self.shaped(store).spec, self.folder or store.folder)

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
            inputs[f"{role}_wavelets"] = tuple(
                self.wavelets(store, part, splits) for store in stores if not store.spec.series
            )
        return inputs

    def fit(self, store: Store) -> Step:
        label, cut = f"fit {self._labelled(store)}", self._cut(store)
        if label in self._steps:
            return self._steps[label]
        grid, match, hull = store.domain.space(), store.matched_to, cut.train.hull(cut.climatology)
        settings = FitSettings(
            grid=grid,
            months=cut.train,
            climatology=cut.climatology,
            without=cut.without,
            detrend=cut.spec.detrend,
            modes=cut.spec.modes,
            match_holdout=tuple(sorted(match.spec.holdout)) if match else (),
        )
        inputs: Inputs = {"match": (self.part(match, "train"),)} if match else {}
        if cut.fold and cut.observed:
            used = [*cut.stretches, *stretches(cut.climatology, cut.without)]
            return self.once(Step(label, settings, {"record": self.records(store, used)} | inputs))
        return self.once(Step(label, settings, inputs, Reading(self.source(store), grid, "train", hull)))

    def part(self, store: Store, part: Part, splits: Splits | None = None) -> Step:
        """Validation and test months are this study's, unless `splits` says otherwise."""
        cut, grid = self._cut(store), store.domain.space()
        if cut.fold and cut.observed:
            if part == "train":
                return self._anomalies(store, "fitted", cut.train, cut.without)
            return self._anomalies(store, "scored", cut.fold.scored(cut.domain), ())
        months = cut.train if part == "train" else getattr(splits or self.study.splits, part)
        settings = PartSettings(grid=grid, part=part, months=months, simulated=cut.spec.simulated)
        label, reading = (
            f"store {self._labelled(store)} {part} {months}",
            Reading(self.source(store), grid, part, months),
        )
        return self.once(Step(label, settings, {"fit": (self.fit(store),)}, reading))

    def wavelets(self, store: Store, part: Part, splits: Splits | None = None) -> Step:
        anomalies, match = self.part(store, part, splits), store.matched_to if part == "train" else None
        if (label := f"transform {anomalies.label.removeprefix('store ')}") in self._steps:
            return self._steps[label]
        inputs: Inputs = {"part": (anomalies,)}
        if part != "train":
            inputs["train"] = (self.wavelets(store, "train"),)
        if match:
            inputs["match"] = (self.wavelets(match, "train"),)
        holdout = tuple(sorted(match.spec.holdout)) if match else ()
        settings = WaveletSettings(grid=store.domain.space(), match_holdout=holdout)
        return self.once(Step(label, settings, inputs))

    def modes(self, store: Store, count: int) -> Step:
        settings = ModeSettings(
            grid=store.domain.space(), count=count, holdout=tuple(sorted(store.spec.holdout))
        )
        inputs = self.data((store,), "train", "train", wavelets=False)
        return self.once(Step(f"find {count} modes of {self._labelled(store)}", settings, inputs))

    def _anomalies(self, store: Store, role: str, months: Months, without: tuple[Months, ...]) -> Step:
        if (label := f"store {self._labelled(store)} {role}") in self._steps:
            return self._steps[label]
        settings = AnomalySettings(grid=store.domain.space(), months=months, without=without)
        inputs = {"fit": (self.fit(store),), "record": self.records(store, stretches(months, without))}
        return self.once(Step(label, settings, inputs))

    def records(self, store: Store, used: list[Months]) -> tuple[Step, ...]:
        source, grid, steps = self.source(store), store.domain.space(), []
        records = _record_months(store, self.study.splits)
        earlier = spans(
            month for one in used for month in range(one.first, min(one.last + 1, records[0][1].first))
        )
        parts: list[tuple[Part, Months]] = [*(("train", months) for months in earlier), *records]
        for part, months in parts:
            if any(map(months.overlap, used)):
                settings = RecordSettings(
                    grid=grid, part=part, months=months, simulated=source.spec.simulated
                )
                reading = Reading(source, grid, part, months, keeps_gaps=True)
                steps.append(self.once(Step(f"read {source.name} {months}", settings, reading=reading)))
        return tuple(steps)

    def _cut(self, store: Store) -> Store:
        return self.shaped(store).in_fold(self.fold)

    def _labelled(self, store: Store) -> str:
        return with_fold(self.store_name(store), self._cut(store).fold)


def with_fold(label: str, fold: Fold | None) -> str:
    return f"{label} ({fold})" if fold else label


def _record_months(store: Store, splits: Splits) -> list[tuple[Part, Months]]:
    """Each month has one record. Of the months between two splits, some folds need only the last context."""
    declared = store.spec.climatology if isinstance(store.spec.climatology, Months) else splits.earliest
    early, start = {*declared, *splits.earliest}.difference(splits.validation), splits.validation.first
    between = set(range(splits.earliest.first, (splits.test or splits.validation).first))
    between = between.difference(early, splits.validation)
    context = between.intersection(range(start - store.domain.context, start))
    found: list[tuple[Part, Months]] = [("validation", splits.validation)]
    found += [("train", span) for months in (early, between - context, context) for span in spans(months)]
    found += [("test", splits.test)] if splits.test else []
    return sorted(found, key=lambda record: record[1])
