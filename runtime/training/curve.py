"""A run's training losses and selection scores, as one long table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import Tensor

from studyspec.runtime.training.selection import Validation

Row = tuple[int, str | None, str, float | None]

_SCHEMA = pa.schema({"step": pa.int64(), "member": pa.string(), "metric": pa.string(), "value": pa.float64()})
_SHORTEST_INTERVAL, _MOST_INTERVALS = 10, 1000


def write_curve(path: Path, first: int, losses: Tensor, validations: Sequence[Validation]) -> None:
    rows = sorted([*_loss_rows(first, losses), *_score_rows(validations)], key=lambda row: row[0])
    pq.write_table(pa.table(list(zip(*rows, strict=True)), schema=_SCHEMA), path)


def _loss_rows(first: int, losses: Tensor) -> Iterator[Row]:
    """Each interval's mean, at its last step."""
    step, length = first, max(_SHORTEST_INTERVAL, len(losses) // _MOST_INTERVALS)
    for interval in torch.split(losses.cpu().double(), length) if len(losses) else ():
        step += len(interval)
        yield step, None, "train_loss", float(interval.mean())


def _score_rows(validations: Sequence[Validation]) -> Iterator[Row]:
    for validation in validations:
        for member, scores in ((None, validation.pooled), *validation.groups.items()):
            yield from ((validation.step, member, metric, value) for metric, value in scores.items())
