"""`forecast`: from recent months, or an export of what was scored. Also the month that `inspect` draws."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from studyspec.audit.governance import actions, amendments
from studyspec.audit.governance.conclusions import weights
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger.events import Read
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.storage.workspace import Workspace
from studyspec.baselines import BASELINES
from studyspec.errors import InputError
from studyspec.language.folds import Fold, folds_of
from studyspec.language.problems import suggest
from studyspec.language.study import BaselineRun, Run, Study, TrainedRun
from studyspec.months import Months, month_name
from studyspec.plan.factory import StepFactory
from studyspec.plan.steps import Reading
from studyspec.runtime.execution.code import allow_code
from studyspec.runtime.forecasting.dataset import forecast_dataset, with_units
from studyspec.runtime.forecasting.fresh import forecast_from
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.series import open_stores
from studyspec.workflow.context import Context, Options
from studyspec.workflow.loop import advance
from studyspec.workflow.preview import why_missing


def shown_values(context: Context, reading: Reading, event: Read | None) -> Array:
    """The first member's values, for a user who names the months. One `event` records all the stores."""
    _, values = next(context.gate.fields(reading, context.checking_permit(reading)))
    if reading.observed and event:
        context.record(event)
    return values


def fresh_forecasts(study: Study, name: str, issued: Months, options: Options) -> xr.Dataset:
    """One forecast from each issue month and seed. The months that it reads enter the ledger."""
    with Context.exclusive(options, study) as context:
        *_, state = context.states(study)
        amendments.refuse(
            [c for c in amendments.undeclared_changes(state) if c.amendment.scope == "seal"], state
        )
        run, steps = _run(name, state), StepFactory(state.plan.study, options.data)
        steps = steps.in_fold(_fold_for(issued, run, steps, state))
        models = list(steps.models(run).values())
        keys = state.pinned_keys(state.pins_behind(models))
        for step in models if isinstance(run, TrainedRun) else ():
            if not context.workspace.has(keys.key(step)):
                why = why_missing(step, state)
                raise InputError(
                    f"`{name}` has not been trained as it is now declared ({why}). Execute the study first."
                )
        allow_code(models, options.allow_code)
        data = steps.data(
            run.stores, "train", "train", wavelets=isinstance(run, TrainedRun) and run.uses_wavelets
        )

        def due(now: StudyState) -> Iterator[actions.Action]:
            yield from actions.seals(now)
            yield from actions.run(now, [*models, *(step for needs in data.values() for step in needs)], keys)

        advance(context, state, lambda now: next(due(now), None))
        trained = list(state.artifacts(models, keys))
        months = Months(issued.first - run.domain.context + 1, issued.last)
        known_as = (*map(keys.identity, models), *weights(trained), *([name] if name in BASELINES else []))
        event = Read(study=study.name, months=months, purpose="forecast", models=known_as)
        readings = [Reading(steps.source(store), run.domain.space(), "train", months) for store in run.stores]
        maps = [shown_values(context, one, None if at else event) for at, one in enumerate(readings)]
        stores = open_stores(
            {role: tuple(state.artifacts(needs, keys)) for role, needs in data.items()}, "train"
        )
        dataset = forecast_from(run, trained, stores, maps, months, context.device)
        dataset = with_units(dataset, context.gate.units(data["fit"][0].readings[0]))
    synthetic = ", from synthetic data" if run.stores[0].spec.simulator else ""
    title = (
        f"{study.name}: {name}, issued {issued if len(issued) > 1 else month_name(issued.last)}{synthetic}"
    )
    return dataset.assign_attrs(title=title, checkpoint_sha256=" ".join(weights(trained)))


def scored_forecasts(workspace: Workspace, study: str, run: str, split: str) -> xr.Dataset:
    """It reads no source."""
    record = StudyRecord.require(workspace, study)
    evidence = Evidence(workspace, Ledger.read(workspace.ledger), record)
    known = [one for one in evidence.scores if one.split == split and split in ("validation", "test")]
    seeds = [one for one in known if run in (str(one.run), str(one.run.run))]
    if not seeds or record.target is None:
        fix = suggest(
            run,
            [str(one.run) for one in known],
            "Forecasts are kept for validation and test, once they are scored.",
        )
        raise InputError(f"`{run}` has not been scored on {split}. {fix}")
    first = seeds[0]
    indices = {
        name: np.stack([one.stats.column(f"{name}_forecast")[0] for one in seeds])
        for name in first.domain.scored_indices()
    }
    fields = np.stack([one.maps() for one in seeds]) if all(one.has_maps for one in seeds) else None
    dataset = forecast_dataset(
        record.stores[record.target].quantity, fields, indices, first.stats.issued, first.domain
    )
    models = [
        model
        for ref, model in evidence.models.items()
        if any(replace(ref, fold=None) == one.run for one in seeds)
    ]
    synthetic = ", synthetic data" if first.artifact.manifest.synthetic else ""
    title = f"{study}: {run} on {split} ({first.tier}{synthetic})"
    dataset = with_units(dataset, evidence.units(record.target))
    return dataset.assign_attrs(title=title, checkpoint_sha256=" ".join(weights(models)))


def _fold_for(issued: Months, run: Run, steps: StepFactory, state: StudyState) -> Fold | None:
    """The fold that hindcasts the first month, or after the last of them the final fit, once it is frozen."""
    study = state.plan.study
    folds = [fold for split in ("validation", "test") for fold in folds_of(study.splits, study.domain, split)]
    begun = [fold for fold in folds if fold.issued.first <= issued.first] or folds[:1]
    for fold in reversed(begun):
        needed = [steps.in_fold(fold).fit(run.stores[0]), *steps.in_fold(fold).models(run).values()]
        keys = state.pinned_keys(state.pins_behind(needed[1:]))
        if all(state.workspace.has(keys.key(step)) for step in needed):
            if issued.last > fold.issued.last and fold.fitted.last > fold.issued.last >= issued.first:
                raise InputError(
                    f"--issued {issued} reaches past {fold}, which trained on later months. Name months "
                    f"within {fold.issued}, or export all folds with --split validation."
                )
            return fold
        if fold.split != "test":
            raise InputError(
                f"`{run.name}` is not fitted for {fold} as it is now declared. Execute the study first."
            )
    return None


def _run(name: str, state: StudyState) -> Run:
    target = state.plan.study.target
    runs: dict[str, Run] = {
        planned.name: run
        for run, planned in state.plan.runs.items()
        if isinstance(run, TrainedRun) and run.selects_on and all(store.observed for store in run.stores)
    }
    runs |= {baseline: BaselineRun.on(baseline, target) for baseline in BASELINES} if target else {}
    if name not in runs:
        raise InputError(f"`{name}` is not a run that forecasts from observations. {suggest(name, runs)}")
    return runs[name]
