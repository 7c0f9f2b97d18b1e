"""Per-window, per-lead statistics: the record from which every score and interval is computed.

Each statistic is a cosine-weighted mean over ocean cells. docs/statistics.md lists them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import StudyError
from studyspec.months import parse_month

Array = NDArray[np.float64]

RECORDS = "window_stats.parquet"
KEYS = ("member", "issued", "lead")


@dataclass(frozen=True)
class WindowStats:
    members: tuple[str, ...]
    issued: tuple[str, ...]  # 'YYYY-MM', in order, the same for all members
    columns: dict[str, Array]  # each (member, window, lead)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.members), len(self.issued), next(iter(self.columns.values())).shape[-1]

    @property
    def targets(self) -> NDArray[np.int64]:
        """The month that each (window, lead) forecasts."""
        return np.asarray(np.add.outer(list(map(parse_month, self.issued)), np.arange(self.shape[2]) + 1))

    @classmethod
    def of_members(cls, members: Sequence["WindowStats"]) -> "WindowStats":
        columns = {
            name: np.concatenate([one.columns[name] for one in members]) for name in members[0].columns
        }
        return cls(tuple(name for one in members for name in one.members), members[0].issued, columns)

    @classmethod
    def of_folds(cls, evaluations: Iterable[Artifact]) -> "WindowStats":
        """The windows of a run's folds, one after another."""
        folds = [cls.read(evaluation.path(RECORDS)) for evaluation in evaluations]
        columns = {name: np.concatenate([f.column(name) for f in folds], axis=1) for name in folds[0].columns}
        return cls(folds[0].members, tuple(month for fold in folds for month in fold.issued), columns)

    def column(self, name: str) -> Array:
        """A statistic, or NaN throughout when it was not recorded."""
        return self.columns[name] if name in self.columns else np.full(self.shape, np.nan)

    def member(self, name: str) -> "WindowStats":
        at = self.members.index(name)
        return WindowStats((name,), self.issued, {key: v[at : at + 1] for key, v in self.columns.items()})

    def where(self, counts: Callable[[int], bool]) -> "WindowStats":
        """The windows whose month of issue counts."""
        return self.only([at for at, month in enumerate(self.issued) if counts(parse_month(month))])

    def only(self, kept: list[int]) -> "WindowStats":
        """The windows at these positions."""
        if len(kept) == len(self.issued):
            return self
        columns = {name: values[:, kept] for name, values in self.columns.items()}
        return WindowStats(self.members, tuple(self.issued[at] for at in kept), columns)

    def table(self) -> pa.Table:
        """One row per member, window and lead, with NULL for NaN."""
        member, window, lead = np.indices(self.shape, dtype=np.int32).reshape(3, -1)
        keys = pa.array(self.members).take(member), pa.array(self.issued).take(window), lead + 1
        values = {
            name: pa.array(self.columns[name].ravel(), pa.float64(), from_pandas=True)
            for name in sorted(self.columns)
        }
        return pa.table(dict(zip(KEYS, keys, strict=True)) | values)

    def write(self, path: Path) -> None:
        """Equal records give equal bytes."""
        pq.write_table(self.table(), path, use_dictionary=list(KEYS))

    @classmethod
    def read(cls, path: Path) -> "WindowStats":
        try:
            with pq.ParquetFile(path) as file:
                table = file.read(use_threads=False)
            members, issued = (tuple(table[key].unique().to_pylist()) for key in KEYS[:2])
            names = [name for name in table.column_names if name not in KEYS]
            columns = {name: table[name].to_numpy().reshape(len(members), len(issued), -1) for name in names}
        except (OSError, KeyError, ValueError, pa.ArrowException) as error:
            raise StudyError(f"{path} does not hold readable per-window statistics: {error}") from error
        return cls(members, issued, columns)
