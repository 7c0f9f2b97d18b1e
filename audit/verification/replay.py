"""Replaying the ledger through the rules that wrote it."""

from pathlib import Path

from studyspec.audit.governance import rules
from studyspec.audit.ledger.events import Withheld
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.verification.report import VerificationReport, place_of
from studyspec.hashing import digest


def replay(path: Path, report: VerificationReport) -> Ledger:
    """Each entry is judged by what was known where it was written, so that a merge makes none wrong."""
    ledger = Ledger.read(path, report.fault)
    own = {digest(entry.study) for entry in ledger.entries}
    for entry in ledger.entries:
        with report.checking(place_of(entry)):
            rules.check(entry, ledger.before(entry))
            if isinstance(entry, Withheld) and entry.owner in own:
                report.fault(f"{place_of(entry)}: it is withheld, and belongs to a study of this bundle")
    report.checked["ledger entries"], report.head = len(ledger.entries), ledger.head
    if withheld := ledger.find(Withheld):
        is_old = any(entry.format == 1 for entry in withheld)
        unchecked = " Those of format 1 could not be checked against their hashes." if is_old else ""
        report.note(
            f"Entries of other studies are withheld: {len(withheld)}. A candidate that only they make "
            f"post hoc is taken on trust.{unchecked}"
        )
    return ledger
