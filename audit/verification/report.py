"""What a verification found. Checks add to it and go on, so that one run names every fault."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import isclose, isnan
from pathlib import Path
from textwrap import shorten

from studyspec.audit.ledger.events import Event
from studyspec.errors import StudyError

# Another processor or BLAS moves float64 sums by far less, and an edit that matters by far more.
RELATIVE, ABSOLUTE = 1e-6, 1e-9


@dataclass
class VerificationReport:
    root: Path
    head: str = ""
    bundled: bool = False
    rehearsed: bool = False
    """A rehearsal starts its ledger afresh, beside the files of earlier ones."""
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is no fault, but limits what was checked."""
    checked: Counter[str] = field(default_factory=Counter)

    def fault(self, message: str) -> None:
        self.faults.append(self._plain(message))

    def note(self, message: str) -> None:
        self.notes.append(self._plain(message))

    def lagging(self, message: str) -> None:
        """A crash or another study can leave an output behind. A bundle is packed up to date."""
        if self.bundled:
            self.fault(message)
        else:
            self.note(f"{message}. `studyspec report` renews it.")

    @contextmanager
    def checking(self, place: object) -> Iterator[None]:
        """Evidence that cannot even be read is a fault of its place, whatever the reader raises."""
        try:
            yield
        except StudyError as error:
            self.fault(str(error) if str(error).startswith(str(place)) else f"{place}: {error}")
        except Exception as error:
            self.fault(f"{place}: cannot be read ({shorten(f'{type(error).__name__}: {error}', 200)})")

    def collect(self, place: object, faults: Iterable[str]) -> None:
        """Run a lazy check, keeping what it finds even if it then fails."""
        with self.checking(place):
            for fault in faults:
                self.fault(f"{place}: {fault}")

    def _plain(self, message: str) -> str:
        """Paths start at the workspace, and someone else's text cannot steer the terminal."""
        message = message.replace(f"{self.root}{os.sep}", "")
        return message if message.isprintable() else repr(message)[1:-1]


def place_of(entry: Event) -> str:
    return f"ledger.jsonl, entry {entry.number} ({entry.kind})"


def agree(stated: object, derived: object) -> bool:
    if isinstance(stated, float) and isinstance(derived, float):
        both_undefined = isnan(stated) and isnan(derived)
        return both_undefined or isclose(stated, derived, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    return stated == derived


def disagreements(stated: Mapping[str, object], derived: Mapping[str, object]) -> Iterator[str]:
    """Over what is stated, since a later release may derive more."""
    for name, value in stated.items():
        if not agree(value, derived.get(name)):
            yield f"{name} is {value}, but the evidence gives {derived.get(name)}"
