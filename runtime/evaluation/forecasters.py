"""The kinds of forecaster. Only a network, or a score of wavelet coefficients, needs torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from safetensors.numpy import load_file

from studyspec.audit.storage.artifacts import Artifact
from studyspec.baselines import BASELINES
from studyspec.plan.settings import OutsideSettings
from studyspec.plan.summaries import ModelSummary
from studyspec.runtime.evaluation.reduction import Columns, statistics, with_running_means
from studyspec.runtime.evaluation.windows import Forecast, Windows
from studyspec.runtime.outside.hindcasts import Hindcasts
from studyspec.runtime.stores.arrays import Array

_BATCH_VALUES = 1 << 17  # keeps a batch's arithmetic in the processor's cache


class Forecaster(Protocol):
    def measure(self, windows: Windows, keep: Callable[[Array], None] | None) -> Columns:
        """Every window's statistics. `keep` is shown each batch's (window, lead, cell) field, if any."""


def forecaster_for(kind: str, model: Artifact | None, inputs: int, device: str) -> Forecaster:
    if kind in BASELINES:
        return _baseline(kind, model)
    assert model
    if kind == "outside":
        return _outside(model)
    from studyspec.runtime.evaluation.network import NetworkForecaster

    return NetworkForecaster(model, inputs, device)


@dataclass(frozen=True)
class _OnHost:
    forecast: Callable[[Windows, slice], Forecast]

    def measure(self, windows: Windows, keep: Callable[[Array], None] | None) -> Columns:
        (contexts, targets), domain = windows.split(windows.anomalies), windows.domain
        coefficients = _coefficient_errors(windows) if windows.series.has_wavelets else None
        columns: Columns = {}
        for batch in windows.batches(max(1, _BATCH_VALUES // targets[0].size)):
            forecast, observed, last = self.forecast(windows, batch), targets[batch], contexts[batch, -1:]
            precise = Forecast(forecast.values.astype(float), forecast.indices)
            found = statistics(precise, observed.astype(float), last.astype(float), windows.weights, domain)
            if coefficients and not forecast.indices:
                found["coefficient_mse"] = coefficients(forecast.values.mean(1), batch)
            if keep and not forecast.indices:
                keep(np.broadcast_to(forecast.values.mean(1), observed.shape))
            for name, values in found.items():
                columns.setdefault(name, np.empty(targets.shape[:2]))[batch] = values
        return with_running_means(columns, windows, forecast.indices)


def _baseline(name: str, model: Artifact | None) -> Forecaster:
    fitted = load_file(model.path(model.summary(ModelSummary).best.file)) if model else {}

    def forecast(windows: Windows, batch: slice) -> Forecast:
        contexts, issued = windows.split(windows.anomalies)[0][batch], np.array(list(windows.issued)[batch])
        field = BASELINES[name].forecast(contexts, issued, windows.domain.horizon, **fitted)
        return Forecast((field * windows.ocean).astype(np.float32)[:, None])

    return _OnHost(forecast)


def _outside(model: Artifact) -> Forecaster:
    hindcasts, index = Hindcasts.load(model), model.settings(OutsideSettings).index

    def forecast(windows: Windows, batch: slice) -> Forecast:
        values = hindcasts.of(list(windows.issued)[batch])[:, None]
        return Forecast(values[..., None], (index,)) if index else Forecast(values)

    return _OnHost(forecast)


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
