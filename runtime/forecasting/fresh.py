"""Forecasting from recent months, which no split needs to hold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import xarray as xr

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.looks import weights_of
from studyspec.errors import InputError
from studyspec.language.problems import suggest
from studyspec.language.schema.runs import BUILT_IN_RUNS
from studyspec.language.schema.stores import SOLE_MEMBER
from studyspec.language.study import Run, Study
from studyspec.months import Months, month_name
from studyspec.plan.factory import StepFactory
from studyspec.plan.steps import Reading
from studyspec.runtime.evaluation.evaluate import forecaster_for
from studyspec.runtime.evaluation.reduction import measure
from studyspec.runtime.evaluation.windows import Scored, issue_months
from studyspec.runtime.execution.code import allow_code
from studyspec.runtime.execution.context import Context, Options
from studyspec.runtime.execution.programme import standings
from studyspec.runtime.execution.readiness import seal_tests
from studyspec.runtime.execution.runner import Runner
from studyspec.runtime.forecasting.dataset import forecast_dataset, with_units
from studyspec.runtime.stores.arrays import Array, read_member
from studyspec.runtime.stores.build import check_complete
from studyspec.runtime.stores.fitted import Fitted
from studyspec.runtime.stores.regions import FIELD
from studyspec.runtime.stores.series import Series
from studyspec.runtime.stores.wavelets import Wavelets
from studyspec.runtime.training.determinism import deterministic


@dataclass(frozen=True)
class _Input:
    fitted: Fitted
    anomalies: Array
    coefficients: Array


@dataclass(frozen=True)
class _Recent(Series):
    """Observed months, then a horizon of zeros in place of the future, so that they form whole windows."""

    inputs: tuple[_Input, ...] = ()

    @property
    def sides(self) -> int:
        return len(self.inputs)

    def fitted(self, side: int = 0) -> Fitted:
        return self.inputs[side].fitted

    def anomalies(self, side: int = 0) -> Array:
        return self._padded(self.inputs[side].anomalies)

    def coefficients(self, side: int = 0) -> Array:
        return self._padded(self.inputs[side].coefficients)

    def _padded(self, values: Array) -> Array:
        return np.pad(values, ((0, len(self.months) - len(values)), (0, 0)))


def fresh_forecasts(study: Study, name: str, issued: Months, options: Options) -> xr.Dataset:
    """One forecast from each issue month and seed. The months that it reads enter the ledger."""
    with Context.exclusive(options) as context:
        *_, standing = standings(study, context)
        run = _run(name, {planned.name: run for run, planned in standing.plan.runs.items()}, study)
        steps, runner = StepFactory(standing.study, options.data), Runner(context, standing)
        models, fits = steps.models(run), [steps.fit(store) for store in run.stores]
        if run.model and not all(map(runner.has, models)):
            raise InputError(f"`{name}` has not been trained as it is now declared. Execute the study first.")
        seal_tests(study, context)
        runner.ensure([*models, *fits])
        allow_code(models, options.allow_code)
        months = Months(issued.first - run.domain.context + 1, issued.last)
        look = partial(
            context.door.look,
            study=study.name,
            purpose="forecast",
            models=list(map(runner.keys.identity, models)),
        )
        inputs = [_read(fit.readings[0], runner.artifact(fit), months, look) for fit in fits]
        series = _Recent(
            (), SOLE_MEMBER, Months(months.first, months.last + run.domain.horizon), inputs=tuple(inputs)
        )
        trained = [runner.artifact(model) for model in models]
        dataset = with_units(_forecast(run, trained, series, context.device), run.stores[0], options.data)
    dataset.attrs["checkpoint_sha256"] = " ".join(sha256 for model in trained for sha256 in weights_of(model))
    synthetic = ", from synthetic data" * bool(run.stores[0].spec.simulator)
    return dataset.assign_attrs(title=f"{study.name}: {name}, issued {month_name(issued.last)}{synthetic}")


def _run(name: str, runs: dict[str, Run], study: Study) -> Run:
    runs = {
        n: run for n, run in runs.items() if run.selects_on and all(store.observed for store in run.stores)
    }
    runs |= {n: Run.built_in(n, study.target) for n in BUILT_IN_RUNS} if study.target else {}
    if name not in runs:
        raise InputError(f"`{name}` is not a run that forecasts from observations. {suggest(name, runs)}")
    return runs[name]


def _read(fitted_on: Reading, fit: Artifact, months: Months, look: Callable[..., Array]) -> _Input:
    grid, fitted = fitted_on.grid, Fitted(**read_member(fit, fit.summary["members"][0]))
    values = look(fitted_on.source, grid, months).reshape(len(months), -1)
    check_complete(values, fitted.ocean, months, grid)
    anomalies = fitted.anomalies(values, months, grid)
    return _Input(fitted, anomalies, fitted.coefficients(anomalies, Wavelets(*grid.grid)))


@deterministic()
def _forecast(run: Run, models: list[Artifact], series: _Recent, device: str) -> xr.Dataset:
    domain, fields, columns = run.domain, [], []
    seeds: list[Artifact | None] = [*models] or [None]
    for model in seeds:
        forecaster, packing = forecaster_for(
            "network" if run.model else run.name, model, domain, series.sides, device
        )
        member = Scored(series, domain, packing)
        forecasts = list(forecaster(member))
        cells = torch.cat([forecast.field.expand_as(forecast.batch.observed) for forecast in forecasts])
        fields.append(cells.where(member.weights[FIELD] > 0, torch.nan).cpu().numpy())
        columns.append(measure(forecasts, member))
    maps = np.stack(fields).reshape(len(seeds), -1, domain.horizon, *domain.grid)
    indices = {name: np.stack([seed[f"{name}_forecast"] for seed in columns]) for name in domain.boxes()}
    return forecast_dataset(run.stores[0].spec.quantity, maps, indices, issue_months(series, domain), domain)
