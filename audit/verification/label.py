"""`bundle.json`: what a bundle is of, and what it leaves out."""

from pathlib import Path

from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.verification.tally import Tally
from studyspec.audit.workspace import Workspace
from studyspec.language.schema.base import Name, Section, Sha256

LABEL = "bundle.json"


class BundleLabel(Section):
    study: Name
    ledger_head: Sha256
    withheld: tuple[str, ...]
    """Files that manifests list, with their hashes, and the bundle does not hold."""

    @classmethod
    def check(cls, workspace: Workspace, ledger: Ledger, tally: Tally) -> "BundleLabel | None":
        """None for a workspace that is no bundle."""
        path = workspace.root / LABEL
        if not path.exists():
            return None
        tally.bundled = True
        with tally.checking(path):
            label = cls.model_validate_json(path.read_bytes())
            if label.ledger_head != ledger.head:
                tally.fault(f"{workspace.ledger} does not end at the bundle's head, {label.ledger_head}")
            for needed in label.essentials(workspace):
                if not needed.is_file():
                    tally.fault(f"{needed} is missing")
            tally.note(
                f"The bundle of `{label.study}` withholds {len(label.withheld)} files, which {LABEL} lists."
            )
            return label
        return None

    def essentials(self, workspace: Workspace) -> list[Path]:
        reports = (workspace.reports / f"{self.study}.{kind}" for kind in ("html", "json"))
        return [workspace.studies / f"{self.study}.json", *reports]
