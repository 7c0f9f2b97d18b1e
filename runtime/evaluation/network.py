"""Scoring a network, on its device."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import torch
from torch import Tensor

from studyspec.audit.storage.artifacts import Artifact
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.evaluation.reduction import Columns, statistics, with_running_means
from studyspec.runtime.evaluation.windows import Forecast, Windows
from studyspec.runtime.models.determinism import deterministic
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.base import Representation
from studyspec.runtime.representations.choice import representation_for
from studyspec.runtime.representations.device import DeviceSeries
from studyspec.runtime.representations.wavelets import Wavelets
from studyspec.runtime.stores.arrays import Array


class DeviceWindows:
    """Where a method takes a predictor, None is one that changes nothing: persistence."""

    def __init__(self, windows: Windows, representation: Representation) -> None:
        self.windows, self.representation = windows, representation
        self.data = DeviceSeries([windows.series], windows.domain, representation)
        self.scale, self.weights = self.data.scale[0], self.data.weights[0]
        self.context, length = windows.domain.context, windows.domain.context + windows.domain.horizon
        self.values = sliding(self.data.coefficients, length)
        self.anomalies = sliding(torch.tensor(windows.anomalies, device=self.scale.device), length)

    @torch.no_grad()
    def forecasts(self, predictor: Predictor | None) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Each batch with its (window, lead, cell) forecast, and the error in the network's own values.

        Only the change passes through the inverse transform, so no change is persistence to the bit.
        """
        if predictor:
            predictor.network.eval()
        for batch in self.windows.batches(self.representation.scoring_batch):
            context, target = self.values[batch, : self.context], self.values[batch, self.context :, 0]
            change = predictor(context) if predictor else torch.zeros_like(target)
            last = self.anomalies[batch, self.context - 1 : self.context]
            field = last + self.representation.synthesize(change * self.scale)
            yield batch, field, context[:, -1:, 0] + change - target

    def measure(
        self,
        predictor: Predictor | None,
        keep: Callable[[Tensor], None] = lambda field: None,
        more: Callable[[Tensor], dict[str, Tensor]] = lambda error: {},
    ) -> Columns:
        """`keep` is shown each batch's forecast, and `more` adds columns from its error."""

        def batches() -> Iterator[dict[str, Tensor]]:
            for batch, field, error in self.forecasts(predictor):
                keep(field)
                last, observed = self.anomalies[batch, self.context - 1 :].double().tensor_split([1], dim=1)
                forecast = Forecast(field[:, None].double())
                columns = statistics(forecast, observed, last, self.weights, self.windows.domain)
                if isinstance(self.representation, Wavelets):
                    columns["coefficient_mse"] = error.square().mean(-1).double()
                yield columns | more(error)

        return with_running_means(collect(batches(), len(self.windows)), self.windows)


class NetworkForecaster:
    @deterministic()
    def __init__(self, model: Artifact, inputs: int, device: str) -> None:
        settings = model.settings(TrainSettings)
        self.representation = representation_for(settings.model.representation, settings.domain.grid).to(
            device
        )
        self.predictor = Predictor.trained(model, self.representation, inputs)

    @deterministic()
    def measure(self, windows: Windows, keep: Callable[[Array], None] | None) -> Columns:
        member = DeviceWindows(windows, self.representation)
        return member.measure(self.predictor, lambda field: keep(field.cpu().numpy()) if keep else None)


def sliding(months: Tensor, length: int) -> Tensor:
    """A (window, month, ...) view of every run of `length` months."""
    return months.unfold(0, length, 1).movedim(-1, 1)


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
