"""Immutable step results: a folder of files under a manifest of their hashes."""

import json
from dataclasses import dataclass
from pathlib import Path

from studyspec.audit.files import sync
from studyspec.errors import StudyError
from studyspec.hashing import Json, digest, file_digest

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Artifact:
    folder: Path
    manifest: Json

    @classmethod
    def load(cls, folder: Path) -> "Artifact":
        """Read a manifest and check it against its own hash. Files are checked as they are used."""
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            intact = manifest["sha256"] == digest({k: v for k, v in manifest.items() if k != "sha256"})
        except FileNotFoundError:
            raise _damage(folder / MANIFEST, "is missing", folder) from None
        except (ValueError, KeyError, TypeError):
            intact = False
        if not intact:
            raise _damage(folder / MANIFEST, "was altered", folder)
        return cls(folder, manifest)

    @classmethod
    def publish(cls, scratch: Path, folder: Path, description: Json) -> "Artifact":
        """Hash a finished scratch folder and move it into place. The first to finish stands."""
        manifest = description | {"files": {name: file_digest(scratch / name) for name in _listing(scratch)}}
        manifest["sha256"] = digest(manifest)
        (scratch / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        for path in [*scratch.rglob("*"), scratch]:
            sync(path)
        folder.parent.mkdir(parents=True, exist_ok=True)
        if not folder.exists():
            scratch.rename(folder)
            sync(folder.parent)
        return cls.load(folder)

    @property
    def key(self) -> str:
        return str(self.manifest["key"])

    @property
    def sha256(self) -> str:
        return str(self.manifest["sha256"])

    @property
    def content(self) -> str:
        """A hash of the files alone, which a faithful rebuild repeats."""
        return digest(self.manifest["files"])

    @property
    def settings(self) -> Json:
        return dict(self.manifest["settings"])

    @property
    def summary(self) -> Json:
        return dict(self.manifest["summary"])

    def path(self, name: str) -> Path:
        """A file or a folder of this artifact, once its bytes are known to match the manifest."""
        files = self.manifest["files"]
        listed = [file for file in files if file == name or file.startswith(f"{name}/")]
        if not listed:
            raise _damage(self.folder / name, "is not in the manifest", self.folder)
        for file in listed:
            if not (self.folder / file).is_file():
                raise _damage(self.folder / file, "is missing", self.folder)
            if file_digest(self.folder / file) != files[file]:
                raise _damage(self.folder / file, "was altered", self.folder)
        return self.folder / name


def _listing(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _damage(path: Path, fault: str, folder: Path) -> StudyError:
    return StudyError(
        f"{path} {fault}. Restore it from a copy. "
        f"If no finished consultation rests on it, you can instead delete {folder} and execute again."
    )
