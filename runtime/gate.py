"""The one gate to the data. Nothing else reads a source, and nothing passes without a permit."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import GovernanceError, InputError
from studyspec.hashing import digest
from studyspec.plan.steps import Permit, Reading
from studyspec.runtime.sources.locate import listing, signature

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from studyspec.runtime.sources.kept import KeptFields
    from studyspec.runtime.sources.read import Field


def admit(reading: Reading, permit: Permit) -> None:
    is_open = reading.part == "train" or reading.months in permit.opened
    if not is_open or (
        reading.part != "test" and reading.observed and not permit.sealed.isdisjoint(reading.months)
    ):
        raise GovernanceError(
            f"The ledger does not open {reading.months} of `{reading.source.name}` to this step."
        )


class DataGate:
    def __init__(self, workspace: Workspace, *, reads_again: bool = True) -> None:
        self.workspace, self._reads_again = workspace, reads_again
        self._signatures: dict[str, object] = {}
        self._fingerprints: dict[Path, str] = {}

    def fingerprint(self, reading: Reading, permit: Permit) -> str:
        """A hash of the months' values, which shows nothing of them. Reading checks the data too."""
        admit(reading, permit)
        if (note := self._note(reading)).is_file():
            return str(json.loads(note.read_bytes()))
        if note not in self._fingerprints:
            self._fingerprints[note] = digest({member: field.digest for member, field in self._read(reading)})
        if self._may_write:
            write_text(note, json.dumps(self._fingerprints[note]))
        return self._fingerprints[note]

    def files_to_read(self, reading: Reading) -> int:
        """For its fingerprint: none, once that is known."""
        source, note = reading.source, self._note(reading)
        if source.spec.simulator or note in self._fingerprints or note.is_file():
            return 0
        return sum(map(len, listing(source).values()))

    def fields(
        self, reading: Reading, permit: Permit, fingerprint: str | None = None
    ) -> Iterator[tuple[str, "NDArray[np.float32]"]]:
        """The values, member by member. Given their fingerprint, it refuses any others."""
        from studyspec.runtime.sources.ocean import fill_gaps

        admit(reading, permit)
        spec, digests = reading.source.spec, {}
        for member, field in self._read(reading):
            digests[member] = field.digest
            if not (reading.keeps_gaps or spec.series or spec.simulator):
                fill_gaps(field.values)
            yield member, field.values.astype("f4", order="C", copy=False)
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

    @property
    def _may_write(self) -> bool:
        return self.workspace.exists and self.workspace.writable

    @cached_property
    def _kept(self) -> "KeptFields":
        from studyspec.runtime.sources.kept import KeptFields

        return KeptFields(self.workspace.root if self._may_write else None)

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
        """With their gaps, so that one reading serves the steps that fill them and those that do not."""
        from studyspec.runtime.sources.read import members, read

        for member in members(reading.source):
            slot = self._address(reading), member
            if not (field := self._kept.get(slot)):
                field = read(reading.source, member, reading.months, reading.grid)
                if self._reads_again:
                    self._kept.add(slot, field)
            yield member, field
