"""`forecast`: from recent months, or an export of what was scored. Also the month that `inspect` draws."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from studyspec.audit.governance import actions, amendments
from studyspec.audit.governance.conclusions import weights
from studyspec.audit.governance.state import StudyState
from studyspec.audit.ledger.events import Read
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.results.result import RunScores
from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.storage.workspace import Workspace
from studyspec.baselines import BASELINES
from studyspec.errors import InputError
from studyspec.language.folds import Fold, folds_of
from studyspec.language.problems import suggest
from studyspec.language.study import BaselineRun, EnsembleRun, Run, Study, TrainedRun
from studyspec.months import Months, month_name
from studyspec.plan.factory import StepFactory
from studyspec.plan.keys import Keys
from studyspec.plan.settings import EvaluateSettings, ModelSettings
from studyspec.plan.steps import Reading, Step, in_order
from studyspec.runtime.evaluation.setup import Setup
from studyspec.runtime.execution.code import allow_code
from studyspec.runtime.forecasting.dataset import Forecasted
from studyspec.runtime.forecasting.fresh import forecast_from
from studyspec.runtime.stores.arrays import Array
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
        for step in (step for step in in_order(*models) if isinstance(step.settings, ModelSettings)):
            if not context.workspace.has(keys.key(step)):
                why = why_missing(step, state)
                raise InputError(
                    f"`{name}` has not been trained as it is now declared ({why}). Execute the study first."
                )
        seeds = steps.evaluations(run, "train")  # they are not run, and say what a forecast needs
        allow_code(seeds, options.allow_code)

        def due(now: StudyState) -> Iterator[actions.Action]:
            yield from actions.seals(now)
            yield from actions.run(now, [need for seed in seeds for need in seed.needs()], keys)

        advance(context, state, lambda now: next(due(now), None))
        trained = list(state.artifacts(models, keys))
        months = Months(issued.first - run.domain.context + 1, issued.last)
        known_as = (*map(keys.identity, models), *weights(trained), *([name] if name in BASELINES else []))
        event = Read(study=study.name, months=months, purpose="forecast", models=known_as)
        reading = seeds[0].readings[0]
        dataset = _forecast(seeds, months, event, keys, state, context).dataset(
            run.stores[0].spec.quantity,
            lambda name: context.gate.series_units(reading).get(name, context.gate.units(reading)),
        )
    synthetic = ", from synthetic data" if run.stores[0].spec.simulator else ""
    title = (
        f"{study.name}: {name}, issued {issued if len(issued) > 1 else month_name(issued.last)}{synthetic}"
    )
    return dataset.assign_attrs(title=title, checkpoint_sha256=" ".join(weights(trained)))


def _forecast(
    seeds: Sequence[Step], months: Months, event: Read, keys: Keys, state: StudyState, context: Context
) -> Forecasted:
    roles = seeds[0].inputs.items()
    fits = list(
        dict.fromkeys(fit for role, own in roles if re.fullmatch(r"(\d+\.)?fit", role) for fit in own)
    )
    readings = [replace(fit.readings[0], part="train", months=months, keeps_gaps=False) for fit in fits]
    maps = [shown_values(context, one, None if at else event) for at, one in enumerate(readings)]
    setups = []
    for seed in seeds:
        assert isinstance(seed.settings, EvaluateSettings)
        inputs = {role: tuple(state.artifacts(needs, keys)) for role, needs in seed.inputs.items()}
        setups.append(Setup.of(seed.settings, inputs | {"fitted": inputs["scored"]}, context.device))
    return forecast_from(
        setups, state.plan.study.domain, list(zip(state.artifacts(fits, keys), maps, strict=True)), months
    )


def _as_scored(seeds: Sequence[RunScores]) -> Forecasted:
    stats, domain = seeds[0].stats, seeds[0].domain

    def indices(one: WindowStats, side: str) -> Array:
        columns = [one.column(f"{name}_{side}")[0] for name in domain.scored_indices()]
        return np.reshape(columns, (len(columns), *one.shape[1:])).transpose(1, 2, 0)

    members, edges = Members.of(np.stack([indices(one.stats, "forecast") for one in seeds], axis=1)), None
    if len(seeds) == 1 and (kept := seeds[0].realizations()):
        members, edges = kept
    elif all(index.categories != "terciles" for index in domain.scored_indices().values()):
        edges = np.reshape([index.categories for index in domain.scored_indices().values()], (-1, 2)).T[
            :, None, None
        ]
    observed = indices(stats, "observed")
    history = dict(zip(stats.targets[-1].tolist(), observed[-1], strict=True))
    history |= dict(zip(stats.targets[:, 0].tolist(), observed[:, 0], strict=True))
    fields = [np.stack(list(one.maps())) for one in seeds] if all(one.has_maps for one in seeds) else []
    return Forecasted(domain, stats.targets[:, 0] - 1, fields, members, edges, dict(sorted(history.items())))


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
    quantity, units = record.stores[record.target].quantity, partial(evidence.units, record.target)
    dataset = _as_scored(seeds).dataset(quantity, units)
    models = [
        model
        for ref, model in evidence.models.items()
        if any(replace(ref, fold=None) == one.run for one in seeds)
    ]
    synthetic = ", synthetic data" if first.artifact.manifest.synthetic else ""
    title = f"{study}: {run} on {split} ({first.tier}{synthetic})"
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


def _forecasts_afresh(run: Run) -> bool:
    is_fitted = isinstance(run, BaselineRun) or (isinstance(run, TrainedRun) and run.forecasts)
    return is_fitted and all(store.observed for store in run.stores)


def _run(name: str, state: StudyState) -> Run:
    target = state.plan.study.target
    runs: dict[str, Run] = {
        planned.name: run
        for run, planned in state.plan.runs.items()
        if all(map(_forecasts_afresh, run.members if isinstance(run, EnsembleRun) else [run]))
    }
    runs |= {baseline: BaselineRun.on(baseline, target) for baseline in BASELINES} if target else {}
    if name not in runs:
        raise InputError(
            f"`{name}` is not a run that forecasts from observations. {suggest(name, runs)} "
            "A file of forecasts can only be exported, with `--split`."
        )
    return runs[name]
