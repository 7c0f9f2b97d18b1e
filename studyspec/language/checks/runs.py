"""Runs: what they may train on, and whether they fit the run that they start from."""

from collections.abc import Iterator
from typing import Any

from studyspec.baselines import BASELINES
from studyspec.language.checks import Fault
from studyspec.language.checks.metrics import check_forecast_of, check_metric
from studyspec.language.metrics import metrics_of
from studyspec.language.problems import listed, suggest
from studyspec.language.resolve.models import sees_names
from studyspec.language.schema.domain import EQUATOR
from studyspec.language.schema.models import ModelSpec
from studyspec.language.schema.runs import Weighted
from studyspec.language.study import Study, TrainedRun, trained_among
from studyspec.language.windows import training_windows

_STARTS = ("from", "after", "continues", "weights")


def check_runs(study: Study) -> Iterator[Fault]:
    yield from _baselines(study)
    names = [run.name for run in study.runs]
    for index, run in enumerate(study.runs):
        if run.name in (*BASELINES, "adopted") or run.name in names[:index]:
            yield run.place, f"the name `{run.name}` is taken", "Rename this run."
    for run in (run for run in trained_among(study.runs) if run.role != "twin"):
        yield from _uses(run)
        yield from _selection(run, study)
        if not any(ancestor.damaged for ancestor in run.lineage()):
            for check in (_start, _task, _inputs, _holdout, _sampling, _loss, _windows):
                yield from check(run)
            yield from (*_parent(run), *_factors(run))
        elif not run.stores and not run.places.keys() & {"inputs", "pool", *_STARTS}:
            yield from _no_inputs(run, study)


def _baselines(study: Study) -> Iterator[Fault]:
    for index, name in enumerate(study.spec.baselines):
        if name not in BASELINES:
            place = study.scope.document.at("baselines", index)
            yield place, f"there is no built-in run `{name}`", suggest(name, BASELINES)


def _no_inputs(run: TrainedRun, study: Study) -> Iterator[Fault]:
    clean = not study.scope.document.is_damaged(*run.place.path) and not study.scope.lost("store")
    if clean and "like" not in getattr(study.spec, str(run.place.path[0]))[run.name].given():
        yield run.at("inputs"), f"`{run.name}` has nothing to train on", "Add `inputs: [STORE]`."


def _uses(run: TrainedRun) -> Iterator[Fault]:
    key = "pool" if run.spec.pool else "inputs"
    for index, store in enumerate(run.stores):
        place, use = run.at(key) / index, store.spec.allowed_use
        if run.role == "candidate" and use and not store.observed:
            yield (
                place,
                f"`{store.name}` is a pretraining store",
                "A candidate trains on observed stores only.",
            )
        elif run.spec.task == "forecast" and use == "pretrain_only":
            cause = f"`{store.name}` is `pretrain_only`, and this rung forecasts"
            yield place, cause, "Use it in a masked rung, or declare it `pretrain_forecast`."
        if (index == 0 or run.spec.pool) and (store.spec.modes or store.spec.quantile_map):
            cause = f"`{store.name}` is reduced or remapped, so it cannot be what a run predicts"
            yield place, cause, "Use `modes` and `quantile_map` on inputs after the first."


def _selection(run: TrainedRun, study: Study) -> Iterator[Fault]:
    if not run.selects_on:
        return
    select, place = run.spec.select, run.at("select")
    if select.split == "validation" and not (select.because or "").strip():
        fix = "Select on `train_tail`, or explain with `because:`, which the report prints."
        if not study.scope.document.is_damaged(*place.path):
            yield place, "selecting on the validation split needs a written reason", fix
    if run.damaged:
        return
    guards = {guard: place / "guards" / index for index, guard in enumerate(select.guards)}
    for name, here in (guards | {select.primary: place / "metric"}).items():
        yield from check_metric(name, here, study, domain=run.domain)
        yield from check_forecast_of(run, [name], here, run.domain)
        if (metric := metrics_of(run.domain).get(name)) and metric.probabilistic:
            yield here, f"`{name}` judges an ensemble, and a run is selected alone", "Name another metric."
    if select.split == "holdout" and not run.holdout:
        yield place, f"`{run.name}` selects on `holdout`, and its inputs hold no member out", "Add `holdout`."
    if select.split == "validation" and not all(store.observed for store in run.stores):
        yield (
            place,
            f"`{run.name}` trains on a pretraining store, which has no validation split",
            "Use `holdout`.",
        )


