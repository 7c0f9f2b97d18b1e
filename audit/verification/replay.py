"""Replaying the ledger through the rules that wrote it."""

from pathlib import Path

from studyspec.audit.governance import rules
from studyspec.audit.ledger.events import Withheld
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.verification.report import VerificationReport, place_of


def replay(path: Path, report: VerificationReport) -> Ledger:
    """Each entry is judged by what was known where it was written, so that a merge makes none wrong."""
    ledger = Ledger.read(path, report.fault)
    for entry in ledger.entries:
        with report.checking(place_of(entry)):
            rules.check(entry, ledger.before(entry))
    report.checked["ledger entries"], report.head = len(ledger.entries), ledger.head
    if withheld := ledger.find(Withheld):
        unchecked = " Those of format 1 could not be checked against their hashes."
        report.note(
            f"{len(withheld)} entries of other studies are withheld, so a candidate that only they make "
            f"post hoc is taken on trust.{unchecked if any(e.format == 1 for e in withheld) else ''}"
        )
    return ledger
