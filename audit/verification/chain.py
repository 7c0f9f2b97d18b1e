"""Reading a ledger past its faults, and as it stood at an earlier entry."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from studyspec.audit.governance.ledger import GENESIS, Entry, Kind, Ledger
from studyspec.audit.verification.tally import Tally


class Chain(Ledger):
    """A ledger in memory, indexed so that a look-up costs only what it finds. It is never written."""

    def __init__(self, path: Path, entries: Iterable[Entry] = ()) -> None:
        self.path, self.entries, self.pins = path, [], {}
        self._lengths = {GENESIS: 0}
        self._index: dict[tuple[str, object], list[Entry]] = defaultdict(list)
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        self._take(entry)
        self._lengths[entry["hash"]] = len(self.entries)
        for digest in {None, entry.get("digest")}:
            self._index[entry.kind, digest].append(entry)

    def holds(self, head: str) -> bool:
        return head in self._lengths

    def length(self, head: str) -> int:
        """How many entries it had at that head."""
        return self._lengths[head]

    def as_of(self, head: str) -> "Chain":
        return self if head == self.head else Chain(self.path, self.entries[: self.length(head)])

    def find(self, *kinds: Kind, **fields: Any) -> Iterator[Entry]:
        entries = [entry for kind in kinds for entry in self._index[kind, fields.get("digest")]]
        if len(kinds) > 1:
            entries.sort(key=lambda entry: entry.seq)
        return (e for e in entries if all(e.get(name) == value for name, value in fields.items()))


def read_chain(path: Path, tally: Tally) -> Chain:
    reader = _Reader(path, tally)
    if reader.torn:
        tally.note(f"{path} ends in half a line, as a crash leaves it. That line does not count.")
    tally.checked["ledger entries"] = len(reader.entries)
    return Chain(path, reader.entries)


def place_of(entry: Entry) -> str:
    return f"ledger.jsonl, entry {entry.seq} ({entry.kind})"


class _Pin(BaseModel, strict=True):
    key: str
    sha256: str


class _Envelope(BaseModel, strict=True):
    seq: int
    kind: Kind
    study: str
    hash: str
    digest: str | None = None
    pins: dict[str, _Pin] = {}


class _Reader(Ledger):
    """Notes a broken line and reads on. A line that is no entry at all is left out."""

    def __init__(self, path: Path, tally: Tally) -> None:
        self._tally, self._lines = tally, 0
        super().__init__(path)
        self.torn = path.exists() and len(path.read_bytes().rstrip().split(b"\n")) > self._lines > 0

    def _checked(self, line: bytes, number: int) -> Entry:
        self._lines = number
        with self._tally.checking(f"{self.path}:{number}"):
            super()._checked(line, number)
        with self._tally.checking(f"{self.path}:{number}"):
            _Envelope.model_validate_json(line)
            return Entry(json.loads(line))
        return Entry({})

    def _take(self, entry: Entry) -> None:
        if entry.fields:
            super()._take(entry)