def _start(run: TrainedRun) -> Iterator[Fault]:
    starts = [key for key in _STARTS if key in run.places]
    if len(starts) > 1:
        yield run.at(starts[1]), f"`{run.name}` has several starts: {listed(starts)}", "Keep one."
    if run.model is None and not run.parent:
        yield run.at("model"), f"`{run.name}` has no model", "Add `model`, or start `from` a rung."
    if not run.spec.steps and not (run.parent or run.spec.weights):
        yield (
            run.at("steps"),
            "`steps: 0` scores a run as it is, and this one starts from none",
            "Add `from`.",
        )
    if run.is_estimator and starts and (run.spec.steps or starts != ["from"]):
        fix = "To score the other run as it is, write `from` with `steps: 0`."
        yield run.at(starts[0]), "an estimator cannot be trained further", fix
    for first, second in [("inputs", "pool"), ("seed", "seeds")]:
        if first in run.places and second in run.places:
            yield run.at(second), f"`{first}` and `{second}` exclude each other", "Keep one."


def _task(run: TrainedRun) -> Iterator[Fault]:
    if (
        run.spec.task == "masked"
        and run.model
        and (run.is_estimator or run.indices or not run.model.sees_maps)
    ):
        cause = "a masked rung needs a network that sees and predicts maps"
        yield run.at("task"), cause, "Use `representation: dtcwt` or `grid`, without `predicts`."
    if run.spec.task == "masked" and not run.spec.masks:
        yield run.at("masks"), "a masked rung needs `masks`", "Add, for example, `masks: [element]`."
    if run.spec.task == "forecast" and run.spec.masks:
        yield run.at("masks"), "a forecast rung hides nothing", "Remove `masks`, or set `task: masked`."


def _inputs(run: TrainedRun) -> Iterator[Fault]:
    quantities = dict.fromkeys(store.spec.quantity for store in run.stores)
    if run.spec.pool and len(quantities) > 1:
        yield run.at("pool"), f"the pool mixes {listed(quantities)}", "Pool one quantity, or use `inputs`."
    first, *others = run.stores
    if run.spec.pool and any(store.domain.space() != first.domain.space() for store in others):
        yield run.at("pool"), "the pool mixes grids or series", "Give its stores the same."
    if not run.spec.pool and len({store.spec.simulated for store in run.stores}) > 1:
        cause = "these inputs mix simulated months with observed ones"
        yield run.at("inputs"), cause, "Inputs are joined by month: use one kind."
    for store in others if run.role == "rung" and not run.spec.pool else ():
        members = {first.spec.member_names(), store.spec.member_names()}
        if store.train != first.train or (len(members) > 1 and None not in members):
            cause = f"`{store.name}` and `{first.name}` differ in months or members"
            yield run.at("inputs"), cause, "Inputs are joined by member and month: give them the same."


def _holdout(run: TrainedRun) -> Iterator[Fault]:
    for store in run.stores:
        members = store.spec.member_names()
        trained = [
            m for m in run.holdout if m not in store.spec.holdout and (members is None or m in members)
        ]
        if trained:
            cause = f"the held-out {listed(trained)} would train through `{store.name}`"
            yield (
                run.at("pool" if run.spec.pool else "inputs"),
                cause,
                "Hold the same members out of each store.",
            )
    for ancestor in run.lineage()[:-1]:
        for store in ancestor.stores:
            members = store.spec.member_names()
            if trained := [
                m for m in run.holdout if m not in ancestor.holdout and m in (members or run.holdout)
            ]:
                cause = f"the held-out {listed(trained)} trained its ancestor `{ancestor.name}`"
                yield run.place, cause, "Hold the same members out of the whole lineage."


def _sampling(run: TrainedRun) -> Iterator[Fault]:
    if not isinstance(run.spec.sampling, Weighted):
        return
    members = run.stores[0].spec.member_names()
    groups = list(run.spec.pool) or [member for member in members or () if member not in run.holdout]
    place = run.at("sampling") / "weighted"
    for name in run.spec.sampling.weighted:
        if name in run.holdout:
            yield place / name, f"the held-out `{name}` would train", "Remove it."
        elif groups and name not in groups:
            yield place / name, f"`{run.name}` draws nothing from `{name}`", suggest(name, groups)
    if missing := [name for name in groups if name not in run.spec.sampling.weighted]:
        yield place, f"no share is given for {listed(missing)}", "Give each one a weight."


