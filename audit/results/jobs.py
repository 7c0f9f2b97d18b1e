"""A workspace's Slurm jobs. A job is found by a name that follows from its step, so no id needs noting."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import StudyError
from studyspec.hashing import digest

Note = Literal["label", "progress", "failure"]

_SQUEUE = ["squeue", "--me", "--all", "--states=all", "--noheader", "--format=%i|%T|%r|%j"]
_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}


@dataclass(frozen=True)
class Queued:
    id: str
    state: str
    reason: str = "None"

    @property
    def live(self) -> bool:
        return self.state not in _ENDED

    def __str__(self) -> str:
        waiting = f" ({self.reason})" if self.state == "PENDING" and self.reason != "None" else ""
        return f"job {self.id}, {self.state.lower().replace('_', ' ')}{waiting}"


@dataclass(frozen=True)
class JobFolder:
    """Where a step's job and its coordinator leave notes for each other."""

    path: Path

    @classmethod
    def of(cls, workspace: Workspace, key: str) -> "JobFolder":
        return cls(workspace.scratch / "jobs" / key)

    @classmethod
    def unfinished(cls, workspace: Workspace) -> list["JobFolder"]:
        labels = sorted(workspace.scratch.glob("jobs/*/label.json"))
        return [cls(label.parent) for label in labels if not workspace.has(label.parent.name)]

    @property
    def name(self) -> str:
        return f"studyspec-{digest(str(self.path))[:16]}"

    @property
    def request(self) -> Path:
        return self.path / "request"

    def read(self, note: Note) -> Any:
        try:
            return json.loads((self.path / f"{note}.json").read_bytes())
        except (OSError, ValueError):  # not written yet, or being replaced from another machine
            return None

    def write(self, note: Note, value: object) -> None:
        write_text(self.path / f"{note}.json", json.dumps(value))


def queue(*wrapper: str) -> dict[str, Queued]:
    """By name, the user's live job, or else the latest that Slurm remembers. It needs no accounting."""
    unfiltered = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        listing = subprocess.run(
            [*wrapper, *_SQUEUE], capture_output=True, text=True, errors="replace", env=unfiltered
        )
    except OSError as error:
        raise StudyError(f"Cannot run squeue: {error.strerror}.") from None
    if listing.returncode:
        raise StudyError(f"Slurm does not answer: {listing.stderr.strip()}")
    rows = [line.split("|", 3) for line in listing.stdout.splitlines() if "|studyspec-" in line]
    jobs = [(name, Queued(*fields)) for *fields, name in rows]
    return dict(sorted(jobs, key=lambda named: (named[1].live, named[1].id.zfill(20))))
