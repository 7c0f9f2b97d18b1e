"""The state of observed months in a workspace: open, sealed or spent, whatever the data is called."""

from collections.abc import Iterator, Mapping

from studyspec.audit.governance.history import History
from studyspec.audit.ledger.events import Amended, Event, Look, Sealed, TestRead
from studyspec.audit.ledger.ledger import Ledger
from studyspec.errors import GovernanceError
from studyspec.language.study import Study
from studyspec.months import Months, spans

READS = ("read", "developed", "look", "test_read")

Wanted = Mapping[str, Months | None]
"""By study, the months that its spec sets aside."""


def wanted_by(study: Study, ledger: Ledger) -> Wanted:
    """Its own test months and those of the studies that it uses, unless those merely share them."""

    def test(one: Study) -> Months | None:
        return one.splits.test if one.target and not one.target.spec.simulated else None

    involved = {*study.awaited(), *claims(ledger)}
    upstream = {
        name: test(one)
        for name, one in study.upstream.items()
        if name in involved or test(one) != test(study)
    }
    return upstream | {study.name: test(study)}


def announcement(entry: Sealed) -> str:
    released = (
        f"`{entry.study}` no longer seals {', '.join(map(str, entry.released))}. " if entry.released else ""
    )
    sealed = f"Sealed {entry.months} for the final test of `{entry.study}`. " if entry.months else ""
    return f"{released}{sealed}After its first look, moving `splits.test` needs `amend`."


def spent(ledger: Ledger) -> set[int]:
    """The months that a final test has finished reading."""
    return {month for entry in ledger.entries if entry.kind == "tested" for month in entry.months or ()}


def claims(ledger: Ledger) -> dict[str, set[int]]:
    """By study, the months that it has set aside, spent or not."""
    found: dict[str, set[int]] = {}
    for entry in ledger.find(Sealed):
        found[entry.study] = (
            found.get(entry.study, set()).difference(*entry.released).union(entry.months or ())
        )
    return found


def sealed(ledger: Ledger, wanted: Wanted | None = None) -> dict[int, str]:
    """Each sealed month with a study that seals it, as they will be once the `wanted` seals are entered."""
    moved = {
        study: set(months or ()) for study, months in (wanted or {}).items() if is_due(ledger, study, months)
    }
    gone = spent(ledger)
    return {month: study for study, months in (claims(ledger) | moved).items() for month in months - gone}


def is_due(ledger: Ledger, study: str, months: Months | None) -> bool:
    latest = [None, *(entry.months for entry in ledger.find(Sealed) if entry.study == study)][-1]
    return latest != months


def entry_for(ledger: Ledger, study: str, months: Months | None) -> Sealed:
    released = claims(ledger).get(study, set()) - set(months or ()) - spent(ledger)
    return Sealed(study=study, months=months, released=tuple(spans(released)))


def needs_amendment(entry: Sealed, past: Ledger) -> bool:
    """A seal can move until the study's first look."""
    history = History(past, entry.study)
    if not entry.released or not history.find(Look, TestRead):
        return False
    latest = [e for e in history.find(Sealed, Amended) if not isinstance(e, Amended) or e.scope == "seal"][-1]
    return not (isinstance(latest, Amended) and latest.permits == str(entry.months))


def refuse_sealed(closed: Mapping[int, str], months: Months, reader: str) -> None:
    if overlap := closed.keys() & set(months):
        raise GovernanceError(
            f"{reader} would read {Months(min(overlap), max(overlap))}, which the study "
            f"`{closed[min(overlap)]}` sealed. Only `final-test` reads sealed months. Choose other months, "
            "or change that study's `splits.test` and execute it."
        )


def refuse_read(entry: Sealed, past: Ledger) -> None:
    """Months that the workspace has seen cannot become a test split, unless a final test spent them."""
    unspent = set(entry.months or ()) - spent(past)
    for read in past.touching(entry.months, "read", "look") if entry.months else ():
        if seen := unspent.intersection(read.months or ()):
            raise GovernanceError(
                f"`{entry.study}` cannot seal {entry.months}: this workspace has already read "
                f"{Months(min(seen), max(seen))} (ledger entry {read.number}). Choose months that are unread."
            )


def breaches(ledger: Ledger, months: Months) -> Iterator[tuple[Event, Event]]:
    """Each seal or test of these months, with a read that another clone made without knowing of it."""
    for guard in ledger.touching(months, "sealed", "test_read"):
        kinds = ("read", "look") if guard.kind == "sealed" else ("test_read",)
        reads = ledger.touching(guard.months.overlap(months) or months, *kinds) if guard.months else ()
        for read in (read for read in reads if ledger.concurrent(guard, read)):
            if guard.kind == "sealed" or guard.number < read.number:
                yield guard, read
