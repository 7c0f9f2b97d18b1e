"""Replaying the ledger through the rules that wrote it."""

from pathlib import Path

from studyspec.audit.governance import rules
from studyspec.audit.ledger.events import Withheld
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.verification.report import VerificationReport, place_of

# A withheld entry names no study, so only what leads up to it can show that it is another study's.
_BEGUN_BY = {
    "look": ("registered", "amended", "renamed"),
    "concluded": ("registered", "amended", "renamed"),
    "tested": ("frozen", "test_read"),
}


def replay(path: Path, report: VerificationReport) -> Ledger:
    """Each entry is judged by what was known where it was written, so that a merge makes none wrong."""
    ledger = Ledger.read(path, report.fault)
    for entry in ledger.entries:
        with report.checking(place_of(entry)):
            rules.check(entry, past := ledger.before(entry))
            if isinstance(entry, Withheld) and _is_own(entry, past):
                report.fault(f"{place_of(entry)}: it is withheld, and can only be this bundle's own")
    report.checked["ledger entries"], report.head = len(ledger.entries), ledger.head
    if withheld := ledger.find(Withheld):
        is_old = any(entry.format == 1 for entry in withheld)
        unchecked = " Those of format 1 could not be checked against their hashes." if is_old else ""
        report.note(
            f"Entries of other studies are withheld: {len(withheld)}. That they are other studies', and any "
            f"candidate that only they make post hoc, is taken on trust.{unchecked}"
        )
    return ledger


def _is_own(entry: Withheld, past: Ledger) -> bool:
    beginnings = _BEGUN_BY.get(entry.kind)
    return beginnings is not None and not any(one.kind in beginnings for one in past.find(Withheld))
