"""What the ledger says about one study, under every name that it has had."""

from collections.abc import Iterator
from typing import Any

from studyspec.audit.governance.ledger import Entry, Kind, Ledger
from studyspec.plan.declaration import Declaration


class History:
    def __init__(self, ledger: Ledger, study: str) -> None:
        self.ledger, self.study = ledger, study

    def names(self) -> set[str]:
        links = [{entry.study, entry["same_as"]} for entry in self.ledger.find("renamed")]
        names = {self.study}
        while joined := [link for link in links if link & names and link - names]:
            names = names.union(*joined)
        return names

    def find(self, *kinds: Kind, **fields: Any) -> Iterator[Entry]:
        names = self.names()
        return (entry for entry in self.ledger.find(*kinds, **fields) if entry.study in names)

    def append(self, kind: Kind, **body: Any) -> Entry:
        return self.ledger.append(kind, self.study, **body)

    def looks_spent(self) -> int:
        return len(list(self.find("look", counted=True)))

    def budget(self) -> int | None:
        """The budget of the first declaration, or of the latest amendment to it."""
        first = [entry for entry in self.find("declared") if entry["declaration"]["split"] == "validation"][
            :1
        ]
        entries = [*first, *self.find("amended", scope="budget")]
        return int(entries[-1]["budget"]) if entries else None

    def standing(self, consultation: str) -> Entry | None:
        """The entry that says what a consultation of this name is: its declaration or latest amendment."""
        entries = [
            entry
            for entry in self.find("declared", "amended", consultation=consultation)
            if entry.get("declaration") and entry["declaration"]["split"] == "validation"
        ]
        return entries[-1] if entries else None


def declaration_in(entry: Entry) -> Declaration:
    return Declaration.model_validate(entry["declaration"])
