"""One member's windows on the device, in batches."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from studyspec.language.schema.domain import Domain
from studyspec.months import month_name
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.packing import Packing
from studyspec.runtime.stores.resident import Resident
from studyspec.runtime.stores.series import Series, check_windows

# Grid cells in a batch. A CPU is fastest while the activations fit its caches; a GPU wants many windows.
_CPU_CELLS, _GPU_CELLS = 2 * 24 * 48, 64 * 24 * 48


@dataclass(frozen=True)
class Batch:
    context: Tensor  # window, month, input, value
    target: Tensor  # window, lead, value
    last: Tensor  # window, 1, cell: the anomaly of the month of issue
    observed: Tensor  # window, lead, cell
    recent: Tensor  # window, month, cell: the context's anomalies


class Scored:
    """A member whose forecast windows are scored."""

    def __init__(self, series: Series, domain: Domain, packing: Packing) -> None:
        check_windows([series], domain.context + domain.horizon, "to score")
        self.series, self.domain, self.packing = series, domain, packing
        self.resident = Resident([series], domain, packing)
        self.anomalies = torch.tensor(series.anomalies(), device=packing.channel.device)
        self.mean, self.scale = self.resident.mean[0], self.resident.scale[0]
        self.weights, self.indices = self.resident.weights[0], domain.boxes()
        self.windows = domain.windows(series.months)

    def batches(self) -> Iterator[Batch]:
        context, length = self.domain.context, self.domain.context + self.domain.horizon
        values, fields = sliding(self.resident.coefficients, length), sliding(self.anomalies, length)
        size = batch_size(self.packing)
        for v, f in zip(torch.split(values, size), torch.split(fields, size), strict=True):
            yield Batch(
                v[:, :context], v[:, context:, 0], f[:, context - 1 : context], f[:, context:], f[:, :context]
            )


def issue_months(series: Series, domain: Domain) -> tuple[str, ...]:
    first = series.months.first + domain.context - 1
    return tuple(month_name(first + window) for window in range(domain.windows(series.months)))


def sliding(months: Tensor, length: int) -> Tensor:
    """A (window, month, ...) view of every run of `length` months."""
    return months.unfold(0, length, 1).movedim(-1, 1)


def batch_size(packing: Packing) -> int:
    cells = _CPU_CELLS if packing.channel.is_cpu else _GPU_CELLS
    return max(1, cells // (packing.rows * packing.columns))


@torch.no_grad()
def collect(batches: Iterable[Mapping[str, Tensor]], windows: int) -> dict[str, Array]:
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
