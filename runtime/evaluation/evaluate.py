"""The step that scores a forecaster on every window of a split."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from math import prod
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
    series, setup = _series(job), Setup.of(job.settings, job.inputs, job.device)
    forecaster = forecaster_for(setup)
    try:
        members = [_member(job, forecaster, setup, series, position) for position in range(len(series))]
    except StudyError as error:
        raise type(error)(f"{job.label}: {error}") from None
    stats = WindowStats.of_members(members)
    stats.write(job.out / RECORDS)
    return EvaluateSummary(members=stats.members, windows=len(stats.issued), months=series[0].months)


def _member(
    job: Job[EvaluateSettings], forecaster: Forecaster, setup: Setup, series: Sequence[Series], position: int
) -> WindowStats:
    """The first member's forecasts of validation and test months are kept."""
    settings, kept = job.settings, list[Forecast]()
    windows = Windows(series[position], settings.domain, with_fields=settings.with_fields)

    def scored(batch: slice, forecast: Forecast) -> None:
        if settings.split in ("validation", "test") and not position:
            kept.append(replace(forecast, fields=None, crps=None))
        job.progress(position * len(windows) + batch.stop, len(series) * len(windows))

    stats = measure(forecaster, windows, setup, scored, job.nudge)
    if kept:
        _save(kept, windows, setup, job.out)
    return stats


def measure(
    forecaster: Forecaster,
    windows: Windows,
    setup: Setup,
    scored: Callable[[slice, Forecast], None] = lambda batch, forecast: None,
    nudge: float = 0,
) -> WindowStats:
    forecasts, batches, shift = forecaster(windows), [], nudge * windows.monthly.std(axis=0)
    edges = category_edges(setup, windows) if setup.spread else None
    coefficients = (
        _coefficient_errors(windows) if windows.series.has_wavelets and setup.kind != "network" else None
    )
    # A field's realizations are large, but a network has only one.
    for batch in windows.batches(1 if setup.spread == "field" and setup.kind != "network" else None):
        forecast = forecasts(batch)
        columns = mean_columns(forecast, windows, batch)
        if forecast.coefficient_mse is not None:
            columns["coefficient_mse"] = forecast.coefficient_mse
        elif coefficients and forecast.field is not None:
            columns["coefficient_mse"] = coefficients(forecast.field, batch)
        if edges is not None:
            moved = replace(forecast.indices, values=forecast.indices.values + shift)
            columns |= spread_columns(moved, list(edges[:, batch]), windows, batch)
        if setup.spread == "field":
            columns |= field_crps(forecast, windows, batch)
        batches.append(columns)
        scored(batch, forecast)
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
    domain, members = windows.domain, joined_indices(batches)
    if batches[0].field is not None:
        shape = len(windows), domain.horizon, *domain.grid
        _write_in_pieces(folder, "forecast", shape, mean_maps(batches, windows))
        months = len(windows.anomalies), *domain.grid
        _write_in_pieces(folder, "observed", months, map(windows.as_maps, windows.anomalies))
    if members.size > 1:
        arrays = {
            "values": members.values,
            "weights": members.weights,
            "edges": category_edges(setup, windows),
        }
        contiguous = {name: np.ascontiguousarray(values, np.float32) for name, values in arrays.items()}
        (folder / "members.safetensors").write_bytes(save(contiguous))


def _write_in_pieces(folder: Path, name: str, shape: Sequence[int], pieces: Iterable[Array]) -> None:
    """A safetensors file of one array. The library would hold it in memory three times over."""
    about = {name: {"dtype": "F32", "shape": shape, "data_offsets": [0, 4 * prod(shape)]}}
    header = json.dumps(about, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    with (folder / f"{name}.safetensors").open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines(np.ascontiguousarray(piece, "<f4").data for piece in pieces)


def mean_maps(batches: Sequence[Forecast], windows: Windows) -> Iterator[Array]:
    """Each batch's (window, lead, row, column). None, if no field is forecast."""
    shape = windows.domain.horizon, *windows.domain.grid
    for field in (one.field for one in batches if one.field is not None):
        yield np.broadcast_to(windows.as_maps(field), (len(field), *shape))


def joined_indices(batches: Sequence[Forecast]) -> Members:
    values, weights = (
        np.concatenate([getattr(one.indices, name) for one in batches]) for name in ("values", "weights")
    )
    return Members(values, weights)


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
