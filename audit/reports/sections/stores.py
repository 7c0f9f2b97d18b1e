"""The data: each store's months, members and credit."""

from collections.abc import Iterator

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Block, Bullets, Table
from studyspec.audit.reports.subject import Subject
from studyspec.audit.results.record import StoreRecord


def stores(subject: Subject) -> Iterator[Block]:
    known = subject.record.stores
    if not known:
        return
    exempt = [name for name, store in known.items() if store.simulated]
    caption = "The months are those that training may read. " + (
        f"A simulation calendar exempts {words.named(exempt)} from the seal."
        if exempt
        else "No store is exempt from the seal."
    )
    headings = "Store", "Quantity", "Allowed use", "Train months", "Months", "Windows per member", "Seal"
    yield Table("Stores", caption, "", headings, (_row(subject, *item) for item in known.items()))
    if notes := [note for name, store in known.items() if (note := _note(subject, name, store))]:
        yield Bullets(notes)


def _row(subject: Subject, name: str, store: StoreRecord) -> cells.Entries:
    return [
        name + " (synthetic)" * store.synthetic,
        store.quantity,
        words.outcome(store.allowed_use),
        words.span(store.months),
        len(store.months),
        subject.record.domain.windows(store.months),
        "exempt" if store.simulated else "applies",
    ]


def _note(subject: Subject, name: str, store: StoreRecord) -> str:
    key = store.artifacts.get("fit")
    members = subject.evidence.workspace.artifact(key).summary["members"] if key else []
    training = [member for member in members if member not in store.holdout]
    notes = [store.credit.removesuffix(".") + "."] if store.credit else []
    notes += [f"Training members: {', '.join(training)}."] * (len(members) > 1)
    notes += [f"Held out: {', '.join(store.holdout)}."] * bool(store.holdout)
    return f"`{name}`: {' '.join(notes)}" if notes else ""
