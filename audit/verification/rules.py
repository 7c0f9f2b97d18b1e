"""Replaying the ledger: was each entry allowed by those before it?"""

from collections.abc import Iterator

from studyspec.audit.governance import seal
from studyspec.audit.governance.history import History, declaration_in
from studyspec.audit.governance.ledger import Entry, Kind
from studyspec.audit.governance.protocol import Protocol
from studyspec.audit.verification.chain import Chain, place_of
from studyspec.audit.verification.tally import Tally
from studyspec.errors import StudyError

Faults = Iterator[str]

_ONCE: tuple[Kind, ...] = ("declared", "look", "concluded", "test_read", "tested")


def check_rules(ledger: Chain, tally: Tally) -> None:
    past = Chain(ledger.path)
    for entry in ledger.entries:
        tally.collect(place_of(entry), _Turn(entry, past).faults())
        past.add(entry)


class _Turn:
    """One entry, and the ledger just before it. Each kind of entry has a method of its name."""

    def __init__(self, entry: Entry, past: Chain) -> None:
        self.entry, self.past, self.history = entry, past, History(past, entry.study)

    def faults(self) -> Faults:
        entry = self.entry
        if entry.seq != (self.past.entries[-1].seq if self.past.entries else 0) + 1:
            yield "its number is out of sequence"
        if entry.get("declaration") and declaration_in(entry).digest() != entry["digest"]:
            yield "its declaration does not match its digest"
        if entry.kind in _ONCE and (first := self.past.last(entry["kind"], digest=entry["digest"])):
            yield f"it repeats entry {first.seq}"
        yield from getattr(self, entry.kind)() or ()

    def sealed(self) -> None:
        seal.refuse_read(self.past, self.entry.study, self.entry.months)

    def read(self) -> None:
        seal.refuse_sealed(self.past, self.entry.months, "It")

    def renamed(self) -> Faults:
        if not self.past.last("declared", study=self.entry["same_as"]):
            yield f"`{self.entry['same_as']}` has declared nothing"

    def declared(self) -> Faults:
        if self.entry["declaration"]["split"] == "validation":
            yield from self._unamended()
            if (budget := self.history.budget()) is not None and self.entry["budget"] > budget:
                yield f"it raises the budget from {budget} without an amendment"

    def look(self) -> Faults:
        entry, declared = self.entry, self._after("declared")
        declaration = declared["declaration"]
        yield from self._unamended()
        yield from self._as_declared(declared, "months", "simulated")
        if entry["counted"] == declaration["exploratory"]:
            yield "a look counts against the budget unless it was declared exploratory"
        budget = self.history.budget()
        if entry["counted"] and self.history.looks_spent() >= (
            declared["budget"] if budget is None else budget
        ):
            yield "the budget was already spent"
        if not entry["simulated"]:
            seal.refuse_sealed(self.past, entry.months, "It")

    def scoring(self) -> Faults:
        entry, declared = self.entry, self._after("declared")
        steps, models = set(entry["steps"]), set(entry["models"])
        yield from self._as_declared(declared, "months")
        if ended := self.past.last("concluded", digest=entry["digest"]):
            yield f"its consultation had concluded in entry {ended.seq}"
        if not (self.past.last("look", digest=entry["digest"]) or steps <= self._paid_for(declared)):
            yield "it opens validation months without a look"
        for name, run in declared["declaration"]["runs"].items():
            if steps.intersection(run["evaluations"]) and not models.issuperset(run["models"]):
                yield f"it scores `{name}` without listing its model"

    def concluded(self) -> Faults:
        if self._after("declared")["declaration"]["split"] == "validation":
            yield from self._unamended()
            scorings = self.past.find("scoring", digest=self.entry["digest"])
            opened = {step for scoring in scorings for step in scoring["steps"]}
            for name, run in self.entry["runs"].items():
                if not opened.issuperset(run["evaluations"]):
                    yield f"no earlier entry opened the validation months to `{name}`"

    def amended(self) -> Faults:
        entry = self.entry
        if not entry["reason"].strip():
            yield "it gives no reason"
        if entry["scope"] == "declaration":
            standing = self.history.standing(entry["consultation"])
            if not standing or standing["digest"] != entry["replaces"]:
                yield "it does not replace the declaration that stood"
        if entry["scope"] == "branch" and not self.past.last("concluded", digest=entry["after"]):
            yield "it overrides the branch of a consultation that had not concluded"

    def frozen(self) -> Faults:
        declaration = declaration_in(self.entry)
        closed = {month for entry in self.past.find("sealed") for month in entry.months}
        if not declaration.simulated and not closed.issuperset(declaration.months):
            yield f"{declaration.months} had not been sealed"
        yield from self._departures(self.entry)

    def test_read(self) -> Faults:
        entry, frozen = self.entry, self._after("frozen")
        yield from self._as_declared(frozen, "months", "simulated")
        yield from self._departures(frozen)
        if entry["second"] != bool(Protocol(self.history, declaration_in(frozen)).other_reads()):
            yield "it misstates whether these months had been read before"

    def test_values(self) -> None:
        self._after("test_read")

    def tested(self) -> Faults:
        scored = {step for run in self.entry["runs"].values() for step in run["evaluations"]}
        if scored != set(self._after("test_values")["steps"]):
            yield "it scores other test values than its read began with"

    def _after(self, kind: Kind) -> Entry:
        if earlier := self.past.last(kind, digest=self.entry["digest"]):
            return earlier
        raise StudyError(f"no `{kind}` entry with its digest comes before it")

    def _as_declared(self, declared: Entry, *names: str) -> Faults:
        for name in names:
            if self.entry[name] != declared["declaration"][name]:
                yield f"`{name}` differs from its declaration in entry {declared.seq}"

    def _unamended(self) -> Faults:
        standing = self.history.standing(self.entry["consultation"])
        if standing and standing["digest"] != self.entry["digest"]:
            yield f"it departs from the declaration in entry {standing.seq} without an amendment"

    def _departures(self, frozen: Entry) -> Faults:
        for departure in Protocol(self.history, declaration_in(frozen)).departures():
            yield f"{departure.subject.lower()}, and no amendment allows it"

    def _paid_for(self, declared: Entry) -> set[str]:
        """The steps that this consultation's earlier looks opened, which an amended rule may judge again."""
        exploratory = declared["declaration"]["exploratory"]
        paid = {look["digest"] for look in self.history.find("look") if look["counted"] or exploratory}
        earlier = self.history.find("scoring", consultation=self.entry["consultation"])
        return {step for entry in earlier if entry["digest"] in paid for step in entry["steps"]}
