"""The one mutable truth: append-only JSON Lines in which each entry carries the hash of the one before."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from studyspec.audit.files import sync
from studyspec.errors import StudyError
from studyspec.hashing import Json, digest
from studyspec.months import Months

GENESIS = "0" * 64

Kind = Literal[
    "sealed",  # months: a study names them as its test split
    "read",  # months, purpose: observed values were read outside a consultation
    "declared",  # consultation, digest, declaration, budget, already_trained
    "look",  # consultation, digest, months, simulated, counted: validation months are opened
    "scoring",  # consultation, digest, months, steps, models: these steps may read them
    "concluded",  # consultation, digest, outcome, judgement, runs, evaluations, checkpoints, pins
    "amended",  # scope (declaration, budget, branch or test), reason, changes, and what now stands
    "renamed",  # same_as: the study repeats another's declaration, and shares its budget
    "frozen",  # digest, declaration, pins
    "test_read",  # digest, months, simulated, second
    "test_values",  # digest, steps: the evaluations, whose identities hold the hash of the test values
    "tested",  # digest, judgement, runs, evaluations, checkpoints, pins
]


@dataclass(frozen=True)
class Entry:
    fields: Json

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def get(self, name: str) -> Any:
        return self.fields.get(name)

    @property
    def seq(self) -> int:
        return int(self["seq"])

    @property
    def kind(self) -> str:
        return str(self["kind"])

    @property
    def study(self) -> str:
        return str(self["study"])

    @property
    def months(self) -> Months:
        return Months.parse(self["months"])


class Ledger:
    """Reading checks the chain. Appending needs the workspace's lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: list[Entry] = []
        self.pins: dict[str, Json] = {}
        """By step identity, the artifacts that finished consultations and frozen protocols rest on."""
        lines = path.read_bytes().split(b"\n") if path.exists() else [b""]
        self._unended = lines.pop()
        for number, line in enumerate(lines, 1):
            if line.strip():
                self._take(self._checked(line, number))
        if _is_json(self._unended):  # otherwise a crash cut it short, and it never counted
            self._take(self._checked(self._unended, len(lines) + 1))

    @property
    def head(self) -> str:
        return str(self.entries[-1]["hash"]) if self.entries else GENESIS

    @property
    def rehearsed(self) -> bool:
        """Whether it is a rehearsal's, which starts afresh beside the files of earlier rehearsals."""
        declared = [entry["declaration"]["rehearsal"] for entry in self.find("declared", "frozen")]
        return bool(declared) and all(declared)

    def holds(self, head: str) -> bool:
        return head == GENESIS or any(entry["hash"] == head for entry in self.entries)

    def find(self, *kinds: Kind, **fields: Any) -> Iterator[Entry]:
        for entry in self.entries:
            if entry.kind in kinds and all(entry.get(name) == value for name, value in fields.items()):
                yield entry

    def last(self, *kinds: Kind, **fields: Any) -> Entry | None:
        return next(reversed(list(self.find(*kinds, **fields))), None)

    def append(self, kind: Kind, study: str, **body: Any) -> Entry:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        fields = {"seq": len(self.entries) + 1, "time": time, "kind": kind, "study": study, **body}
        fields["previous"] = self.head
        line = json.dumps(fields | {"hash": digest(fields)}, separators=(",", ":"))
        self._write(line.encode())
        self._take(Entry(json.loads(line)))
        return self.entries[-1]

    def _write(self, line: bytes) -> None:
        with self.path.open("ab") as file:
            if _is_json(self._unended):
                line = b"\n" + line
            else:
                file.truncate(file.tell() - len(self._unended))
            file.write(line + b"\n")
            file.flush()
            os.fsync(file.fileno())
        sync(self.path.parent)
        self._unended = b""

    def _take(self, entry: Entry) -> None:
        self.entries.append(entry)
        for identity, pin in (entry.get("pins") or {}).items():
            self.pins.setdefault(identity, pin)

    def _checked(self, line: bytes, number: int) -> Entry:
        try:
            fields = json.loads(line)
            intact = fields["hash"] == digest(
                {name: value for name, value in fields.items() if name != "hash"}
            )
        except (ValueError, KeyError, TypeError):
            intact = False
        if not intact:
            raise self._broken(number, "was edited: it does not match its hash")
        if fields.get("previous") != self.head:
            expected = len(self.entries) + 1
            fault = f"is entry {fields.get('seq')} and does not follow entry {expected - 1}"
            raise self._broken(number, f"{fault}: a line before it was removed, reordered or rewritten")
        return Entry(fields)

    def _broken(self, number: int, fault: str) -> StudyError:
        return StudyError(
            f"{self.path}:{number}: this ledger line {fault}. Restore the ledger from git or a copy."
        )


def _is_json(line: bytes) -> bool:
    """Whether a line starts with a whole JSON value."""
    try:
        json.JSONDecoder().raw_decode(line.decode(errors="replace"))
    except ValueError:
        return False
    return True
