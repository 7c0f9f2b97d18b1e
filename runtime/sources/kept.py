"""Fields that have been read, so that hashing, fitting and building decode a source once."""

import shutil
import weakref
from collections.abc import Hashable
from io import SEEK_END
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from studyspec.runtime.sources.read import Field

_MEMORY_BYTES = 50_000_000
_DISK_SHARE = 0.1  # the stores that are built from them take several times their room


class KeptFields:
    """The first stay in memory. More go to a nameless file in `folder`, which ends with this object."""

    def __init__(self, folder: Path | None) -> None:
        self._room = max(_MEMORY_BYTES, _DISK_SHARE * shutil.disk_usage(folder).free if folder else 0)
        self._file = SpooledTemporaryFile(_MEMORY_BYTES, dir=str(folder) if folder else None)  # noqa: SIM115
        self._places: dict[Hashable, tuple[int, str]] = {}
        weakref.finalize(self, self._file.close)

    def add(self, slot: Hashable, field: Field) -> None:
        if (end := self._file.seek(0, SEEK_END)) + field.values.nbytes <= self._room:
            np.save(self._file, field.values)
            self._places[slot] = end, field.digest

    def get(self, slot: Hashable) -> Field | None:
        """A copy of its own for each caller."""
        if slot not in self._places:
            return None
        offset, digest = self._places[slot]
        self._file.seek(offset)
        return Field(np.load(self._file), digest)
