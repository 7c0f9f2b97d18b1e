"""Bringing the database and a study's report up to date, and only when they are not."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from studyspec.audit.files import write_text
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.provenance import code_hash
from studyspec.audit.reports.paper import write_pdf
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.results.verdict import verdict
from studyspec.audit.workspace import Workspace
from studyspec.hashing import digest, file_digest

_IN_DATABASE = {"study", "stores", "runs", "scores", "diagnostics", "case_studies"}


@dataclass(frozen=True)
class Outputs:
    verdict: list[str]
    """What the study found, in plain sentences."""
    html: Path
    pdf: Path | None
    """None where Pango is not installed."""
    database: Path


def publish(
    workspace: Workspace, ledger: Ledger, study: str, note: Callable[[str], None], *, again: bool = False
) -> Outputs:
    records = StudyRecord.all(workspace)
    refresh_database(workspace, ledger, records, note)
    evidence = Evidence(workspace, ledger, next(record for record in records if record.study == study))
    html, pdf = (workspace.reports / f"{study}.{suffix}" for suffix in ("html", "pdf"))
    stamp = {"record": evidence.record.sha256, "ledger_head": ledger.head, "code": code_hash()}
    receipt = workspace.reports / f"{study}.json"
    if again or not _is_current(receipt, stamp, [html, pdf]):
        from studyspec.audit.reports.render import write_report

        note("Writing the report.")
        write_report(evidence, html, pdf, note)
        _leave_receipt(receipt, stamp, [html, pdf])
    elif not pdf.is_file():  # Pango was missing, and may be there now
        write_pdf(html, pdf, note)
        _leave_receipt(receipt, stamp, [html, pdf])
    return Outputs(verdict(evidence), html, pdf if pdf.is_file() else None, workspace.database)


def refresh_database(
    workspace: Workspace, ledger: Ledger, records: list[StudyRecord], note: Callable[[str], None]
) -> None:
    stamp = {"records": indexed_digest(records), "ledger_head": ledger.head, "code": code_hash()}
    receipt = workspace.cache / "database.json"
    if not _is_current(receipt, stamp, [workspace.database]):
        from studyspec.audit.results.database import write_database

        note("Writing the results database.")
        write_database(workspace, ledger, records)
        _leave_receipt(receipt, stamp, [workspace.database])


def indexed_digest(records: list[StudyRecord]) -> str:
    """A hash of what the database takes from the records. Prose is no part of it."""
    indexed = [
        [
            record.model_dump(mode="json", include=_IN_DATABASE),
            {n: c.digest for n, c in record.consultations.items()},
        ]
        for record in records
    ]
    return digest(indexed)


def _receipt(stamp: dict[str, str], files: list[Path]) -> str:
    hashes = {file.name: file_digest(file) for file in files if file.is_file()}
    return json.dumps({**stamp, "files": hashes}, indent=1)


def _is_current(receipt: Path, stamp: dict[str, str], files: list[Path]) -> bool:
    return receipt.is_file() and receipt.read_bytes() == _receipt(stamp, files).encode()


def _leave_receipt(receipt: Path, stamp: dict[str, str], files: list[Path]) -> None:
    write_text(receipt, _receipt(stamp, files))
