"""The folder that holds a ledger and everything that it refers to."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from studyspec.audit.artifacts import Artifact
from studyspec.audit.files import write_text
from studyspec.errors import InputError

if TYPE_CHECKING:
    from studyspec.language.study import Study

FORMAT = 1

_MARKER = "workspace.json"
_IGNORE = "# Commit the ledger alone.\n*\n!.gitignore\n!workspace.json\n!ledger.jsonl\n"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def locate(cls, given: Path | None = None, study: "Study | None" = None) -> "Workspace":
        """The given folder, else `STUDYSPEC_WORKSPACE`, else the nearest `workspace/`, else a new one."""
        chosen = given or os.environ.get("STUDYSPEC_WORKSPACE")
        workspace = cls(Path(chosen or _nearest(Path.cwd()) or "workspace").expanduser().resolve())
        workspace._check_format()
        if study and not chosen:
            workspace._refuse_second_home(study)
        return workspace

    @property
    def exists(self) -> bool:
        return (self.root / _MARKER).is_file()

    @property
    def ledger(self) -> Path:
        return self.root / "ledger.jsonl"

    @property
    def database(self) -> Path:
        return self.root / "results.duckdb"

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def studies(self) -> Path:
        return self.root / "studies"

    @property
    def scratch(self) -> Path:
        """Unfinished steps and their snapshots."""
        return self.root / "scratch"

    @property
    def cache(self) -> Path:
        """What only saves time, and can be deleted."""
        return self.root / "cache"

    @property
    def rehearsal(self) -> "Workspace":
        return Workspace(self.root / "rehearsal")

    def has(self, key: str) -> bool:
        return (self.artifacts / key).is_dir()

    def artifact(self, key: str) -> Artifact:
        return Artifact.load(self.artifacts / key)

    def require(self) -> "Workspace":
        if not self.exists:
            raise InputError(f"There is no workspace at {self.root}. Execute a study, or pass --workspace.")
        return self

    def create(self) -> None:
        if not self.exists:
            if not (self.root / ".gitignore").exists():
                write_text(self.root / ".gitignore", _IGNORE)
            write_text(self.root / _MARKER, json.dumps({"format": FORMAT}))

    def forget_history(self) -> None:
        """Start a rehearsal afresh, keeping only the artifacts and the reports' pages."""
        for path in [self.ledger, *self.studies.glob("*.json"), *self.reports.glob("*.json")]:
            path.unlink(missing_ok=True)

    @contextmanager
    def locked(self, on_wait: Callable[[str], None]) -> Iterator[None]:
        """Be the one process that writes the ledger, after any other has finished."""
        self.create()
        lock = FileLock(self.root / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_wait(f"Waiting for another command that is working in {self.root}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _refuse_second_home(self, study: "Study") -> None:
        """Running from another folder by mistake would start the study again, with no looks and no seal."""
        home, record = _nearest(study.scope.folder), Path("studies", f"{study.name}.json")
        if home and (home / record).is_file() and not (self.root / record).is_file():
            raise InputError(
                f"The ledger of `{study.name}` is in {home}, and from here the workspace would be "
                f"{self.root}. Pass --workspace {home}."
            )

    def _check_format(self) -> None:
        try:
            found = json.loads((self.root / _MARKER).read_bytes())["format"] if self.exists else FORMAT
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.root / _MARKER} is damaged. Restore it from a copy.") from None
        if found != FORMAT:
            raise InputError(
                f"{self.root} has format {found}, and this release reads {FORMAT}. Upgrade studyspec."
            )


def _nearest(start: Path) -> Path | None:
    nearby = (folder / "workspace" for folder in [start, *start.parents])
    return next((folder for folder in nearby if (folder / _MARKER).is_file()), None)
