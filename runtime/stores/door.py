"""The one door to the data. Nothing else reads a source, and no step runs without passing here."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from studyspec.audit.files import write_text
from studyspec.audit.governance import seal
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.workspace import Workspace
from studyspec.errors import GovernanceError, InputError
from studyspec.hashing import digest
from studyspec.language.schema.domain import Grid
from studyspec.language.source import Source
from studyspec.months import Months
from studyspec.plan.steps import Reading, Step
from studyspec.runtime.sources.locate import signature

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from studyspec.runtime.sources.read import Field

_KEPT_BYTES = 400_000_000


class Door:
    def __init__(self, workspace: Workspace, ledger: Ledger) -> None:
        self.workspace, self.ledger = workspace, ledger
        self._signatures: dict[str, object] = {}
        self._kept: dict[tuple[str, str], Field] = {}
        self._kept_bytes = 0

    def fingerprint(self, reading: Reading, *, cached: bool = True) -> str:
        """A hash of the months' values, which shows nothing of them. Reading checks the data too."""
        self._refuse_closed(reading)
        note = self._note(reading)
        if cached and note.is_file():
            return str(json.loads(note.read_bytes()))
        fingerprint = digest({member: field.digest for member, field in self._read(reading)})
        if self.workspace.exists:
            write_text(note, json.dumps(fingerprint))
        return fingerprint

    def admit(self, step: Step, identity: str) -> None:
        """Refuse a step unless the ledger already records that it sees what it is about to see."""
        for reading in step.readings:
            self._refuse_closed(reading)
            scoring = self.ledger.find("scoring")
            if reading.part == "validation" and not any(identity in entry["steps"] for entry in scoring):
                raise GovernanceError(
                    f"To {step.label} would read the validation months {reading.months}, "
                    "which open only to a consultation."
                )

    def fields(self, reading: Reading, fingerprint: str) -> Iterator[tuple[str, "NDArray[np.float32]"]]:
        """An admitted step's values, member by member."""
        digests = {}
        for member, field in self._read(reading):
            digests[member] = field.digest
            yield member, field.values.copy()
        if digest(digests) != fingerprint:
            self._note(reading).unlink(missing_ok=True)
            raise InputError(
                f"The data of `{reading.source.name}` changed since it was checked. Execute again."
            )

    def look(
        self, source: Source, grid: Grid, months: Months, study: str, purpose: str, **more: object
    ) -> "NDArray[np.float32]":
        """The first member's values, for a user who names the months. Nothing is shown unrecorded."""
        reading = Reading(source, grid, "train", months)
        self._refuse_closed(reading)
        _, field = next(self._read(reading))
        if not source.spec.simulated:
            seal.record_read(self.ledger, study, months, purpose, **more)
        return field.values

    def _refuse_closed(self, reading: Reading) -> None:
        if reading.part == "test":
            if not self.ledger.last("test_read", months=str(reading.months)):
                raise GovernanceError(f"The test months {reading.months} open only to `final-test`.")
        elif not reading.source.spec.simulated:
            seal.refuse_sealed(self.ledger, reading.months, f"The store `{reading.source.name}`")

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
            slot = (self._address(reading), member)
            field = self._kept.get(slot) or read(reading.source, member, reading.months, reading.grid)
            if slot not in self._kept and self._kept_bytes + field.values.nbytes <= _KEPT_BYTES:
                self._kept[slot] = field
                self._kept_bytes += field.values.nbytes
            yield member, field
