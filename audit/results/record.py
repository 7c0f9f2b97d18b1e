"""A study as it last stood: its names and prose, tied to artifacts and declarations by hash.

The record is an index. Results of consultations and tests come from the ledger, never from here. Its file
has one line, and after a merge one from each clone, until a command writes it again.
"""

import json
from pathlib import Path

from studyspec.audit.governance.tree import DecisionTree, TreeNode
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.storage import format1
from studyspec.audit.storage.artifacts import Pin
from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import InputError, StudyError
from studyspec.hashing import Json, digest
from studyspec.language.schema.base import MonthRange, Name, Section
from studyspec.language.schema.domain import Domain, Grid, Splits
from studyspec.language.schema.rules import Bootstrap, BranchAmendment, FinalTest
from studyspec.language.schema.stores import Climatology, Detrending
from studyspec.language.study import Role
from studyspec.plan.settings import ScoredSplit


class SpecFile(Section):
    study: str
    name: str
    sha256: str
    text: str


class StoreRecord(Section):
    quantity: str
    allowed_use: str
    simulated: bool
    """It has a simulation calendar, so no seal applies."""
    synthetic: bool
    """It comes from the built-in simulator."""
    months: MonthRange
    holdout: tuple[str, ...]
    credit: str | None
    series: tuple[str, ...] = ()
    detrend: Detrending = False
    climatology: Climatology | None = None
    source: str | None = None
    """Its files, without any folder of the author's machine."""
    grid: Grid | None = None
    regrid: str | None = None
    depth_mean: tuple[float, float] | None = None
    artifacts: dict[str, Pin]
    """Its `fit`, and each part that is built."""


class ModelRecord(Section):
    replicate: int
    fold: int | None = None
    pin: Pin


class RunRecord(Section):
    role: Role
    study: str
    inputs: tuple[str, ...]
    identities: tuple[str, ...]
    models: tuple[ModelRecord, ...]
    """Those that are built."""
    task: str | None = None
    parent: str | None = None
    link: str | None = None
    twin_of: str | None = None
    imported: bool = False
    """Whether it starts from weights that were trained elsewhere."""
    seeds: tuple[int, ...] = ()
    members: tuple[str, ...] = ()
    dressed: bool = False
    library: tuple[str, ...] = ()
    """The stores that it draws analogs from."""


class ScoreRecord(Section):
    """An evaluation that took no look."""

    run: str
    replicate: int
    split: ScoredSplit
    store: str
    pins: tuple[Pin, ...]
    """One for each fold."""


class FindingRecord(Section):
    rule: str
    message: str


class StudyRecord(Section):
    study: Name
    title: str | None
    rehearsal: bool
    specs: tuple[SpecFile, ...]
    """Those that it uses, and last its own."""
    domain: Domain
    splits: Splits
    bootstrap: Bootstrap
    budget: int
    target: str | None
    stores: dict[str, StoreRecord]
    runs: dict[str, RunRecord]
    scores: tuple[ScoreRecord, ...]
    diagnostics: dict[str, Pin]
    consultations: dict[str, TreeNode]
    power: dict[str, Pin]
    """By consultation."""
    amendments: tuple[BranchAmendment, ...]
    final_test: FinalTest | None
    case_studies: dict[str, MonthRange]
    findings: tuple[FindingRecord, ...]
    assumptions: tuple[str, ...]
    steps: dict[str, Pin]
    """Each built step by its label, so that `plan` can say why one will run again."""
    ledger_head: str

    @classmethod
    def find(cls, workspace: Workspace, study: str) -> "StudyRecord | None":
        path = record_paths(workspace).get(study)
        return cls.versions(path, workspace)[-1] if path else None

    @classmethod
    def require(cls, workspace: Workspace, study: str) -> "StudyRecord":
        if (record := cls.find(workspace, study)) is None:
            raise InputError(f"`{study}` has not been executed in {workspace.root}.")
        return record

    @classmethod
    def all(cls, workspace: Workspace) -> list["StudyRecord"]:
        return [cls.versions(path, workspace)[-1] for path in record_paths(workspace).values()]

    @classmethod
    def versions(cls, path: Path, workspace: Workspace) -> list["StudyRecord"]:
        def pin(key: str) -> Json | None:
            return workspace.artifact(key).pin.model_dump() if workspace.has(key) else None

        try:
            old = path.suffix == ".json"
            found = list(map(json.loads, [path.read_bytes()] if old else path.read_bytes().splitlines()))
            if found and all(fields.pop("sha256") == digest(fields) for fields in found):
                return [cls.model_validate(format1.study_record(one, pin) if old else one) for one in found]
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise StudyError(
            f"{path} was altered. Delete it and execute the study again, which retrains nothing."
        )

    @property
    def sha256(self) -> str:
        return digest(self.model_dump(mode="json"))

    @property
    def line(self) -> str:
        return (
            json.dumps(self.model_dump(mode="json") | {"sha256": self.sha256}, separators=(",", ":")) + "\n"
        )

    @property
    def pins(self) -> list[Pin]:
        return [*self.steps.values(), *self.power.values()]

    def tree(self, ledger: Ledger) -> DecisionTree:
        return DecisionTree(self.consultations, self.amendments, self.rehearsal, ledger)

    def save(self, workspace: Workspace) -> None:
        for pin in self.pins:
            workspace.keep(pin)
        path = workspace.studies / f"{self.study}.jsonl"
        if not path.is_file() or path.read_bytes() != self.line.encode():
            write_text(path, self.line)
        path.with_suffix(".json").unlink(missing_ok=True)


def record_paths(workspace: Workspace) -> dict[str, Path]:
    return {path.stem: path for path in sorted(workspace.studies.glob("[!.]*.json*"))}


def refuse_lost_history(workspace: Workspace, ledger: Ledger) -> None:
    """A ledger that lost its end, or one side of a merge, would hand back looks that were spent."""
    for path in record_paths(workspace).values():
        for record in StudyRecord.versions(path, workspace):
            if not ledger.holds(record.ledger_head):
                raise StudyError(
                    f"{workspace.ledger} was truncated or rewritten: `{record.study}` last saw the head "
                    f"{record.ledger_head[:12]}, which it no longer holds. Restore it from git or a copy."
                )
