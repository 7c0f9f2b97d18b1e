"""The artifacts that a workspace really holds: each manifest, and each file against it."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import pyarrow.parquet as pq

from studyspec.audit.artifacts import MANIFEST, Artifact
from studyspec.audit.verification.tally import Tally
from studyspec.audit.workspace import Workspace
from studyspec.errors import StudyError
from studyspec.hashing import file_digest

_MOST_CELLS_PER_BYTE = 100


@dataclass(frozen=True)
class Holdings(Workspace):
    """A workspace that hands out only the artifacts found in it, so that no key can lead outside."""

    found: dict[str, Artifact] = field(default_factory=dict)
    unsound: set[str] = field(default_factory=set)
    """Keys of the artifacts whose tables must not be opened."""

    def has(self, key: str) -> bool:
        return key in self.found

    def artifact(self, key: str) -> Artifact:
        if key not in self.found or key in self.unsound:
            raise StudyError(f"it rests on artifacts/{key}, which is missing or damaged")
        return self.found[key]

    def inputs(self, artifact: Artifact) -> dict[str, list[Artifact]]:
        needs = artifact.manifest["inputs"]
        return {role: [self.artifact(need["key"]) for need in needs[role]] for role in needs}

    def without_withheld_maps(self) -> "Holdings":
        """As if withheld maps had never been written, so that a report can be made without them."""
        found = dict(self.found)
        for key, artifact in self.found.items():
            if artifact.manifest["kind"] == "evaluate":
                files = {
                    n: h for n, h in artifact.manifest["files"].items() if (artifact.folder / n).exists()
                }
                found[key] = Artifact(artifact.folder, artifact.manifest | {"files": files})
        return Holdings(self.root, found, self.unsound)


def may_be_withheld(artifact: Artifact, name: str) -> bool:
    """Store arrays, and tensors of any kind. Nothing that `verify` computes from is among them."""
    return artifact.manifest["kind"] in ("fit", "store") or name.endswith(".safetensors")


def is_contained(name: str) -> bool:
    """Whether a relative path stays inside its folder on every system."""
    return not set(name) & set("\\:\0") and not set(name.split("/")) & {"", ".", ".."}


def take_stock(workspace: Workspace, withheld: Set[str], tally: Tally) -> Holdings:
    holdings = Holdings(workspace.root)
    for folder in sorted(filter(Path.is_dir, workspace.artifacts.glob("*"))):
        with tally.checking(folder):
            artifact = holdings.found[folder.name] = Artifact.load(folder)
            holdings.unsound.add(folder.name)
            for fault in _file_faults(artifact, withheld, tally):
                tally.fault(f"{fault} (from: {artifact.manifest['label']})")
            _refuse_bombs(artifact)
            holdings.unsound.remove(folder.name)
    tally.checked["artifacts"] = len(holdings.found)
    return holdings


def _file_faults(artifact: Artifact, withheld: Set[str], tally: Tally) -> Iterator[str]:
    folder, listed = artifact.folder, artifact.manifest["files"]
    if not all(map(is_contained, listed)):
        raise StudyError("its manifest lists a file outside its folder")
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    for name in sorted(present - {MANIFEST, *listed}):
        yield f"{folder / name} is not in the manifest"
    for name, sha256 in listed.items():
        if name in present:
            tally.checked["files"] += 1
            if file_digest(folder / name) != sha256:
                yield f"{folder / name} was altered"
        elif str(PurePosixPath("artifacts", folder.name, name)) not in withheld:
            yield f"{folder / name} is missing"
        elif not may_be_withheld(artifact, name):
            yield f"{folder / name} is called withheld, but verification needs it"


def _refuse_bombs(artifact: Artifact) -> None:
    for path in artifact.folder.glob("*.parquet"):
        if file_digest(path) == artifact.manifest["files"].get(path.name):  # otherwise it is never opened
            table = pq.read_metadata(path)
            unpacked = sum(table.row_group(i).total_byte_size for i in range(table.num_row_groups))
            if max(table.num_rows * table.num_columns, unpacked) > _MOST_CELLS_PER_BYTE * path.stat().st_size:
                raise StudyError(f"{path} would unpack to far more than any real table of its size")
