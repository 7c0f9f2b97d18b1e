"""Writing a report as one HTML file, and as the PDF of that file."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from studyspec.audit.files import replacing, write_text
from studyspec.audit.reports.compose import study_report
from studyspec.audit.reports.document import Report
from studyspec.audit.reports.markup import to_html
from studyspec.audit.results.evidence import Evidence

NO_PANGO = (
    "No PDF was written, because the Pango library is missing. The HTML report has the same content. "
    "Install Pango with `sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0`, "
    "`brew install pango` or `conda install -c conda-forge pango`, then run `studyspec report`."
)


def html_text(evidence: Evidence) -> str:
    """The report's HTML. The same evidence and library versions give the same text."""
    return to_html(study_report(evidence))


def write_report(evidence: Evidence, html: Path, pdf: Path, note: Callable[[str], None]) -> None:
    write_files(study_report(evidence), html, pdf, note)


def write_files(
    report: Report, html: Path, pdf: Path, note: Callable[[str], None], *, templates: Path | None = None
) -> None:
    text = to_html(report, templates)
    pdf.unlink(missing_ok=True)  # whatever happens next, no PDF contradicts the HTML
    write_text(html, text)
    try:
        with redirect_stdout(io.StringIO()):  # it prints advice of its own
            import weasyprint
    except OSError:
        note(NO_PANGO)
        return
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
    with replacing(pdf) as draft:
        weasyprint.HTML(string=text, url_fetcher=fetcher).write_pdf(draft)
