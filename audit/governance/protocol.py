"""The final test: one frozen protocol, one read."""

from dataclasses import dataclass

from studyspec.audit.governance import seal
from studyspec.audit.governance.history import History
from studyspec.audit.ledger.events import Amended, Event, Frozen, Stage, TestRead, TestValues
from studyspec.plan.declaration import Declaration


@dataclass(frozen=True)
class TestProtocol:
    history: History
    declaration: Declaration
    digest: str

    @property
    def frozen(self) -> Frozen | None:
        """The study's latest protocol, which may be another."""
        return next(reversed(self.history.find(Frozen)), None)

    @property
    def is_frozen(self) -> bool:
        return self.frozen is not None and self.frozen.digest == self.digest

    def changes(self) -> list[str]:
        """What stands between this protocol and a read. An amendment clears it for this protocol alone."""
        if self.history.ledger.first(TestRead, self.digest):
            return []
        reads, other = self.earlier_reads(), None if self.is_frozen else self.frozen
        obstacles = [entry.number for entry in (*reads, other) if entry]
        permits = [e.number for e in self.history.ledger.find(Amended) if e.permits == self.digest]
        if not obstacles or max(permits, default=0) > max(obstacles):
            return []
        again = [
            f"a second read of {e.months or 'the test months'}, first read in entry {e.number}" for e in reads
        ]
        return again[:1] + (
            other.declaration.changes(self.declaration) or ["the model changed"] if other else []
        )

    def earlier_reads(self) -> list[Event]:
        """Reads of these months, or of any sealed with them: a test split cannot be tried piece by piece.

        Simulated months are no common resource, so there only the study's own reads count.
        """
        ledger, months = self.history.ledger, self.declaration.months
        reads: list[Event]
        if self.declaration.simulated:
            simulated = (entry for entry in self.history.find(TestValues) if entry.months is None)
            reads = [entry for entry in simulated if ledger.declarations[entry.digest].months.overlap(months)]
        else:
            together = [months, *(entry.months or months for entry in ledger.touching(months, "sealed"))]
            reads = [read for span in together for read in ledger.touching(span, "test_values")]
            reads += [read for guard, read in seal.breaches(ledger, months) if guard.kind == "sealed"]
        return [entry for entry in reads if not (isinstance(entry, Stage) and entry.digest == self.digest)]
