"""Immutable step results: a folder of files under a manifest of their hashes."""

import json
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from pydantic import SerializeAsAny, model_validator

from studyspec.audit.storage.files import sync
from studyspec.audit.storage.provenance import Provenance
from studyspec.errors import StudyError
from studyspec.hashing import Json, digest, file_digest
from studyspec.language.schema.base import MonthRange, Section, Sha256
from studyspec.plan.settings import ModelSettings, Part, Settings, settings_class
from studyspec.plan.summaries import Summary

MANIFEST = "manifest.json"
_COARSEST_CLOCK_SECONDS = 2  # of a file system: two writes within it may get one time

S = TypeVar("S", bound=Settings)
U = TypeVar("U", bound=Summary)


class Pin(Section):
    """Names one artifact exactly. Two machines can build different ones under one key."""

    key: Sha256
    sha256: Sha256


class Input(Section):
    key: str
    content: str


class Manifest(Section):
    kind: str
    key: str
    identity: str
    version: int | str
    label: str
    settings: SerializeAsAny[Settings]
    data: str | None
    inputs: dict[str, tuple[Input, ...]]
    observed_months: dict[Part, tuple[MonthRange, ...]]
    synthetic: bool
    unknown_lineage: bool
    test_data_read: bool
    summary: SerializeAsAny[Summary]
    provenance: Provenance
    files: dict[str, str] = {}
    sha256: str = ""

    @property
    def is_model(self) -> bool:
        """Whether it is a network or an estimator. Its `data` is then the hash of any plugged-in code."""
        return isinstance(self.settings, ModelSettings)

    @model_validator(mode="before")
    @classmethod
    def _by_kind(cls, fields: Json) -> Json:
        kind = settings_class(fields["kind"])
        typed = kind.model_validate(fields["settings"]), kind.summary.model_validate(fields["summary"])
        return fields | dict(zip(("settings", "summary"), typed, strict=True))


@dataclass(frozen=True)
class Artifact:
    folder: Path
    manifest: Manifest
    partial: bool = False
    """Whether it is a copy for git or a bundle, which lacks the large files."""

    @classmethod
    def load(cls, folder: Path, *, partial: bool = False) -> "Artifact":
        """Read a manifest and check it against its own hash. Files are checked as they are used."""
        try:
            if manifest := _checked((folder / MANIFEST).read_bytes()):
                return cls(folder, manifest, partial)
        except FileNotFoundError:
            raise _damage(folder / MANIFEST, "is missing", folder) from None
        except (ValueError, KeyError, TypeError):
            pass
        raise _damage(folder / MANIFEST, "was altered", folder)

    @classmethod
    def publish(cls, scratch: Path, folder: Path, manifest: Manifest) -> "Artifact":
        """Hash a finished scratch folder and move it into place. The first to finish stands."""
        fields = manifest.model_dump(mode="json", exclude={"sha256"})
        fields["files"] = {name: file_digest(scratch / name) for name in files_in(scratch)}
        (scratch / MANIFEST).write_text(json.dumps(fields | {"sha256": digest(fields)}, indent=1), "utf-8")
        for path in [*scratch.rglob("*"), scratch]:
            sync(path)
        folder.parent.mkdir(parents=True, exist_ok=True)
        if not folder.exists():
            scratch.rename(folder)
            sync(folder.parent)
        return cls.load(folder)

    @property
    def key(self) -> str:
        return self.manifest.key

    @property
    def pin(self) -> Pin:
        return Pin(key=self.key, sha256=self.manifest.sha256)

    @property
    def content(self) -> str:
        """A hash of the files alone, which a faithful rebuild repeats."""
        return digest(self.manifest.files)

    def settings(self, kind: type[S]) -> S:
        assert isinstance(self.manifest.settings, kind), self.manifest.label
        return self.manifest.settings

    def summary(self, kind: type[U]) -> U:
        assert isinstance(self.manifest.summary, kind), self.manifest.label
        return self.manifest.summary

    def has(self, name: str) -> bool:
        return name in self.manifest.files and (not self.partial or (self.folder / name).is_file())

    def path(self, name: str) -> Path:
        """A file or a folder of this artifact, once its bytes are known to match the manifest."""
        files = self.manifest.files
        listed = [file for file in files if file == name or file.startswith(f"{name}/")]
        if not listed:
            raise _damage(self.folder / name, "is not in the manifest", self.folder)
        for file in listed:
            if not (self.folder / file).is_file():
                raise _damage(self.folder / file, "is missing", self.folder)
            if _current_digest(self.folder / file) != files[file]:
                raise _damage(self.folder / file, "was altered", self.folder)
        return self.folder / name


def _current_digest(path: Path) -> str:
    """Every fold reads the same stores. A write moves a file's change time, which cannot be set back."""
    status = path.stat()
    if time.time() - status.st_ctime < _COARSEST_CLOCK_SECONDS:
        return file_digest(path)
    return _settled_digest(path, status.st_ino, status.st_ctime_ns)


@lru_cache(maxsize=8192)
def _settled_digest(path: Path, *version: int) -> str:
    return file_digest(path)


@lru_cache(maxsize=8192)
def _checked(text: bytes) -> Manifest | None:
    """A long study asks for each manifest before every action. The file itself is read each time."""
    fields = json.loads(text)
    is_whole = fields["sha256"] == digest({k: v for k, v in fields.items() if k != "sha256"})
    return Manifest.model_validate(fields) if is_whole else None


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _damage(path: Path, fault: str, folder: Path) -> StudyError:
    rebuild = f", or delete {folder} and execute again" if folder.parent.name == "artifacts" else ""
    return StudyError(f"{path} {fault}. Restore it from git or a copy{rebuild}.")
