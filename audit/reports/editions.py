"""Further forms of a published report. They lie apart from the study's own, which `verify` checks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.reports.compose import programme_report, study_report
from studyspec.audit.reports.document import Report
from studyspec.audit.reports.export import export
from studyspec.audit.reports.markup import check_templates, to_html
from studyspec.audit.reports.render import write_files
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.storage.workspace import Workspace


@dataclass(frozen=True)
class Edition:
    programme: bool = False
    templates: Path | None = None
    export: Path | None = None

    def __post_init__(self) -> None:
        if self.templates:
            check_templates(self.templates)

    def write(self, workspace: Workspace, study: str, note: Callable[[str], None]) -> tuple[Path, Path]:
        """Returns where its HTML and PDF belong."""
        marks = [
            mark for mark, applies in [("programme", self.programme), ("custom", self.templates)] if applies
        ]
        folder = workspace.reports / "editions" if marks else workspace.reports
        html, pdf = (folder / ".".join([study, *marks, suffix]) for suffix in ("html", "pdf"))
        report = self._report(workspace, study)
        if marks and workspace.writable:
            write_files(to_html(report, self.templates), html, pdf, note)
        if self.export:
            note(f"Exported {len(export(report, self.export))} files of tables and figures to {self.export}.")
        return html, pdf

    def _report(self, workspace: Workspace, study: str) -> Report:
        records = {
            record.study: record
            for record in [*StudyRecord.all(workspace), StudyRecord.require(workspace, study)]
        }
        ledger = Ledger.read(workspace.ledger)
        if not self.programme:
            return study_report(Evidence(workspace, ledger, records[study]))
        family = [spec.study for spec in records[study].specs if spec.study in records]
        return programme_report([Evidence(workspace, ledger, records[name]) for name in family])
