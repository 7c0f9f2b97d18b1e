"""The ledger as a file: one JSON line for each entry, in any order, so that git can merge two of them."""

import json
import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from studyspec.audit.ledger.events import AnyEvent, Event, Withheld
from studyspec.audit.storage import format1
from studyspec.audit.storage.files import sync
from studyspec.hashing import Json, digest

_HEADER = ("kind", "months", "time", "parents")
_NOT_STORED = {"hash", "number", "format"}


def line_for(event: Event, parents: tuple[str, ...]) -> Json:
    time = datetime.now(UTC).isoformat(timespec="seconds")
    fields = event.model_dump(mode="json", exclude=_NOT_STORED) | {"time": time, "parents": list(parents)}
    return fields | {"hash": digest(_header(fields))}


def withheld_line(event: Event, line: Json) -> Json:
    """What a bundle keeps of another study's entry. Its hash can still be checked, except in format 1."""
    if "content" in line or event.format > 1:
        return _header(line) | {"hash": event.hash}
    return event.model_dump(mode="json", include={*_HEADER, "hash"}) | {"owner": "", "content": None}


def read_lines(path: Path, on_fault: Callable[[str], None]) -> Iterator[tuple[Event, Json]]:
    """Each entry that can be read, with its line. A last line that a crash cut short never counted."""
    earlier = format1.LedgerReader()
    *lines, unended = path.read_bytes().split(b"\n") if path.exists() else [b""]
    for number, text in enumerate([*lines, unended] if _is_json(unended) else lines, 1):
        if text.startswith((b"<<<<<<<", b"=======", b">>>>>>>")):
            on_fault(
                f"{path}:{number}: this line is a conflict marker of git's. Delete it, and keep both sides"
            )
        elif text.strip():
            try:
                line = json.loads(text)
                if not _is_intact(line):
                    on_fault(f"{path}:{number}: this ledger line was edited: it does not match its hash")
                yield event_of(earlier.event(line) if "previous" in line else line), line
            except (ValueError, KeyError, TypeError, AttributeError, StopIteration) as error:
                on_fault(f"{path}:{number}: this ledger line cannot be read ({str(error).splitlines()[0]})")


def event_of(fields: Json) -> Event:
    if "content" in fields:
        known = {name: fields[name] for name in (*_HEADER, "hash", "owner")}
        return Withheld(study="", format=2 if fields["content"] else 1, **known)
    return _events().validate_python(fields)


def append_line(path: Path, line: Json) -> None:
    unended = path.read_bytes().rpartition(b"\n")[2] if path.exists() else b""
    with path.open("ab") as file:
        if _is_json(unended):
            file.write(b"\n")
        else:
            file.truncate(file.tell() - len(unended))
        file.write(as_text(line).encode())
        file.flush()
        os.fsync(file.fileno())
    sync(path.parent)


def as_text(line: Json) -> str:
    return json.dumps(line, separators=(",", ":")) + "\n"


def _header(line: Json) -> Json:
    """What an entry's hash covers: its header, and the hashes of its study's name and of all the rest."""
    body = {name: value for name, value in line.items() if name not in (*_HEADER, "hash")}
    hashes = body if "content" in body else {"owner": digest(body["study"]), "content": digest(body)}
    return {name: line[name] for name in _HEADER} | {name: hashes[name] for name in ("owner", "content")}


def _is_intact(line: Json) -> bool:
    if "previous" in line:
        return format1.is_intact(line)
    unchecked = line.get("content", "") is None
    return unchecked or (
        line["hash"] == digest(_header(line)) and line.keys().isdisjoint({"format", "post_hoc_then"})
    )


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(AnyEvent)


def _is_json(text: bytes) -> bool:
    """Whether a line starts with a whole JSON value."""
    try:
        json.JSONDecoder().raw_decode(text.decode(errors="replace"))
    except ValueError:
        return False
    return True
