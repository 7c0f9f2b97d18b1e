"""The step that scores a forecaster on every window of a split."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.statistics.records import RECORDS, WindowStats
from studyspec.errors import StudyError
from studyspec.plan.settings import EvaluateSettings
from studyspec.plan.summaries import EvaluateSummary
from studyspec.runtime.evaluation.forecasters import forecaster_for
from studyspec.runtime.evaluation.reduction import field_crps, mean_columns, spread_columns, window_stats
from studyspec.runtime.evaluation.setup import Setup
from studyspec.runtime.evaluation.spread import category_edges
from studyspec.runtime.evaluation.windows import Forecast, Forecaster, Windows
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.series import Series, of_split, open_stores, side_by_side


def evaluate(job: Job[EvaluateSettings]) -> EvaluateSummary:
    settings, series, setup = job.settings, _series(job), Setup.of(job.settings, job.inputs, job.device)
    forecaster, members = forecaster_for(setup), []
    for done, one in enumerate(series, 1):
        windows, kept = Windows(one, settings.domain), list[Forecast]()
        is_shown = settings.split in ("validation", "test") and done == 1
        try:
            members.append(
                measure(forecaster, windows, setup, kept.append if is_shown else lambda forecast: None)
            )
        except StudyError as error:
            raise type(error)(f"{job.label}: {error}") from None
        if kept:
            _save(kept, windows, setup, job.out)
        job.progress(done, len(series))
    stats = WindowStats.of_members(members)
    stats.write(job.out / RECORDS)
    return EvaluateSummary(members=stats.members, windows=len(stats.issued), months=series[0].months)


def measure(
    forecaster: Forecaster, windows: Windows, setup: Setup, keep: Callable[[Forecast], None]
) -> WindowStats:
    forecasts, batches = forecaster(windows), []
    edges = category_edges(setup, windows) if setup.spread else None
    coefficients = (
        _coefficient_errors(windows) if windows.series.has_wavelets and setup.kind != "network" else None
    )
    for batch in windows.batches():
        forecast = forecasts(batch)
        columns = mean_columns(forecast, windows, batch)
        if forecast.coefficient_mse is not None:
            columns["coefficient_mse"] = forecast.coefficient_mse
        elif coefficients and forecast.field is not None:
            columns["coefficient_mse"] = coefficients(forecast.field, batch)
        if edges is not None:
            columns |= spread_columns(forecast.indices, list(edges[:, batch]), windows, batch)
        if setup.spread == "field":
            columns |= field_crps(forecast, windows, batch)
        batches.append(columns)
        keep(replace(forecast, fields=None))
    return window_stats(windows, batches)


def _series(job: Job[EvaluateSettings]) -> list[Series]:
    """A run that drew on a pool is scored on the pool's first store."""
    stores, holdout = open_stores(job.inputs, "scored"), job.settings.holdout
    if any(getattr(model.manifest.settings, "pooled", False) for model in job.inputs.get("model", ())):
        stores, holdout = stores[:1], tuple(name for name in holdout if name in stores[0].members)
    series = of_split(side_by_side(stores), job.settings.split, holdout)
    return [one.tail(job.settings.tail) for one in series] if job.settings.split == "train_tail" else series


def _save(batches: Sequence[Forecast], windows: Windows, setup: Setup, folder: Path) -> None:
    """Figures and exports are made from these, so that nothing else has to open these months."""

    def write(name: str, **arrays: Array) -> None:
        contiguous = {key: np.ascontiguousarray(values, np.float32) for key, values in arrays.items()}
        (folder / f"{name}.safetensors").write_bytes(save(contiguous))

    fields, members = joined(batches, windows)
    if fields is not None:
        write("forecast", forecast=fields)
        write("observed", observed=windows.as_maps([windows.anomalies]))
    if members.size > 1:
        write("members", values=members.values, weights=members.weights, edges=category_edges(setup, windows))


def joined(batches: Sequence[Forecast], windows: Windows) -> tuple[Array | None, Members]:
    """All windows' mean maps, and the realizations of their indices."""
    shape = windows.domain.horizon, len(windows.ocean)
    fields = [
        np.broadcast_to(one.field, (len(one.field), *shape)) for one in batches if one.field is not None
    ]
    values, weights = (
        np.concatenate([getattr(one.indices, name) for one in batches]) for name in ("values", "weights")
    )
    return windows.as_maps(fields) if fields else None, Members(values, weights)


def _coefficient_errors(windows: Windows) -> Callable[[Array, slice], Array]:
    """From a batch's (window, lead, cell) field, the mean squared error of its normalized coefficients."""
    import torch

    from studyspec.runtime.representations.wavelets import Wavelets

    wavelets = Wavelets(*windows.domain.grid)
    mean, scale = wavelets.normalization(windows.series)[:, wavelets.channel]
    targets = windows.split(windows.series.coefficients())[1]

    def errors(field: Array, batch: slice) -> Array:
        raw = wavelets.analyze(torch.tensor(field).flatten(0, 1)).numpy().reshape(*field.shape[:2], -1)
        return np.asarray(np.square((raw - mean) / scale - targets[batch]).mean(-1))

    return errors
