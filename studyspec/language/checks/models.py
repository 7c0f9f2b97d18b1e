"""A model must suit its run's inputs, and a sweep must give valid settings."""

from collections.abc import Iterator, Sequence
from math import prod

from pydantic import JsonValue, ValidationError

from studyspec.language import sweeps
from studyspec.language.checks import IN_EIGHTS, Fault
from studyspec.language.plugins import registered
from studyspec.language.problems import listed, suggest
from studyspec.language.schema.models import (
    BUILT_IN_TYPES,
    AnalogSpec,
    EarthformerSpec,
    MlpSpec,
    ModelSpec,
    Modes,
    PluginSpec,
)
from studyspec.language.schema.runs import MAX_OPTIONS, BandWeights, Protocol
from studyspec.language.study import Store, Study, TrainedRun, trained_among

_TAKES = {
    "earthformer": ("dtcwt", "grid"),
    "seasonal_lim": ("modes", "indices"),
    "analog": ("modes", "indices"),
}


def check_models(study: Study) -> Iterator[Fault]:
    for name, model in study.spec.models.items():
        if isinstance(model, PluginSpec) and ":" not in model.type and model.type not in registered():
            fix = suggest(model.type, [*BUILT_IN_TYPES, *registered()]) + " Your own class is `module:Class`."
            yield study.scope.document.at("models", name, "type"), f"unknown model type `{model.type}`", fix
    for run in trained_among(study.runs):
        if run.model and run.role != "twin" and not any(ancestor.damaged for ancestor in run.lineage()):
            for check in (_representation, _maps, _wavelets, _modes, _prediction, _library, _sweep):
                yield from check(run, run.model)


def _representation(run: TrainedRun, model: ModelSpec) -> Iterator[Fault]:
    name = "modes" if isinstance(model.representation, Modes) else model.representation
    able = _TAKES.get(model.type, ("modes", "indices", "grid", *(() if run.is_estimator else ("dtcwt",))))
    if name not in able:
        yield (
            run.at("model"),
            f"`{model.type}` cannot take `representation: {name}`",
            f"Use one of {listed(able)}.",
        )
    for store in (store for store in run.seen_stores if name == "indices" and not store.offered):
        yield run.at("inputs"), f"`{store.name}` has no index to give", "List boxes under its `indices`."
    if isinstance(model, MlpSpec) and (model.months or 0) > run.domain.context:
        yield (
            run.at("model"),
            f"the context has only {run.domain.context} months",
            "Lower the model's `months`.",
        )


def _maps(run: TrainedRun, model: ModelSpec) -> Iterator[Fault]:
    first, *others = run.seen_stores
    if not model.sees_maps:
        return
    if first.spec.series:
        cause = f"`{model.type}` sees maps, and its first input `{first.name}` has none"
        yield (
            run.at("inputs"),
            cause,
            "Put a gridded store first, or use a model with `representation: indices`.",
        )
    elif run.is_estimator:
        return
    elif any(not store.spec.series and store.domain.space() != first.domain.space() for store in others):
        fix = "Give them one `domain`, or use `representation: modes`."
        yield run.at("inputs"), "these inputs are channels of one map, and have different grids", fix
    elif (run.uses_wavelets or isinstance(model, EarthformerSpec)) and not first.domain.in_eights:
        needs = "the Earthformer halves" if isinstance(model, EarthformerSpec) else "the wavelets halve"
        other = "" if isinstance(model, EarthformerSpec) else " Or use `representation: grid`."
        yield run.at("model"), f"{needs} the grid, which is {list(first.domain.grid)}", IN_EIGHTS + other


def _wavelets(run: TrainedRun, model: ModelSpec) -> Iterator[Fault]:
    select, predicts_them = run.spec.select, run.uses_wavelets and not run.indices
    needing = {
        "loss.bands": run.spec.loss.bands != BandWeights() and not predicts_them,
        "quantile_map": any(store.matched_to for store in run.stores) and not run.uses_wavelets,
        "coefficient_rmse": "coefficient_rmse" in (select.primary, *select.guards) and not predicts_them,
    }
    for name in filter(needing.__getitem__, needing):
        yield run.place, f"`{name}` needs wavelets, and `{run.name}` does without", "Remove one of them."


