"""`bundle`: one zip with all that `verify` needs for a study. It writes nothing in the workspace."""

import json
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from studyspec.audit.ledger.events import Pinning
from studyspec.audit.ledger.lines import as_text
from studyspec.audit.reports.outputs import ReportFiles
from studyspec.audit.results.database import origin_of, stored_origin, write_database
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.results.recording import spec_files
from studyspec.audit.storage.artifacts import MANIFEST, Artifact, files_in
from studyspec.audit.storage.files import replacing, write_text
from studyspec.audit.storage.workspace import BUNDLE_LABEL, FORMAT, MARKER, Workspace
from studyspec.audit.verification.index import ArtifactIndex, may_be_withheld
from studyspec.audit.verification.label import BundleLabel
from studyspec.audit.verification.report import VerificationReport
from studyspec.audit.verification.verify import verify_evidence
from studyspec.errors import InputError, StudyError
from studyspec.language.study import Study
from studyspec.plan.summaries import TrainSummary


@dataclass(frozen=True)
class Packed:
    ledger_head: str
    withheld: dict[str, list[Path]]
    """By what they are."""


def bundle(
    study: Study, workspace: Workspace, output: Path, note: Callable[[str], None], *, checkpoints: bool = True
) -> Packed:
    """It holds the study and those that it uses. Of other studies, it keeps each entry's header alone."""
    record = StudyRecord.require(workspace, study.name)
    if record.specs != spec_files(study):
        raise InputError(f"`{study.name}` was edited since its last report. Run `studyspec report` first.")
    whole, index, everyone = verify_evidence(workspace, report := VerificationReport(workspace.root))
    if report.faults:
        raise StudyError(
            "\n".join([*report.faults, "Nothing was packed: a reviewer would find these faults."])
        )
    family = [one for one in everyone if one.record.study in (spec.study for spec in record.specs)]
    ledger = whole.withholding(
        {name for one in family for name in one.history.names} | {s.study for s in record.specs}
    )
    studies = [Evidence(index, ledger, one.record) for one in family]
    main = next(one for one in studies if one.record.study == study.name)
    pins = [pin for e in ledger.entries if isinstance(e, Pinning) for pin in e.pins.values()]
    artifacts = _with_inputs(
        map(index.pinned, [*pins, *(pin for one in studies for pin in one.record.pins)]), index
    )
    files, withheld = _sorted_out(
        artifacts, index, {model.key for model in main.models.values() if checkpoints}
    )
    with TemporaryDirectory() as folder, replacing(output) as draft:
        made = Workspace(Path(folder))
        _write_outputs(made, workspace, main, studies, note)
        names = sorted(
            path.relative_to(index.root).as_posix()
            for paths in withheld.values()
            for path in paths
            if path.is_relative_to(index.artifacts)
        )
        label = BundleLabel(study=study.name, ledger_head=ledger.head, withheld=tuple(names))
        write_text(made.root / BUNDLE_LABEL, label.model_dump_json(indent=1))
        _write_zip(draft, files | {name: made.root / name for name in files_in(made.root)})
    return Packed(ledger.head, withheld)


def _with_inputs(artifacts: Iterable[Artifact], index: ArtifactIndex) -> list[Artifact]:
    found, waiting = {}, list(artifacts)
    while waiting:
        if (artifact := waiting.pop()).manifest.sha256 not in found:
            found[artifact.manifest.sha256] = artifact
            waiting += index.needs(artifact)
    return list(found.values())


def _sorted_out(
    artifacts: Iterable[Artifact], index: ArtifactIndex, models: set[str]
) -> tuple[dict[str, Path], dict[str, list[Path]]]:
    """The files to pack by their names in the zip, and those to withhold by what they are."""
    held: dict[str, Path] = {}
    withheld: dict[str, list[Path]] = {}
    for artifact in artifacts:
        home = artifact.folder if index.has_built(artifact.pin) else index.records / artifact.manifest.sha256
        prefix = home.relative_to(index.root).as_posix()
        held[f"{prefix}/{MANIFEST}"] = home / MANIFEST
        for name in filter(artifact.has, artifact.manifest.files):
            if reason := _withheld_as(artifact, name, models):
                withheld.setdefault(reason, []).append(artifact.folder / name)
            else:
                held[f"{prefix}/{name}"] = artifact.folder / name
        for source in index.code.glob(f"{artifact.manifest.data}/*.py") if artifact.manifest.is_model else ():
            held[source.relative_to(index.root).as_posix()] = source
    return held, withheld


def _withheld_as(artifact: Artifact, name: str, models: set[str]) -> str | None:
    summary = artifact.manifest.summary
    if isinstance(summary, TrainSummary) and name.endswith(".safetensors"):
        if all(checkpoint.file != name for checkpoint in summary.checkpoints.values()):
            return "optimizer state"
        if artifact.key in models:
            return None
    return artifact.manifest.settings.arrays if may_be_withheld(artifact, name) else None


def _write_outputs(
    made: Workspace, own: Workspace, main: Evidence, studies: list[Evidence], note: Callable[[str], None]
) -> None:
    """The workspace's own database and report are taken where they hold just this, and are up to date."""
    ledger, ours = main.ledger, ReportFiles(own.reports, main.record.study)
    write_text(made.root / MARKER, json.dumps({"format": FORMAT}))
    write_text(made.ledger, "".join(as_text(ledger.lines[entry.hash]) for entry in ledger.entries))
    for evidence in studies:
        write_text(made.studies / f"{evidence.record.study}.jsonl", evidence.record.line)
    if stored_origin(own.database) == origin_of(ledger, studies):
        shutil.copyfile(own.database, made.database)
    else:
        write_database(made.database, ledger, studies)
    made.reports.mkdir()
    for path in filter(Path.is_file, (ours.html, ours.pdf, ours.receipt_path)):
        shutil.copyfile(path, made.reports / path.name)
    ReportFiles(made.reports, main.record.study).refresh(main, note)


def _write_zip(path: Path, files: Mapping[str, Path]) -> None:
    """Sorted, and with no time, owner or system in it, so that equal files give equal bytes."""
    with ZipFile(path, "w") as archive:
        for name, file in sorted(files.items()):
            member = ZipInfo(name)
            member.compress_type, member.create_system = ZIP_DEFLATED, 3
            member.external_attr, member.file_size = (stat.S_IFREG | 0o644) << 16, file.stat().st_size
            with file.open("rb") as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target)
