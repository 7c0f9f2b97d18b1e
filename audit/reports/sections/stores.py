"""The data: each store's months and members."""

from collections.abc import Iterator

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Basis, Block, Bullets, Table
from studyspec.audit.results.record import StoreRecord
from studyspec.plan.summaries import StoreSummary


def stores(context: ReportContext) -> Iterator[Block]:
    known = context.record.stores
    if not known:
        return
    exempt = [name for name, store in known.items() if store.simulated]
    caption = (
        "Each fold is fitted on its own months. "
        if context.record.splits.folds
        else "The months are those that training may read. "
    ) + (
        f"A simulation calendar exempts {words.named(exempt)} from the seal."
        if exempt
        else "No store is exempt from the seal."
    )
    headings = "Store", "Quantity", "Allowed use", "Train months", "Months", "Windows per member", "Seal"
    yield Table("Stores", caption, Basis(), headings, (_row(context, *item) for item in known.items()))
    if notes := [note for name, store in known.items() if (note := _note(context, name, store))]:
        yield Bullets(notes)


def _row(context: ReportContext, name: str, store: StoreRecord) -> cells.Entries:
    return [
        f"{name} (synthetic)" if store.synthetic else name,
        f"{len(store.series)} series" if store.series else store.quantity,
        words.outcome(store.allowed_use),
        words.span(store.months),
        len(store.months),
        context.record.domain.windows(store.months),
        "exempt" if store.simulated else "applies",
    ]


def _note(context: ReportContext, name: str, store: StoreRecord) -> str:
    pin = store.artifacts.get("fit")
    members = context.evidence.workspace.pinned(pin).summary(StoreSummary).members if pin else ()
    training = [member for member in members if member not in store.holdout]
    notes = [f"Training members: {', '.join(training)}."] if len(members) > 1 else []
    notes += [f"Held out: {', '.join(store.holdout)}."] if store.holdout else []
    return f"`{name}`: {' '.join(notes)}" if notes else ""
