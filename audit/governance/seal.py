"""The state of observed months in a workspace: open, sealed or spent, whatever the data is called."""

from collections.abc import Iterable

from studyspec.audit.governance.ledger import Entry, Ledger
from studyspec.errors import GovernanceError
from studyspec.months import Months


def spent(ledger: Ledger) -> set[int]:
    """The months that a final test has finished reading."""
    finished = {entry["digest"] for entry in ledger.find("tested")}
    return _months(
        entry for entry in ledger.find("test_read", simulated=False) if entry["digest"] in finished
    )


def sealed(ledger: Ledger) -> set[int]:
    return _months(ledger.find("sealed")) - spent(ledger)


def refuse_sealed(ledger: Ledger, months: Months, reader: str) -> None:
    if closed := sealed(ledger).intersection(months):
        span = Months(min(closed), max(closed))
        entry = next(entry for entry in ledger.find("sealed") if entry.months.overlap(span))
        raise GovernanceError(
            f"{reader} would read {span}, which the study `{entry.study}` sealed (ledger entry {entry.seq}). "
            "Only `final-test` reads sealed months. Choose other months."
        )


def refuse_read(ledger: Ledger, study: str, months: Months) -> None:
    """Months that the workspace has seen cannot become a test split, unless a final test spent them."""
    unspent = set(months) - spent(ledger)
    for entry in [*ledger.find("read"), *ledger.find("look", simulated=False)]:
        if seen := unspent.intersection(entry.months):
            span, purpose = Months(min(seen), max(seen)), entry.get("purpose") or "a look"
            raise GovernanceError(
                f"`{study}` cannot seal {months}: this workspace has already read {span} "
                f"(ledger entry {entry.seq}, {purpose}). Choose months that are unread."
            )


def seal(ledger: Ledger, study: str, months: Months) -> None:
    refuse_read(ledger, study, months)
    if not _months(ledger.find("sealed")).issuperset(months):
        ledger.append("sealed", study, months=str(months))


def record_read(ledger: Ledger, study: str, months: Months, purpose: str, **more: object) -> None:
    """Note that observed values are about to be read. Training on the same months is noted once."""
    refuse_sealed(ledger, months, f"`{purpose}`")
    if purpose != "training" or not _months(ledger.find("read", purpose=purpose)).issuperset(months):
        ledger.append("read", study, months=str(months), purpose=purpose, **more)


def looks_at(ledger: Ledger, months: Months) -> list[Entry]:
    """Every time that anything in the workspace saw these observed months."""
    seen = (entry for entry in ledger.find("look", "read", "test_read") if not entry.get("simulated"))
    return [entry for entry in seen if entry.months.overlap(months)]


def _months(entries: Iterable[Entry]) -> set[int]:
    return {month for entry in entries for month in entry.months}
