"""A study as it last stood: its names and prose, tied to artifacts and declarations by hash.

The record is an index. Results of consultations and tests come from the ledger, never from here.
"""

import json
from pathlib import Path

from pydantic import ValidationError

from studyspec.audit.files import write_text
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.governance.standing import Status
from studyspec.audit.workspace import Workspace
from studyspec.errors import StudyError
from studyspec.hashing import Json, digest
from studyspec.language.schema.base import MonthRange, Section
from studyspec.language.schema.domain import Domain, Splits
from studyspec.language.schema.rules import Bootstrap, BranchAmendment, FinalTest, Outcome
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
    artifacts: dict[str, str]
    """The key of its `fit`, and of each part that is built."""


class RunRecord(Section):
    role: Role
    study: str
    inputs: tuple[str, ...]
    parent: str | None
    link: str | None
    twin_of: str | None
    settings: Json
    """The `TrainSettings` of its first seed."""
    seeds: tuple[int, ...]
    identities: tuple[str, ...]
    artifacts: tuple[str, ...]
    """The key of each seed that is trained."""


class ScoreRecord(Section):
    """An evaluation that took no look."""

    run: str
    split: ScoredSplit
    store: str
    artifact: str


class ConsultationRecord(Section):
    question: str | None
    status: Status
    digest: str
    split: ScoredSplit
    exploratory: bool
    contests: tuple[tuple[str, tuple[str, ...]], ...]
    """Each comparison's reference and candidates."""
    branches: dict[Outcome, str]
    power: str | None
    """The key of its power estimate."""


class FindingRecord(Section):
    rule: str
    message: str


class StudyRecord(Section):
    study: str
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
    diagnostics: dict[str, str]
    consultations: dict[str, ConsultationRecord]
    amendments: tuple[BranchAmendment, ...]
    final_test: FinalTest | None
    case_studies: dict[str, MonthRange]
    findings: tuple[FindingRecord, ...]
    assumptions: tuple[str, ...]
    closed: bool
    adopted: str | None
    steps: dict[str, str]
    """The key of each built step, by label, so that `plan` can say why one will run again."""
    ledger_head: str

    @classmethod
    def find(cls, workspace: Workspace, study: str) -> "StudyRecord | None":
        path = workspace.studies / f"{study}.json"
        return cls.read(path) if path.is_file() else None

    @classmethod
    def all(cls, workspace: Workspace) -> list["StudyRecord"]:
        return [cls.read(path) for path in sorted(workspace.studies.glob("*.json"))]

    @classmethod
    def read(cls, path: Path) -> "StudyRecord":
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("sha256") == digest(fields):
                return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError, AttributeError, ValidationError):
            pass
        raise StudyError(
            f"{path} was altered. Delete it and execute the study again, which retrains nothing."
        )

    @property
    def sha256(self) -> str:
        return digest(self.model_dump(mode="json"))

    def save(self, workspace: Workspace) -> None:
        fields = self.model_dump(mode="json") | {"sha256": self.sha256}
        write_text(workspace.studies / f"{self.study}.json", json.dumps(fields, indent=1))


def refuse_lost_history(workspace: Workspace, ledger: Ledger) -> None:
    """A ledger that lost its end would hand back looks that were spent."""
    for record in StudyRecord.all(workspace):
        if not ledger.holds(record.ledger_head):
            raise StudyError(
                f"{workspace.ledger} was truncated or rewritten: `{record.study}` last saw the head "
                f"{record.ledger_head[:12]}, which it no longer holds. Restore the ledger from git or a copy."
            )
