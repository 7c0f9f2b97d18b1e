"""The one gate to the data. Nothing else reads a source, and nothing passes without a permit."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import GovernanceError, InputError
from studyspec.hashing import digest
from studyspec.plan.steps import Permit, Reading
from studyspec.runtime.sources.locate import signature

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from studyspec.runtime.sources.read import Field

_KEPT_BYTES = 400_000_000


def admit(reading: Reading, permit: Permit) -> None:
    is_open = reading.part == "train" or reading.months in permit.opened
    if not is_open or (
        reading.part != "test" and reading.observed and not permit.sealed.isdisjoint(reading.months)
    ):
        raise GovernanceError(
            f"The ledger does not open {reading.months} of `{reading.source.name}` to this step."
        )


class DataGate:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._signatures: dict[str, object] = {}
        self._kept: dict[tuple[str, str, bool], Field] = {}
        self._kept_bytes = 0

    def fingerprint(self, reading: Reading, permit: Permit) -> str:
        """A hash of the months' values, which shows nothing of them. Reading checks the data too."""
        admit(reading, permit)
        if (note := self._note(reading)).is_file():
            return str(json.loads(note.read_bytes()))
        fingerprint = digest({member: field.digest for member, field in self._read(reading)})
        if self.workspace.exists and self.workspace.writable:
            write_text(note, json.dumps(fingerprint))
        return fingerprint

    def fields(
        self, reading: Reading, permit: Permit, fingerprint: str | None = None
    ) -> Iterator[tuple[str, "NDArray[np.float32]"]]:
        """The values, member by member. Given their fingerprint, it refuses any others."""
        admit(reading, permit)
        digests = {}
        for member, field in self._read(reading):
            digests[member] = field.digest
            yield member, field.values.copy()
        if fingerprint not in (None, digest(digests)):
            self._note(reading).unlink(missing_ok=True)
            raise InputError(
                f"The data of `{reading.source.name}` changed since it was checked. Execute again."
            )

    def units(self, reading: Reading) -> str:
        from studyspec.runtime.sources.series import units_of

        return units_of(reading.source)

    def series_units(self, reading: Reading) -> dict[str, str]:
        from studyspec.runtime.sources.series import units_by_series

        return units_by_series(reading.source) if reading.grid.series else {}

    def _note(self, reading: Reading) -> Path:
        """Where a reading's fingerprint is cached."""
        return self.workspace.cache / "fingerprints" / f"{self._address(reading)}.json"

    def _address(self, reading: Reading) -> str:
        source = reading.source
        name = f"{source.folder}\n{source.spec.model_dump_json()}"
        if name not in self._signatures:
            self._signatures[name] = [signature(source), source.spec.member_names()]
        return digest([self._signatures[name], reading.grid.model_dump(mode="json"), str(reading.months)])

    def _read(self, reading: Reading) -> Iterator[tuple[str, "Field"]]:
        """Fields are kept while they fit, so that hashing and building read a source once."""
        from studyspec.runtime.sources.read import members, read

        for member in members(reading.source):
            slot, fill = (self._address(reading), member, reading.keeps_gaps), not reading.keeps_gaps
            field = self._kept.get(slot) or read(
                reading.source, member, reading.months, reading.grid, fill=fill
            )
            if slot not in self._kept and self._kept_bytes + field.values.nbytes <= _KEPT_BYTES:
                self._kept[slot] = field
                self._kept_bytes += field.values.nbytes
            yield member, field
