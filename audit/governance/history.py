"""What the ledger says about one study, under every name that it has had."""

from collections.abc import Iterable
from functools import cached_property

from studyspec.audit.ledger.events import Amended, Look, Registered, RegisteredConsultation, Renamed, Scoring
from studyspec.audit.ledger.ledger import E, Ledger
from studyspec.errors import GovernanceError
from studyspec.plan.declaration import Declaration


class History:
    def __init__(self, ledger: Ledger, study: str) -> None:
        self.ledger, self.study = ledger, study

    @cached_property
    def names(self) -> set[str]:
        links = [{entry.study, entry.same_as} for entry in self.ledger.find(Renamed)]
        names = {self.study}
        while joined := [link for link in links if link & names and link - names]:
            names = names.union(*joined)
        return names

    def find(self, *kinds: type[E]) -> list[E]:
        return [entry for entry in self.ledger.find(*kinds) if entry.study in self.names]

    @cached_property
    def registered(self) -> dict[str, RegisteredConsultation]:
        """The decision tree that stands, by digest. Under a new name, a study starts from the old one's."""
        trees: dict[str, dict[str, RegisteredConsultation]] = {name: {} for name in self.names}
        for entry in (entry for entry in self.ledger.entries if entry.study in trees):
            if isinstance(entry, Renamed):
                trees[entry.study] = trees[entry.same_as] | trees[entry.study]
            elif isinstance(entry, Registered | Amended):
                for removed in entry.removed if isinstance(entry, Amended) else ():
                    trees[entry.study].pop(removed, None)
                trees[entry.study] |= {node.digest: node for node in entry.consultations}
        return trees[self.study]

    @property
    def looks_spent(self) -> int:
        return sum(look.counted for look in self.find(Look))

    @property
    def budget(self) -> int | None:
        """As first registered, or as last amended."""
        registered = [entry.budget for entry in self.find(Registered) if entry.budget is not None]
        amended = [entry.budget for entry in self.find(Amended) if entry.budget is not None]
        return [None, *registered[:1], *amended][-1]

    def needs_look(
        self, digest: str, declared: Declaration, parts: Iterable[str], models: Iterable[str]
    ) -> bool:
        """A consultation that replaces another by amendment, and scores nothing new, takes no look."""
        if declared.split != "validation" or self.ledger.first(Look, digest):
            return False
        paid = {look.digest for look in self.find(Look) if look.counted or declared.exploratory}
        replaced, wanted = paid - self.registered.keys(), set(declared.parts).intersection(parts)
        earlier = [s for s in self.find(Scoring) if s.digest in replaced and not wanted.isdisjoint(s.parts)]
        return not {*wanted, *models} <= {seen for s in earlier for seen in (*s.parts, *s.models)}

    def refuse_overspending(self, name: str, declared: Declaration, budget: int) -> None:
        if declared.spends_budget and self.looks_spent >= budget:
            raise GovernanceError(
                f"`{name}` needs a look at {declared.months}, and `{self.study}` has spent "
                f"{self.looks_spent} of {budget}. To go on, raise `budget` and run `studyspec amend`."
            )
