"""The final test: one frozen protocol, one read."""

from collections.abc import Iterator

from studyspec.audit.governance.history import History, declaration_in
from studyspec.audit.governance.ledger import Entry
from studyspec.audit.governance.standing import Departure
from studyspec.errors import GovernanceError
from studyspec.hashing import Json
from studyspec.language.checks.branches import FINAL_TEST
from studyspec.plan.declaration import Declaration


class Protocol:
    def __init__(self, history: History, declaration: Declaration) -> None:
        self.history, self.ledger, self.declaration = history, history.ledger, declaration
        self.digest = declaration.digest()

    def departures(self) -> Iterator[Departure]:
        """What stands between this protocol and a read. An amendment clears it for this protocol alone."""
        if self.ledger.last("test_read", digest=self.digest):
            return
        frozen, reads = self._frozen(), self.other_reads()
        obstacles = reads + ([frozen] if frozen and frozen["digest"] != self.digest else [])
        amended = self.ledger.last("amended", scope="test", digest=self.digest)
        if obstacles and not (amended and amended.seq > max(entry.seq for entry in obstacles)):
            changes = (
                declaration_in(frozen).changes(self.declaration) if frozen in obstacles and frozen else []
            )
            again = [
                f"a second read of {e['months']}, first read by {e.study} in entry {e.seq}" for e in reads[:1]
            ]
            subject = "The test months are spent" if reads else "The protocol differs from the frozen one"
            yield Departure(
                "test", subject, again + changes, {"consultation": FINAL_TEST, "digest": self.digest}
            )

    def freeze(self, pins: Json) -> Entry:
        frozen = self._frozen()
        if frozen and frozen["digest"] == self.digest:
            return frozen
        declaration = self.declaration.model_dump(mode="json")
        return self.history.append("frozen", digest=self.digest, declaration=declaration, pins=pins)

    def open(self) -> None:
        """Record the read before it is made. After a crash, this same protocol may complete it."""
        frozen = self._frozen()
        if done := self.ledger.last("tested", digest=self.digest):
            raise GovernanceError(
                f"This protocol has had its one read (ledger entry {done.seq}); see the report."
            )
        if not self.ledger.last("test_read", digest=self.digest):
            if not frozen or frozen["digest"] != self.digest:
                raise GovernanceError("This protocol is not frozen. Run `studyspec freeze` first.")
            months, simulated = str(self.declaration.months), self.declaration.simulated
            second = bool(self.other_reads())
            self.history.append(
                "test_read", digest=self.digest, months=months, simulated=simulated, second=second
            )

    def fix_values(self, steps: list[str]) -> None:
        """Once any score can exist, the read is of these values and no others."""
        fixed = self.ledger.last("test_values", digest=self.digest)
        if fixed is None:
            self.history.append("test_values", digest=self.digest, steps=steps)
        elif fixed["steps"] != steps:
            raise GovernanceError(
                f"The test months' values changed after their read began (ledger entry {fixed.seq}). "
                "Restore the data to complete it."
            )

    def _frozen(self) -> Entry | None:
        return next(reversed(list(self.history.find("frozen"))), None)

    def other_reads(self) -> list[Entry]:
        """Reads of these months, or of any sealed with them: a test split cannot be tried piece by piece.

        Simulated months are no common resource, so there only the study's own reads count.
        """
        simulated, months = self.declaration.simulated, self.declaration.months
        together = [
            months,
            *(entry.months for entry in self.ledger.find("sealed") if entry.months.overlap(months)),
        ]
        reads = (self.history if simulated else self.ledger).find("test_read", simulated=simulated)
        return [e for e in reads if e["digest"] != self.digest and any(map(e.months.overlap, together))]
