"""The folder that holds a ledger and everything that it refers to."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from studyspec.audit.storage import format1
from studyspec.audit.storage.artifacts import MANIFEST, Artifact, Pin
from studyspec.audit.storage.files import write_bytes, write_text
from studyspec.errors import InputError, StudyError
from studyspec.language.study import Study
from studyspec.plan.settings import EvaluateSettings

FORMAT = 2
MARKER, BUNDLE_LABEL = "workspace.json", "bundle.json"

_GIT_FILES = {
    ".gitignore": "# Git keeps what a clone needs for verify, sql and report.\n/*\n.*.draft\n!/.git*\n"
    + "".join(f"!/{name}\n" for name in (MARKER, "ledger.jsonl", "studies/", "records/", "code/")),
    ".gitattributes": "# Hashed bytes stay as they are, and a merge keeps both sides' lines.\n"
    "* -text\n*.jsonl merge=union\n",
}


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def locate(cls, given: Path | None = None, study: Study | None = None) -> "Workspace":
        """The given folder, else `STUDYSPEC_WORKSPACE`, else the nearest `workspace/`, else a new one."""
        chosen = given or os.environ.get("STUDYSPEC_WORKSPACE")
        workspace = cls(Path(chosen or _nearest(Path.cwd()) or "workspace").expanduser().resolve())
        if workspace.format > FORMAT:
            raise InputError(
                f"{workspace.root} has format {workspace.format}, and this release reads up to {FORMAT}. "
                "Upgrade studyspec."
            )
        if study and not chosen:
            workspace._refuse_second_home(study)
        return workspace

    @property
    def exists(self) -> bool:
        return (self.root / MARKER).is_file()

    @property
    def format(self) -> int:
        try:
            return int(json.loads((self.root / MARKER).read_bytes())["format"]) if self.exists else FORMAT
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.root / MARKER} is damaged. Restore it from a copy.") from None

    @property
    def is_bundle(self) -> bool:
        return (self.root / BUNDLE_LABEL).exists()

    @property
    def writable(self) -> bool:
        return os.access(self.root, os.W_OK) and not self.is_bundle

    @property
    def ledger(self) -> Path:
        return self.root / "ledger.jsonl"

    @property
    def database(self) -> Path:
        return self.root / "results.duckdb"

    @property
    def artifacts(self) -> Path:
        """What this machine has built, by key."""
        return self.root / "artifacts"

    @property
    def records(self) -> Path:
        """The small files of each artifact that a result rests on, by the hash of its manifest."""
        return self.root / "records"

    @property
    def code(self) -> Path:
        return self.root / "code"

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
        return Artifact.load(self.artifacts / key, partial=self.is_bundle)

    def kept(self, pin: Pin) -> Artifact:
        return Artifact.load(self.records / pin.sha256, partial=True)

    def has_built(self, pin: Pin) -> bool:
        """Whether this very artifact is here, as opposed to a rebuild or its record alone."""
        return self.has(pin.key) and self.artifact(pin.key).pin == pin

    def pinned(self, pin: Pin) -> Artifact:
        """With its large files if it was built here, or rebuilt here to the same bytes."""
        built = self.artifact(pin.key) if self.has(pin.key) else None
        if built and built.pin == pin:
            return built
        if not (self.records / pin.sha256).is_dir():
            raise StudyError(
                f"A result rests on artifacts/{pin.key}, which {self.root} lacks or holds rebuilt. "
                "Restore it from a copy. For a clone, execute in the original workspace and commit records/."
            )
        kept = self.kept(pin)
        if kept.pin != pin:
            raise StudyError(
                f"{kept.folder} holds another artifact's manifest. Restore it from git or a copy."
            )
        return (
            Artifact(built.folder, kept.manifest, built.partial)
            if built and built.content == kept.content
            else kept
        )

    def keep(self, pin: Pin) -> None:
        """Copy an artifact's manifest and tables to where git keeps them. A simulation's are too large."""
        folder = self.records / pin.sha256
        if (folder / MANIFEST).is_file() or not self.has_built(pin):
            return
        artifact = self.artifact(pin.key)
        for name in artifact.manifest.files if not _scores_simulations(artifact) else ():
            if name.endswith(".parquet"):
                write_bytes(folder / name, artifact.path(name).read_bytes())
        write_bytes(folder / MANIFEST, (artifact.folder / MANIFEST).read_bytes())

    def require(self) -> "Workspace":
        if not self.exists:
            raise InputError(f"There is no workspace at {self.root}. Execute a study, or pass --workspace.")
        return self

    def mark_format(self) -> None:
        """Lines that the user has added to git's files are kept."""
        for name, text in _GIT_FILES.items():
            path = self.root / name
            lines = path.read_text(encoding="utf-8").splitlines(keepends=True) if path.is_file() else []
            own = [line for line in lines if line not in [*text.splitlines(True), *format1.GITIGNORE]]
            write_text(path, text + "".join(own))
        write_text(self.root / MARKER, json.dumps({"format": FORMAT}))

    def forget_history(self) -> None:
        """Start a rehearsal afresh, keeping only the artifacts and the reports' pages."""
        for path in [self.ledger, *self.studies.glob("*"), *self.reports.glob("*.json")]:
            path.unlink(missing_ok=True)

    @contextmanager
    def locked(self, on_wait: Callable[[str], None]) -> Iterator[None]:
        """Be the one process that writes the ledger, after any other has finished."""
        if not self.exists:
            self.mark_format()
        if not self.writable:
            raise InputError(f"{self.root} is read-only, and this command writes to it. Work on a copy.")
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

    def _refuse_second_home(self, study: Study) -> None:
        """Running from another folder by mistake would start the study again, with no looks and no seal."""
        home, record = _nearest(study.scope.folder), f"studies/{study.name}.json*"
        if home and any(home.glob(record)) and not any(self.root.glob(record)):
            raise InputError(
                f"The ledger of `{study.name}` is in {home}, and from here the workspace would be "
                f"{self.root}. Pass --workspace {home}."
            )


def _scores_simulations(artifact: Artifact) -> bool:
    settings, observed = artifact.manifest.settings, artifact.manifest.observed_months["train"]
    if not isinstance(settings, EvaluateSettings) or settings.split in ("validation", "test"):
        return False
    return settings.split == "holdout" or not observed


def _nearest(start: Path) -> Path | None:
    nearby = (folder / "workspace" for folder in [start, *start.parents])
    return next((folder for folder in nearby if (folder / MARKER).is_file()), None)
