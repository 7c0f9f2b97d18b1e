"""`bundle.json`: what a bundle is of, and what it leaves out."""

from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.record import record_paths
from studyspec.audit.storage.workspace import BUNDLE_LABEL, Workspace
from studyspec.audit.verification.report import VerificationReport
from studyspec.language.schema.base import Name, Section


class BundleLabel(Section):
    study: Name
    ledger_head: str
    withheld: tuple[str, ...]
    """Files that manifests list, with their hashes, and the bundle does not hold."""

    @classmethod
    def check(cls, workspace: Workspace, ledger: Ledger, report: VerificationReport) -> set[str]:
        """Returns the files that may be absent."""
        if not workspace.is_bundle:
            if not ledger.complete:
                report.fault(f"{workspace.ledger} withholds entries, which only a bundle may do")
            return set()
        with report.checking(workspace.root / BUNDLE_LABEL):
            label = cls.model_validate_json((workspace.root / BUNDLE_LABEL).read_bytes())
            if label.ledger_head != ledger.head:
                report.fault(f"{workspace.ledger} does not end at the bundle's head, {label.ledger_head}")
            record = record_paths(workspace).get(label.study, workspace.studies / f"{label.study}.jsonl")
            for needed in (record, workspace.reports / f"{label.study}.html"):
                if not needed.is_file():
                    report.fault(f"{needed} is missing")
            report.note(
                f"The bundle of `{label.study}` withholds {len(label.withheld)} files; see {BUNDLE_LABEL}."
            )
            return set(label.withheld)
        return set()
