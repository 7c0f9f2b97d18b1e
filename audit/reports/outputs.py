"""Bringing the database and a study's report up to date, and only when they are not."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from studyspec.audit.reports.pdf import write_pdf
from studyspec.audit.results.database import refresh_database
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.verdict import verdict
from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.provenance import code_hash
from studyspec.audit.storage.workspace import Workspace
from studyspec.hashing import file_digest
from studyspec.language.schema.base import Section


@dataclass(frozen=True)
class Outputs:
    verdict: list[str]
    """What the study found, in plain sentences."""
    html: Path
    pdf: Path | None
    """None where Pango is not installed."""
    database: Path


class Receipt(Section):
    """What a report was made from, and the hashes of its files."""

    record: str
    ledger_head: str
    code: str
    files: dict[str, str]
    """Empty while they are being written."""


class ReportFiles:
    def __init__(self, folder: Path, study: str) -> None:
        self.html, self.pdf, self.receipt_path = (
            folder / f"{study}.{kind}" for kind in ("html", "pdf", "json")
        )

    def receipt(self) -> Receipt | None:
        return (
            Receipt.model_validate_json(self.receipt_path.read_bytes())
            if self.receipt_path.is_file()
            else None
        )

    def refresh(self, evidence: Evidence, note: Callable[[str], None], *, again: bool = False) -> None:
        current = (
            self.receipt_path.is_file() and self.receipt_path.read_bytes() == self._receipt(evidence).encode()
        )
        if current and not again and self.pdf.is_file():
            return
        write_text(self.receipt_path, self._receipt(evidence, finished=False))
        if again or not current:
            from studyspec.audit.reports.render import write_report

            note("Writing the report.")
            write_report(evidence, self.html, self.pdf, note)
        else:  # Pango was missing, and may be there now
            write_pdf(self.html, self.pdf, note)
        write_text(self.receipt_path, self._receipt(evidence))

    def _receipt(self, evidence: Evidence, *, finished: bool = True) -> str:
        files = {
            file.name: file_digest(file) for file in (self.html, self.pdf) if finished and file.is_file()
        }
        receipt = Receipt(
            record=evidence.stamp(prose=True), ledger_head=evidence.ledger.head, code=code_hash(), files=files
        )
        return receipt.model_dump_json(indent=1)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Typesetting makes millions of objects that live to its end, and searching them for cycles is slow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def publish(workspace: Workspace, study: str, note: Callable[[str], None], *, again: bool = False) -> Outputs:
    studies = refresh_database(workspace, workspace.database, note)
    files = ReportFiles(workspace.reports, study)
    evidence = next(one for one in studies if one.record.study == study)
    files.refresh(evidence, note, again=again)
    return Outputs(
        verdict(evidence), files.html, files.pdf if files.pdf.is_file() else None, workspace.database
    )
