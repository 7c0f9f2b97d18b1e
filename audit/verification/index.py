"""The artifacts that a workspace really holds: each manifest, and each file against it."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet as pq

from studyspec.audit.storage.artifacts import MANIFEST, Artifact, Input, Pin, files_in
from studyspec.audit.storage.workspace import Workspace
from studyspec.audit.verification.report import VerificationReport
from studyspec.errors import StudyError
from studyspec.hashing import file_digest
from studyspec.plan.summaries import StoreSummary

_MOST_CELLS_PER_BYTE = 100


@dataclass(frozen=True)
class ArtifactIndex(Workspace):
    """A workspace that hands out only the artifacts whose tables are safe to open."""

    sound: dict[Path, Artifact] = field(default_factory=dict)
    """By folder."""
    by_key: dict[str, list[Artifact]] = field(default_factory=dict)

    def all(self) -> list[Artifact]:
        """Each once, with its large files if they are here."""
        return list({one.manifest.sha256: one for one in reversed(self.sound.values())}.values())

    def artifact(self, key: str) -> Artifact:
        return self._at(self.artifacts / key)

    def kept(self, pin: Pin) -> Artifact:
        return self._at(self.records / pin.sha256)

    def input(self, need: Input) -> Artifact:
        """The one that it was built from, or else another under that key."""
        if not (found := self.by_key.get(need.key)):
            raise StudyError(f"it rests on artifacts/{need.key}, which is missing or damaged")
        return next((one for one in found if one.content == need.content), found[0])

    def inputs(self, artifact: Artifact) -> dict[str, list[Artifact]]:
        return {role: list(map(self.input, needs)) for role, needs in artifact.manifest.inputs.items()}

    def needs(self, artifact: Artifact) -> list[Artifact]:
        return [need for needs in self.inputs(artifact).values() for need in needs]

    def sources(self, artifact: Artifact) -> list[Artifact]:
        """The artifact, and the data behind it down to what was read."""
        found = {artifact.key: artifact}
        for need in (need for need in self.needs(artifact) if need.manifest.settings.is_data):
            found |= {one.key: one for one in self.sources(need)}
        return list(found.values())

    def _at(self, folder: Path) -> Artifact:
        if folder not in self.sound:
            raise StudyError(f"it rests on {folder}, which is missing or damaged")
        return self.sound[folder]


def may_be_withheld(artifact: Artifact, name: str) -> bool:
    """Store arrays, and tensors of any kind. Nothing that `verify` computes from is among them."""
    return isinstance(artifact.manifest.summary, StoreSummary) or name.endswith(
        (".safetensors", ".npy", "ensemble.json")
    )


def is_contained(name: str) -> bool:
    """Whether a relative path stays inside its folder on every system."""
    return not set(name) & set("\\:\0") and not set(name.split("/")) & {"", ".", ".."}


def index_artifacts(workspace: Workspace, withheld: Set[str], report: VerificationReport) -> ArtifactIndex:
    index = ArtifactIndex(workspace.root)
    for folder in filter(
        Path.is_dir, [*sorted(workspace.artifacts.glob("*")), *sorted(workspace.records.glob("*"))]
    ):
        kept = folder.parent == workspace.records
        if kept and not (folder / MANIFEST).exists():  # a crash came first, and nothing refers to it yet
            continue
        with report.checking(folder):
            artifact = Artifact.load(folder, partial=kept or workspace.is_bundle)
            if folder.name != (artifact.manifest.sha256 if kept else artifact.key):
                raise StudyError("its manifest belongs in another folder")
            for fault in _file_faults(artifact, None if kept else withheld, report):
                report.fault(f"{fault} (from: {artifact.manifest.label})")
            _refuse_bombs(artifact)
            index.sound[folder] = artifact
            index.by_key.setdefault(artifact.key, []).append(artifact)
    report.checked["artifacts"] = len(index.all())
    return index


def _file_faults(artifact: Artifact, withheld: Set[str] | None, report: VerificationReport) -> Iterator[str]:
    """Without `withheld`, any file may be absent until a check needs it."""
    folder, listed = artifact.folder, artifact.manifest.files
    if not all(map(is_contained, listed)):
        raise StudyError("its manifest lists a file outside its folder")
    present = set(files_in(folder))
    for name in sorted(present - {MANIFEST, *listed}):
        if not name.endswith(".draft"):
            yield f"{folder / name} is not in the manifest"
    for name, sha256 in listed.items():
        if name in present:
            report.checked["files"] += 1
            if file_digest(folder / name) != sha256:
                yield f"{folder / name} was altered"
        elif withheld is not None and f"artifacts/{folder.name}/{name}" not in withheld:
            yield f"{folder / name} is missing"
        elif withheld is not None and not may_be_withheld(artifact, name):
            yield f"{folder / name} is called withheld, but verification needs it"


def _refuse_bombs(artifact: Artifact) -> None:
    for path in artifact.folder.glob("*.parquet"):
        if file_digest(path) == artifact.manifest.files.get(path.name):  # otherwise it is never opened
            table = pq.read_metadata(path)
            unpacked = sum(table.row_group(i).total_byte_size for i in range(table.num_row_groups))
            if max(table.num_rows * table.num_columns, unpacked) > _MOST_CELLS_PER_BYTE * path.stat().st_size:
                raise StudyError(f"{path} would unpack to far more than any real table of its size")
