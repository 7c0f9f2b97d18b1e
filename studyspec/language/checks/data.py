"""Splits, the domain and stores: nothing fitted may see past the train months."""

from collections.abc import Iterator
from itertools import pairwise

from studyspec.language.checks import Fault
from studyspec.language.problems import suggest
from studyspec.language.schema.stores import LatestYears
from studyspec.language.study import Store, Study


def check_data(study: Study) -> Iterator[Fault]:
    yield from _required(study)
    yield from _splits(study)
    yield from _indices(study)
    used = [store for run in study.runs for store in run.stores]
    for store in dict.fromkeys([*study.stores, *used, *filter(None, [study.target])]):
        if not store.damaged:
            yield from _origin(store)
            yield from _observed_months(store) if store.observed else _pretraining_months(store)
            yield from _holdout(store)
            yield from _options(store)
    if study.target and not study.target.damaged and not study.target.observed:
        cause = f"the target `{study.target.name}` is a pretraining store"
        yield study.scope.document.at("target"), cause, "Name a store with `allowed_use: observed`."


def _required(study: Study) -> Iterator[Fault]:
    scope = study.scope
    damaged = any(member.document.is_damaged("splits") for member in scope.family.values())
    if scope.setter("splits").spec.splits is None and not damaged and not scope.lost("model", "splits"):
        yield scope.document.at(), "`splits` is missing", "Add `splits: {train: ..., validation: ...}`."
    if not scope.visible["store"] and not scope.lost("store"):
        yield (
            scope.document.at(),
            "`stores` is missing",
            "Add a store with a `path` and `allowed_use: observed`.",
        )


def _splits(study: Study) -> Iterator[Fault]:
    setter = study.scope.setter("splits")
    named = setter.spec.splits.named() if setter.spec.splits else []
    window = study.domain.context + study.domain.horizon
    for name, months in named:
        if len(months) < window:
            cause = f"{name} has {len(months)} months, and one window needs {window}"
            yield setter.document.at("splits", name), cause, "Lengthen it."
    for (earlier, before), (later, after) in pairwise(named):
        if after.first <= before.last:
            shared = before.overlap(after)
            cause = f"{later} overlaps {earlier} in {shared}" if shared else f"{later} comes before {earlier}"
            yield setter.document.at("splits", later), cause, f"Start it after {earlier} ends."


def _indices(study: Study) -> Iterator[Fault]:
    place = study.scope.setter("domain").document.at("domain", "indices")
    for name, box in study.domain.indices.items():
        if name in ("equator", "coefficient") or not (
            name.isidentifier() and name.islower() and name.isascii()
        ):
            yield place / name, f"`{name}` cannot name an index", "Use lower-case letters, digits and '_'."
        if not study.domain.has(name, box):
            yield (
                place / name,
                f"the box `{name}` is not inside the domain, or holds no cell",
                "Move or widen it.",
            )
        if box.mean > study.domain.context:
            yield place / name / "mean", "the context is shorter than this mean", "Lengthen `context`."
        if box.leads[0] > box.leads[1]:
            yield place / name / "leads", "the leads are out of order", "Write [first, last]."


def _origin(store: Store) -> Iterator[Fault]:
    spec = store.spec
    named = isinstance(spec.members, dict)  # then `path` or `catalog` may say where they are
    origins = [
        spec.path,
        spec.catalog,
        spec.simulator,
        spec.members and not (named and (spec.path or spec.catalog)),
    ]
    if spec.catalog and not spec.simulation_calendar:
        yield store.at("catalog"), "a catalogue holds model output", "Add `simulation_calendar: true`."
    if sum(map(bool, origins)) != 1:
        fix = "Give one of `path`, `members`, `catalog` and `simulator`."
        yield store.place, f"the store `{store.name}` needs exactly one origin", fix
    if store.observed and len(spec.member_names() or "many") > 1:
        yield (
            store.at("members"),
            "an observed store is one record",
            "Use `path`, or make it a pretraining store.",
        )


def _observed_months(store: Store) -> Iterator[Fault]:
    if store.climatology.last > store.train.last:
        cause = f"the climatology {store.climatology} reaches past the train split, {store.train}"
        yield store.at("climatology"), cause, "End it within train, or leave it out."
    needed = store.train.hull(store.splits.validation)
    if store.spec.months and not store.spec.months.covers(needed):
        cause = f"`{store.name}` does not cover the train and validation splits, {needed}"
        yield store.at("months"), cause, "An observed store is cut by the splits: leave `months` out."


def _pretraining_months(store: Store) -> Iterator[Fault]:
    train = store.splits.train
    if (
        store.train.last > (train.last if train else store.splits.validation.first - 1)
        and not store.spec.simulated
    ):
        limit = f"past the train split, {train}" if train else f"into {store.splits.validation}"
        cause = f"the pretraining store `{store.name}` reaches {limit}"
        yield (
            store.at("months"),
            cause,
            "End it with train. Only a free-running climate model, never observations or a reanalysis, "
            "may set `simulation_calendar: true` and run past it.",
        )
    if not store.train.covers(store.climatology):
        cause = f"the climatology {store.climatology} is not within the store's months, {store.train}"
        yield store.at("climatology"), cause, "Choose months that the store holds."


def _holdout(store: Store) -> Iterator[Fault]:
    members = store.spec.member_names()
    if members is None:
        return
    for index, name in enumerate(store.spec.holdout):
        if name not in members:
            yield (
                store.at("holdout") / index,
                f"`{store.name}` has no member `{name}`",
                suggest(name, members),
            )
    if set(members) <= set(store.spec.holdout):
        yield store.at("holdout"), "every member is held out", "Leave some to train on."


def _options(store: Store) -> Iterator[Fault]:
    declared = store.spec.climatology
    if (
        isinstance(declared, LatestYears)
        and len(store.train) < 12 * declared.years
        and not store.splits.folds
    ):
        cause = f"`{store.name}` is fitted on {store.train}, which is less than {declared.years} years"
        yield store.at("climatology"), cause, "Ask for fewer years, or leave it out."
    if len(store.climatology) < 12:
        yield store.at("climatology"), "a climatology needs all twelve months", "Lengthen it."
    if store.matched_to and store.matched_to.spec.quantity != store.spec.quantity:
        cause = f"`{store.matched_to.name}` holds another quantity than `{store.name}`"
        yield store.at("quantile_map"), cause, "Map onto a store of the same `quantity`."
