"""Writing a report as one HTML file, and as the PDF of that file."""

from collections.abc import Callable
from pathlib import Path

from studyspec.audit.reports.compose import study_report
from studyspec.audit.reports.markup import to_html
from studyspec.audit.reports.pdf import write_pdf
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.storage.files import write_text


def html_text(evidence: Evidence) -> str:
    """The report's HTML. The same evidence and library versions give the same text."""
    return to_html(study_report(evidence))


def write_report(evidence: Evidence, html: Path, pdf: Path, note: Callable[[str], None]) -> None:
    write_files(html_text(evidence), html, pdf, note)


def write_files(text: str, html: Path, pdf: Path, note: Callable[[str], None]) -> None:
    pdf.unlink(missing_ok=True)  # whatever happens next, no PDF contradicts the HTML
    write_text(html, text)
    write_pdf(html, pdf, note)
