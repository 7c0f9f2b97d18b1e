"""`bundle`: one zip with all that `verify` needs, and none of the source data."""

import shutil
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from studyspec.audit.artifacts import MANIFEST, Artifact
from studyspec.audit.files import replacing
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.outputs import publish
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.results.recording import spec_files
from studyspec.audit.verification.database import receipt_path
from studyspec.audit.verification.holdings import may_be_withheld
from studyspec.audit.verification.label import LABEL, BundleLabel
from studyspec.audit.verification.verify import verify
from studyspec.audit.workspace import Workspace
from studyspec.errors import InputError, StudyError
from studyspec.language.study import Study

_KINDS = {
    "fit": "fitted statistics",
    "lim": "fitted statistics",
    "store": "store arrays",
    "outside": "outside forecasts",
    "evaluate": "observed and forecast maps",
}


@dataclass(frozen=True)
class Packed:
    ledger_head: str
    withheld: dict[str, list[Path]]
    """By what they are."""


def bundle(
    study: Study, workspace: Workspace, output: Path, note: Callable[[str], None], *, checkpoints: bool = True
) -> Packed:
    """The ledger cannot be cut, so the evidence of the workspace's other studies goes along."""
    with workspace.require().locked(note):
        record, ledger = _executed(study, workspace), Ledger(workspace.ledger)
        publish(workspace, ledger, study.name, note)
        if faults := verify(workspace).faults:
            raise StudyError("\n".join([*faults, "Nothing was packed: a reviewer would find these faults."]))
        models = Evidence(workspace, ledger, record).models.values() if checkpoints else []
        held, withheld = _sorted_out(workspace, {model.key for model in models})
        names = sorted(
            path.relative_to(workspace.root).as_posix() for paths in withheld.values() for path in paths
        )
        label = BundleLabel(study=study.name, ledger_head=ledger.head, withheld=tuple(names))
        with replacing(output) as draft:
            _write_zip(draft, workspace.root, [*_outputs(workspace, study.name), *held], label)
    return Packed(ledger.head, withheld)


def _executed(study: Study, workspace: Workspace) -> StudyRecord:
    record = StudyRecord.find(workspace, study.name)
    if record is None:
        raise InputError(f"`{study.name}` has not been executed in {workspace.root}.")
    if record.specs != spec_files(study):
        raise InputError(f"`{study.name}` was edited since its last report. Run `studyspec report` first.")
    return record


def _outputs(workspace: Workspace, study: str) -> list[Path]:
    reports = (workspace.reports / f"{study}.{kind}" for kind in ("html", "pdf", "json"))
    own = [workspace.root / "workspace.json", workspace.ledger, workspace.database, receipt_path(workspace)]
    return list(filter(Path.is_file, [*own, *workspace.studies.glob("*.json"), *reports]))


def _sorted_out(workspace: Workspace, models: set[str]) -> tuple[list[Path], dict[str, list[Path]]]:
    held: list[Path] = []
    withheld: dict[str, list[Path]] = {}
    for artifact in map(Artifact.load, filter(Path.is_dir, workspace.artifacts.glob("*"))):
        held.append(artifact.folder / MANIFEST)
        for name in artifact.manifest["files"]:
            reason = _withheld_as(artifact, name, models)
            (withheld.setdefault(reason, []) if reason else held).append(artifact.folder / name)
    return held, withheld


def _withheld_as(artifact: Artifact, name: str, models: set[str]) -> str | None:
    if not may_be_withheld(artifact, name):
        return None
    if artifact.manifest["kind"] != "train":
        return _KINDS.get(artifact.manifest["kind"], "other arrays")
    if all(checkpoint["file"] != name for checkpoint in artifact.summary["checkpoints"].values()):
        return "optimizer state"
    return None if artifact.key in models else "checkpoints"


def _write_zip(path: Path, root: Path, files: list[Path], label: BundleLabel) -> None:
    """Sorted, and with no time, owner or system in it, so that equal evidence gives equal bytes."""
    with ZipFile(path, "w") as archive:
        archive.writestr(_member(LABEL), label.model_dump_json(indent=1))
        for name in sorted(file.relative_to(root).as_posix() for file in files):
            member = _member(name)
            member.file_size = (root / name).stat().st_size
            with (root / name).open("rb") as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target)


def _member(name: str) -> ZipInfo:
    member = ZipInfo(name)
    member.compress_type, member.create_system = ZIP_DEFLATED, 3
    member.external_attr = (stat.S_IFREG | 0o644) << 16
    return member
