"""The ledger as a value: entries that name their parents, in an order that every clone agrees on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from functools import cached_property
from heapq import heappop, heappush
from pathlib import Path
from typing import TypeVar

from studyspec.audit.ledger.events import (
    Amended,
    Event,
    Frozen,
    Registered,
    RegisteredConsultation,
    Stage,
    Withheld,
)
from studyspec.audit.ledger.lines import append_line, event_of, line_for, read_lines, withheld_line
from studyspec.errors import StudyError
from studyspec.hashing import Json
from studyspec.months import Months
from studyspec.plan.declaration import Declaration

EMPTY = "0" * 64

E = TypeVar("E", bound=Event)
G = TypeVar("G", bound=Stage)


def _refuse(fault: str) -> None:
    raise StudyError(f"{fault}. Restore the ledger from git or a copy.")


class Ledger:
    def __init__(self, entries: Iterable[Event] = (), lines: Mapping[str, Json] | None = None) -> None:
        self.entries, self.lines = list(entries), lines or {}
        self._found: dict[object, list[Event]] = {}

    @classmethod
    def read(cls, path: Path, on_fault: Callable[[str], None] = _refuse) -> "Ledger":
        found = {event.hash: (event, line) for event, line in read_lines(path, on_fault)}
        for event, _ in found.values():
            if lost := [parent for parent in event.parents if parent not in found]:
                on_fault(f"{path}: the entry {lost[0][:12]} was removed, and {event.hash[:12]} follows it")
        return cls._ordered(
            [event for event, _ in found.values()], {h: line for h, (_, line) in found.items()}
        )

    @classmethod
    def _ordered(cls, events: list[Event], lines: Mapping[str, Json]) -> "Ledger":
        """Parents first, and otherwise by time."""
        known = {event.hash: event for event in events}
        waiting = {event.hash: set(event.parents) & known.keys() for event in events}
        children = defaultdict(list)
        for event in events:
            for parent in event.parents:
                children[parent].append(event)
        ready, entries = sorted((e.time, e.hash) for e in events if not waiting[e.hash]), list[Event]()
        while ready:
            event = known[heappop(ready)[1]]
            entries.append(event.model_copy(update={"number": len(entries) + 1}))
            for child in children[event.hash]:
                waiting[child.hash].discard(event.hash)
                if not waiting[child.hash]:
                    heappush(ready, (child.time, child.hash))
        return cls(entries, lines)

    def append(self, event: Event, path: Path | None) -> "Ledger":
        """The ledger with one more entry, which joins all its heads. Writing needs the workspace's lock."""
        line = line_for(event, self.heads)
        if path:
            append_line(path, line)
        entry = event_of(line).model_copy(update={"number": len(self.entries) + 1})
        return Ledger([*self.entries, entry], {**self.lines, entry.hash: line})

    @cached_property
    def heads(self) -> tuple[str, ...]:
        """The entries that no other follows. After a merge there are several."""
        followed = {parent for entry in self.entries for parent in entry.parents}
        return tuple(sorted(entry.hash for entry in self.entries if entry.hash not in followed))

    @property
    def head(self) -> str:
        return ",".join(self.heads) or EMPTY

    def holds(self, head: str) -> bool:
        return head == EMPTY or all(part in self._ancestry for part in head.split(","))

    def as_of(self, head: str) -> "Ledger":
        """As it was when that was its head."""
        return self if head == self.head else self._ordered(self._up_to(head.split(",")), self.lines)

    def before(self, entry: Event) -> "Ledger":
        """All that was known where the entry was written."""
        return Ledger(self._up_to(entry.parents), self.lines)

    def concurrent(self, one: Event, other: Event) -> bool:
        """Whether they were written in different clones, neither knowing of the other."""
        ours, theirs = self._ancestry[one.hash], self._ancestry[other.hash]
        return (ours | theirs) not in (ours, theirs)

    def withholding(self, studies: Set[str]) -> "Ledger":
        """With only these studies' entries left whole."""
        lines = {
            e.hash: self.lines[e.hash] if e.study in studies else withheld_line(e, self.lines[e.hash])
            for e in self.entries
        }
        return self._ordered(
            [e if e.study in studies else event_of(lines[e.hash]) for e in self.entries], lines
        )

    def find(self, *kinds: type[E]) -> list[E]:
        if kinds not in self._found:
            self._found[kinds] = [entry for entry in self.entries if isinstance(entry, kinds)]
        return self._found[kinds]  # type: ignore[return-value]

    def stages(self, kind: type[G], digest: str) -> list[G]:
        return [entry for entry in self.find(kind) if entry.digest == digest]

    def first(self, kind: type[G], digest: str) -> G | None:
        """Two clones can each reach a stage. The earlier one stands."""
        return next(iter(self.stages(kind, digest)), None)

    def touching(self, months: Months, *kinds: str) -> list[Event]:
        """The entries of these kinds on any of these observed months, withheld ones included."""
        return [e for e in self.entries if e.kind in kinds and e.months and e.months.overlap(months)]

    @property
    def complete(self) -> bool:
        return not self.find(Withheld)

    @cached_property
    def registrations(self) -> dict[str, tuple[Event, RegisteredConsultation]]:
        """By digest, the entry that first registered each consultation."""
        found: dict[str, tuple[Event, RegisteredConsultation]] = {}
        for entry in self.entries:
            for node in entry.consultations if isinstance(entry, Registered | Amended) else ():
                found.setdefault(node.digest, (entry, node))
        return found

    @cached_property
    def declarations(self) -> dict[str, Declaration]:
        """By digest, of consultations and final tests."""
        frozen = {entry.digest: entry.declaration for entry in self.find(Frozen)}
        return {digest: node.declaration for digest, (_, node) in self.registrations.items()} | frozen

    @cached_property
    def _ancestry(self) -> dict[str, int]:
        """For each entry, a bit for itself and for each entry before it."""
        bits: dict[str, int] = {}
        for position, entry in enumerate(self.entries):
            bits[entry.hash] = 1 << position
            for parent in entry.parents:
                bits[entry.hash] |= bits.get(parent, 0)
        return bits

    def _up_to(self, hashes: Iterable[str]) -> list[Event]:
        bits = 0
        for known in hashes:
            bits |= self._ancestry.get(known, 0)
        return [entry for position, entry in enumerate(self.entries) if bits >> position & 1]
