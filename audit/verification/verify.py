"""`verify`: every check, on a workspace or a bundle."""

from collections.abc import Callable

from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.storage.workspace import Workspace
from studyspec.audit.verification.conclusions import check_conclusions
from studyspec.audit.verification.database import check_database
from studyspec.audit.verification.index import ArtifactIndex, index_artifacts
from studyspec.audit.verification.label import BundleLabel
from studyspec.audit.verification.lineage import check_lineage
from studyspec.audit.verification.replay import replay
from studyspec.audit.verification.report import VerificationReport
from studyspec.audit.verification.reports import check_reports
from studyspec.audit.verification.studies import check_studies

DeepCheck = Callable[[ArtifactIndex, VerificationReport], None]


def verify(
    workspace: Workspace, ledger_head: str | None = None, deep: DeepCheck | None = None
) -> VerificationReport:
    """It writes nothing in the workspace. `deep` is a further check, made only if no fault is found."""
    report = VerificationReport(workspace.root, bundled=workspace.is_bundle)
    ledger, index, studies = verify_evidence(workspace, report)
    for head in ledger_head.split(",") if ledger_head else ():
        if not any(entry.hash.startswith(head) for entry in ledger.entries):
            report.fault(f"{workspace.ledger} does not hold the head {head}: it was truncated or rewritten")
    check_database(workspace, ledger, studies, report)
    check_reports(workspace, studies, report)
    if deep and not report.faults:
        deep(index, report)
    return report


def verify_evidence(
    workspace: Workspace, report: VerificationReport
) -> tuple[Ledger, ArtifactIndex, list[Evidence]]:
    """All but the database and the reports, which are derived from it."""
    ledger = replay(workspace.ledger, report)
    report.rehearsed = _is_rehearsal(workspace, ledger)
    index = index_artifacts(workspace, BundleLabel.check(workspace, ledger, report), report)
    check_lineage(index, ledger, report)
    check_conclusions(index, ledger, report)
    return ledger, index, check_studies(index, ledger, report)


def _is_rehearsal(workspace: Workspace, ledger: Ledger) -> bool:
    """Until something is registered, only its place shows it."""
    if ledger.declarations:
        return all(one.rehearsal for one in ledger.declarations.values())
    return workspace.root == Workspace(workspace.root.parent).rehearsal.root
