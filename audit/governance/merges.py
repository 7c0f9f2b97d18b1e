"""What a merge of two clones can break."""

from collections.abc import Iterator

from studyspec.audit.governance import seal
from studyspec.audit.governance.history import History
from studyspec.months import Months


def merge_faults(history: History, test: Months | None) -> Iterator[str]:
    """What each clone was allowed to do, and the two together were not."""
    if history.budget is not None and history.looks_spent > history.budget:
        yield f"Merged clones overspent the budget: {history.looks_spent} looks, of {history.budget} allowed."
    for guard, read in seal.breaches(history.ledger, test) if test else ():
        event = "sealed" if guard.kind == "sealed" else "tested on"
        yield (
            f"The seal is broken: one clone {event} {guard.months} (ledger entry {guard.number}), "
            f"and another read {read.months} (entry {read.number})."
        )