def _modes(run: TrainedRun, model: ModelSpec) -> Iterator[Fault]:
    if not isinstance(model.representation, Modes):
        return
    gridded = [store for store in run.seen_stores if not store.spec.series]
    if len(model.representation.modes) not in (1, len(gridded)) or len(run.mode_stores) != len(gridded):
        fix = "Give `modes` and `of` one entry for each."
        yield (
            run.at("inputs"),
            f"`{run.name}` has {len(gridded)} gridded inputs, and its EOFs differ in number",
            fix,
        )
    for store, origin in zip(gridded, run.mode_stores, strict=False):
        if _likeness(store) != _likeness(origin):
            cause = f"`{store.name}` cannot be seen in the EOFs of `{origin.name}`"
            yield run.at("inputs"), cause, "Give both the same `domain` and `quantity`."


def _prediction(run: TrainedRun, model: ModelSpec) -> Iterator[Fault]:
    first, known = run.stores[0], run.domain.scored_indices()
    for name in (name for name in model.indices if name not in known):
        fix = suggest(name, known, "Define it under `domain.indices`.")
        yield run.at("model"), f"`{first.name}` has no index `{name}` to predict", fix
    if model.indices and isinstance(model, EarthformerSpec) and not first.spec.series:
        yield (
            run.at("model"),
            "the Earthformer predicts maps",
            "Remove `predicts`, and use `loss: {nino34: 1}`.",
        )
    if not model.indices and (first.spec.series or model.representation == "indices"):
        yield run.at("model"), f"`{run.name}` sees no field to predict", "List indices under `predicts`."


def _library(run: TrainedRun, model: ModelSpec) -> Iterator[Fault]:
    if not isinstance(model, AnalogSpec):
        return
    if [_likeness(store) for store in run.library] != [_likeness(store) for store in run.seen_stores]:
        cause = f"the library {listed(model.library)} does not match the inputs of `{run.name}`"
        yield (
            run.at("model"),
            cause,
            "Name a store for each input, with the same grid and quantity, or series.",
        )
    for store in run.library:
        if store.spec.allowed_use != "pretrain_forecast":
            cause = f"the library `{store.name}` lacks `allowed_use: pretrain_forecast`"
            yield run.at("model"), cause, "Name a simulation."


def _likeness(store: Store) -> object:
    return store.domain.space(), store.spec.quantity


def _sweep(run: TrainedRun, model: ModelSpec) -> Iterator[Fault]:
    vary, place = run.spec.vary, run.at("vary")
    if vary and (run.spec.task == "masked" or run.spec.continues or not run.spec.steps):
        yield place, "only a forecast run that is trained here can sweep", "Remove `vary`."
    elif (count := prod(map(len, vary.values()))) > MAX_OPTIONS:
        yield place, f"this sweep has {count:,} options, past {MAX_OPTIONS}", "Try fewer values."
    else:
        for key, values in vary.items():
            yield from _varied(run, model, key, values)


def _varied(run: TrainedRun, model: ModelSpec, key: str, values: Sequence[JsonValue]) -> Iterator[Fault]:
    place = run.at("vary") / key
    if not sweeps.can_vary(key):
        yield place, f"`{key}` cannot vary within one run", "Declare a candidate for each value."
    elif run.is_estimator and key in Protocol.model_fields:
        yield (
            place,
            f"`{key}` would have no effect: an estimator is fitted in one go",
            f"For its own, write `model.{key}`.",
        )
    elif (
        key not in Protocol.model_fields and not run.plugin and key.removeprefix("model.") not in dict(model)
    ):
        yield place, f"`{key}` is not a setting", suggest(key, [*Protocol.model_fields, *dict(model)])
    elif key == "steps" and 0 in values and not (run.parent or run.spec.weights):
        yield place, "`steps: 0` scores a run as it is, and this one starts from none", "Remove the 0."
    else:
        for index, value in enumerate(values):
            try:
                sweeps.changed(run.protocol, sweeps.of_protocol({key: value}))
                sweeps.changed(model, sweeps.of_model({key: value}))
            except ValidationError as error:
                yield place / index, f"`{key}` cannot be `{value}`", f"{error.errors()[0]['msg']}."