def _loss(run: TrainedRun) -> Iterator[Fault]:
    loss = run.spec.loss
    if run.indices and (loss.field or loss.equator) and not run.is_estimator:
        yield (
            run.at("loss"),
            f"`{run.name}` predicts no field",
            "Use `coefficients`, its own values, or `nino34`.",
        )
    if (loss.nino34 or loss.tendency) and "nino34" not in (run.indices or run.domain.scored_indices()):
        yield run.at("loss"), "the Niño-3.4 box is not in the domain", "Remove `nino34` and `tendency`."
    if loss.equator and not run.domain.cells(EQUATOR)[0]:
        yield run.at("loss"), "the domain has no cell within 5° of the equator", "Remove `equator`."


def _windows(run: TrainedRun) -> Iterator[Fault]:
    tail, months = run.selects_on == "train_tail", run.spec.select.months
    for store in run.stores:
        if training_windows(run, store) < 1:
            kept = f" once its last {months} are kept for selection" if tail else ""
            cause = f"the {len(store.train)} months of `{store.name}` leave no training window{kept}"
            yield run.at("inputs"), cause, "Give it more months."
    if tail and run.domain.context + run.domain.horizon >= months:
        cause = f"the {months} months of `train_tail` hold fewer than two windows"
        yield run.at("select"), cause, "Raise `select: {months: N}`, or shorten the context or the horizon."
    if run.selects_on and not tail and "months" in run.spec.select.given():
        yield run.at("select") / "months", "`months` would have no effect: it is the tail's", "Remove it."


def _parent(run: TrainedRun) -> Iterator[Fault]:
    if (parent := run.parent) is None or run.spec.reinitialize or run.spec.continues:
        return
    if run.channels != parent.channels:
        cause = (
            f"the inputs hold {listed(run.channels)}, and those of `{parent.name}` {listed(parent.channels)}"
        )
        yield run.at("inputs"), cause, "Match them, or add `reinitialize: [first_convolution]`."
    if _names(run) != _names(parent):
        cause = (
            f"the inputs give {listed(_names(run))}, and those of `{parent.name}` {listed(_names(parent))}"
        )
        yield run.at("inputs"), cause, "Give them the same series, in the same order."
    elif run.is_estimator and run.domain.horizon != parent.domain.horizon:
        yield run.at("from"), f"`{parent.name}` was fitted for another horizon", "Use its domain."
    elif (run.domain.grid, run.domain.context) != (parent.domain.grid, parent.domain.context):
        cause = f"`{parent.name}` was built for another grid or context"
        yield run.at("from"), cause, "Use its domain, or name what changes in `reinitialize`."
    if run.model and parent.model and _shape(run.model) != _shape(parent.model):
        yield run.at("model"), f"this model cannot load the weights of `{parent.name}`", "Leave `model` out."


def _names(run: TrainedRun) -> list[str]:
    return [
        name
        for store in run.seen_stores
        if run.model and sees_names(run.model, store)
        for name in store.offered
    ]


def _shape(model: ModelSpec) -> object:
    return model.model_dump(exclude={"dropout"})


def _factors(run: TrainedRun) -> Iterator[Fault]:
    if run.parent is None or not (run.spec.after or run.spec.continues):
        return
    before = factors(run.parent) | {"head": "keep", "reinitialize": ()}
    changed = [name for name, value in factors(run).items() if value != before[name]]
    if run.spec.continues and changed:
        cause = f"a continuation changes only its length, and this one changes {listed(changed)}"
        yield run.at(changed[0]), cause, "Remove the change, or use `after`."
    changed = [
        name for name in changed if name != "reinitialize" and not (name == "masks" and "task" in changed)
    ]
    if run.spec.after and len(changed) > 1:
        cause = f"`{run.name}` changes several factors: {listed(changed)}"
        yield run.at("after"), cause, "Give each factor its own rung, or use `from`."


def factors(run: TrainedRun) -> dict[str, Any]:
    """What makes a run what it is, besides its start and its length."""
    protocol = {name: value for name, value in run.protocol if name != "steps"}
    return (
        protocol
        | {
            "select": run.spec.select.model_copy(update={"because": None}),
            "inputs": (bool(run.spec.pool) and len(run.stores) > 1, [(s.id, s.train) for s in run.stores]),
            "model": run.model,
            "seed": run.seeds,
            "domain": run.domain,
        }
        | {key: getattr(run.spec, key) for key in ("task", "masks", "head", "reinitialize", "vary")}
    )
