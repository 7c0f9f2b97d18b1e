"""Scoring a network, on its device."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from studyspec.audit.statistics.records import WindowStats
from studyspec.runtime.evaluation.reduction import (
    Columns,
    field_columns,
    index_columns,
    window_stats,
)
from studyspec.runtime.evaluation.setup import Setup
from studyspec.runtime.evaluation.windows import Forecast, Forecaster, Forecasts, Windows
from studyspec.runtime.models.determinism import deterministic
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.representations.device import DeviceSeries, sliding
from studyspec.runtime.stores.regions import FIRST_INDEX

_SHARING_MONTHS = 16  # windows of maps taken together, so that each month's first layers run about once


class DeviceWindows:
    """Where a method takes a predictor, None is one that changes nothing: persistence."""

    def __init__(self, windows: Windows, codec: Codec) -> None:
        self.windows, self.codec = windows, codec
        self.data = DeviceSeries([windows.series], windows.domain, codec)
        self.scale, self.weights = self.data.scale[0], self.data.weights[0]
        self.context, self.length = windows.domain.context, windows.domain.context + windows.domain.horizon
        names, device = codec.encoding.indices, self.scale.device
        truth = (
            codec.encoding.targets(windows.series) * codec.scale(windows.series)
            if names
            else windows.anomalies
        )
        self.anomalies = sliding(torch.tensor(truth, device=device), self.length)

    def batches(self, within: slice | None = None) -> Iterator[slice]:
        first, end = (within.start, within.stop) if within else (0, len(self.windows))
        size = max(self.codec.seen.scoring_batch, _SHARING_MONTHS if self.codec.maps else 0)
        return (slice(start, min(start + size, end)) for start in range(first, end, size))

    @torch.no_grad()
    def forecast(self, predictor: Predictor | None, windows: slice) -> tuple[Tensor, Tensor]:
        """The (window, lead, point) forecast, and the error in the network's own values."""
        batch, last = (
            self.data.consecutive(windows, self.length),
            self.anomalies[windows, self.context - 1, None],
        )
        before, target = batch.targets[:, self.context - 1, None], batch.targets[:, self.context :]
        if predictor is None:
            return last.expand(-1, target.shape[1], -1), before - target
        contexts = self.data.coefficients[windows.start : windows.stop + self.context - 1]
        output = predictor.along(contexts, batch.month(self.context - 1))
        points = self.codec.predicted.synthesize(output * self.scale)
        # Only the change passes through the inverse transform, so no change is persistence to the bit.
        return (
            (last + points, before + output - target)
            if self.codec.predicts_change
            else (points, output - target)
        )

    def measure(
        self, predictor: Predictor | None, more: Callable[[Tensor], dict[str, Tensor]] = lambda error: {}
    ) -> WindowStats:
        """The statistics of the mean, without leaving the device between batches. `more` adds columns."""
        windows, names = self.windows, self.codec.encoding.indices

        def batches() -> Iterator[dict[str, Tensor]]:
            for batch in self.batches():
                points, error = self.forecast(predictor, batch)
                forecast, columns = points.double(), self.coefficient_columns(error) | more(error)
                if not names:
                    last, observed = (
                        self.anomalies[batch, self.context - 1 :].double().tensor_split([1], dim=1)
                    )
                    columns |= field_columns(forecast, observed, last, self.weights)
                rows = enumerate(windows.indices, FIRST_INDEX)
                yield {f"{name}_forecast": forecast @ self.weights[row] for row, name in rows} | columns

        columns = collect(batches(), len(windows))
        if own := [name for name in windows.indices if name in names or not names]:
            monthly = windows.placed(np.stack([columns[f"{name}_forecast"] for name in own], axis=-1), own)
            forecast = windows.averaged(monthly[:, None], slice(None))[:, 0]
            columns |= index_columns(windows, forecast=forecast, observed=windows.observed)
        return window_stats(windows, [columns])

    def coefficient_columns(self, error: Tensor) -> dict[str, Tensor]:
        has_wavelets = self.codec.predicts_change and self.codec.settings.model.representation == "dtcwt"
        return {"coefficient_mse": error.square().mean(-1).double()} if has_wavelets else {}


@deterministic()
def network_forecaster(setup: Setup) -> Forecaster:
    predictor = Predictor.trained(setup.model, setup.inputs, setup.device)

    def on(windows: Windows) -> Forecasts:
        member = DeviceWindows(windows, predictor.codec)

        @deterministic()
        def forecast(batch: slice) -> Forecast:
            points, errors = map(
                torch.cat,
                zip(*(member.forecast(predictor, part) for part in member.batches(batch)), strict=True),
            )
            found = windows.of_outputs(points.cpu().numpy()[:, None], predictor.codec.encoding.indices, batch)
            own = member.coefficient_columns(errors).get("coefficient_mse")
            return found if own is None else replace(found, coefficient_mse=own.cpu().numpy())

        return forecast

    return on


@torch.no_grad()
def collect(batches: Iterable[Mapping[str, Tensor]], windows: int) -> Columns:
    """Join the batches' columns on the device, and only then bring them to the host, in float64.

    They go into one allocation: small tensors kept among freed activations would fragment the heap.
    """
    table, done = torch.empty(0), 0
    for batch in batches:
        rows = torch.stack(torch.broadcast_tensors(*batch.values()))  # type: ignore[no-untyped-call]
        if not done:
            table = rows.new_empty(len(rows), windows, *rows.shape[2:], dtype=torch.float64)
        table[:, done : done + rows.shape[1]] = rows
        done += rows.shape[1]
    return dict(zip(batch, table.cpu().numpy(), strict=True))
