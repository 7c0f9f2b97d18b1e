"""Splits, the domain and stores: nothing fitted may see past the train months."""

from collections.abc import Iterator
from itertools import pairwise

from studyspec.language.checks import Fault
from studyspec.language.problems import Place, suggest
from studyspec.language.schema.domain import Index
from studyspec.language.schema.stores import LatestYears
from studyspec.language.study import Store, Study

_OF_FIELDS = ("variable", "domain", "indices", "depth_mean", "regrid", "modes", "quantile_map", "catalog")


def check_data(study: Study) -> Iterator[Fault]:
    yield from _required(study)
    yield from _splits(study)
    yield from _indices(study)
    used = [store for run in study.runs for store in run.all_stores]
    for store in dict.fromkeys([*study.stores, *used, *filter(None, [study.target])]):
        if not store.damaged:
            yield from _origin(store)
            yield from _series(store)
            yield from _observed_months(store) if store.observed else _pretraining_months(store)
            yield from _holdout(store)
            yield from _options(store)
    if study.target and not study.target.damaged and not study.target.observed:
        cause = f"the target `{study.target.name}` is a pretraining store"
        yield study.scope.document.at("target"), cause, "Name a store with `allowed_use: observed`."
    if study.target and study.target.spec.domain:
        cause = f"the target `{study.target.name}` is judged on the study's domain"
        yield study.target.at("domain"), cause, "Move these settings to the top-level `domain`."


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
    setter = study.scope.setter("domain")
    declared, place = setter.spec.domain, setter.document.at("domain")
    if "series" in declared.given():
        yield place / "series", "unknown key `series`", "Series belong to a store."
    for name, index in declared.indices.items():
        here = place / "indices" / name
        yield from _index_name(name, here)
        if not any(domain.has(name, index) for domain in (study.domain, *(s.domain for s in study.stores))):
            if index.boxes:
                yield (
                    here,
                    f"the box `{name}` is not inside the domain, or holds no cell",
                    "Move or widen it.",
                )
            else:
                yield here, f"`{name}` is not a series of the target", "Give it `lat` and `lon`."
        if index.mean > declared.context:
            yield here / "mean", "the context is shorter than this mean", "Lengthen `context`."
        if index.leads[0] > index.leads[1]:
            yield here / "leads", "the leads are out of order", "Write [first, last]."
        yield from _centring(index, here, declared.horizon) if index.centred else ()


def _centring(index: Index, place: Place, horizon: int) -> Iterator[Fault]:
    last = index.leads[1] if "leads" in index.given() else 1
    if index.mean == 1:
        yield place / "centred", "`centred` would have no effect on monthly values", "Add `mean: 3`."
    elif last >= horizon:
        cause = f"the centred mean at lead {last} needs the forecast for lead {last + 1}"
        yield place / "centred", cause, f"Set `horizon: {last + 1}`."


def _index_name(name: str, place: Place) -> Iterator[Fault]:
    if name in ("equator", "coefficient") or not (name.isidentifier() and name.islower() and name.isascii()):
        yield place, f"`{name}` cannot name an index", "Use lower-case letters, digits and '_'."


def _series(store: Store) -> Iterator[Fault]:
    spec = store.spec
    for name in spec.series:
        yield from _index_name(name, store.at("series") / name)
    for key in (key for key in _OF_FIELDS if spec.series and key in spec.given()):
        yield store.at(key), f"`{key}` would have no effect on a store of series", "Remove it."
    if spec.member_dimension and not spec.series:
        yield store.at("member_dimension"), "`member_dimension` is for a store of series", "Add `series`."
    if spec.domain and "series" in spec.domain.given():
        yield store.at("domain") / "series", "unknown key `series`", "Move it out of `domain`."
    for name, box in spec.indices.items():
        if not (spec.series or store.domain.has(name, box)):
            cause = f"`{name}` has no box inside the domain of `{store.name}`"
            yield (
                store.at("indices") / name,
                cause,
                "Give it `lat` and `lon` there, or widen the store's `domain`.",
            )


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
    if store.matched_to and store.matched_to.domain.space() != store.domain.space():
        yield store.at("quantile_map"), f"`{store.matched_to.name}` has another grid", "Give both the same."
    if store.matched_to and store.matched_to.spec.quantity != store.spec.quantity:
        cause = f"`{store.matched_to.name}` holds another quantity than `{store.name}`"
        yield store.at("quantile_map"), cause, "Map onto a store of the same `quantity`."
