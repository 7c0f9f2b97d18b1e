from collections.abc import Callable
from pathlib import Path

from studyspec.audit.results.evidence import Evidence


def write_report(evidence: Evidence, html: Path, pdf: Path, note: Callable[[str], None]) -> None:
    html.parent.mkdir(exist_ok=True)
    html.write_text("todo")
