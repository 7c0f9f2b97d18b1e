"""Each report against its receipt, and against the page that the evidence gives now."""

import re
from collections.abc import Sequence
from difflib import unified_diff
from textwrap import shorten

from studyspec.audit.reports.outputs import ReportFiles
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.storage.provenance import code_hash
from studyspec.audit.storage.workspace import Workspace
from studyspec.audit.verification.report import VerificationReport
from studyspec.hashing import file_digest

# Drawings and fonts differ between releases of matplotlib, and some rest on maps that git and bundles lack.
_DRAWN = re.compile(r"<svg\b.*?(?:</svg>|\Z)|(?<=Figure )\d+|base64,[\w+/=]+", re.DOTALL)
_FIGURE = re.compile(r'<figure class="drawing">.*?(?:</figure>|\Z)', re.DOTALL)


def check_reports(workspace: Workspace, studies: Sequence[Evidence], report: VerificationReport) -> None:
    by_name = {evidence.record.study: evidence for evidence in studies}
    for study in sorted(
        {path.stem for kind in ("html", "pdf") for path in workspace.reports.glob(f"*.{kind}")}
    ):
        files = ReportFiles(workspace.reports, study)
        with report.checking(files.html):
            _check(files, by_name.get(study), report)


def _check(files: ReportFiles, evidence: Evidence | None, report: VerificationReport) -> None:
    if (receipt := files.receipt()) is None:
        if report.rehearsed:
            report.note(f"{files.html} is from an earlier rehearsal, and was not checked.")
        else:
            report.fault(f"{files.html} has no receipt. `studyspec report` writes both again")
        return
    if not receipt.files:
        report.lagging(f"{files.html} was not finished, as after a crash, and was not checked")
        return
    for path in (files.html, files.pdf):
        if path.is_file() and receipt.files.get(path.name) != file_digest(path):
            report.fault(f"{path} was altered: it does not match its receipt")
        elif path.name in receipt.files and not path.is_file():
            report.lagging(f"{path} is missing")
    if evidence is None:
        report.fault(f"{files.html}: this report has no readable record in studies/")
    elif not evidence.ledger.holds(receipt.ledger_head):
        report.fault(f"{files.html}: it reports on a head that ledger.jsonl does not hold")
    elif receipt.code != code_hash():
        report.note(f"{files.html} comes from another build of studyspec, so only its receipt was checked.")
    elif files.html.is_file():
        _check_text(files, evidence, receipt.ledger_head, receipt.record, report)


def _check_text(files: ReportFiles, now: Evidence, head: str, stamp: str, report: VerificationReport) -> None:
    from studyspec.audit.reports.render import html_text

    then = now if head == now.ledger.head else Evidence(now.workspace, now.ledger.as_of(head), now.record)
    if then.stamp(prose=True) != stamp:
        report.lagging(f"{files.html} is older than its study's record, so only its receipt was checked")
        return
    if then is not now:
        report.lagging(
            f"{files.html} is older than the ledger, and was checked as of entry {len(then.ledger.entries)}"
        )
    pages = [_DRAWN.sub("", page) for page in (files.html.read_text("utf-8", "replace"), html_text(then))]
    if _has_every_file(then) and not report.bundled:
        _check_figures(files, *(set(_FIGURE.findall(page)) for page in pages), report=report)
    stored, derived = map(_lines, pages)
    if stored != derived:
        lines = (
            line
            for line in unified_diff(derived, stored, n=0, lineterm="")
            if line[:2] not in ("--", "++", "@@")
        )
        shown = " ".join([shorten(line, 120) for line in lines][:6])
        report.fault(f"{files.html} is not what the evidence gives: {shown}")
    report.checked["reports"] += 1


def _has_every_file(evidence: Evidence) -> bool:
    folds = (fold for result in evidence.results for one in result.scores.values() for fold in one.folds)
    return all(fold.has(name) for fold in folds for name in fold.manifest.files)


def _check_figures(
    files: ReportFiles, stored: set[str], derived: set[str], *, report: VerificationReport
) -> None:
    """Their captions and legends. A report that was written without the maps has fewer figures."""
    for figure in sorted(stored - derived):
        text = shorten(re.sub("<[^>]*>", " ", figure), 160)
        report.fault(f"{files.html} has a figure that the evidence does not give: {text}")
    if stored < derived:
        report.lagging(f"{files.html} lacks {len(derived - stored)} of its figures")


def _lines(page: str) -> list[str]:
    return list(filter(str.strip, _FIGURE.sub("", page).splitlines()))
