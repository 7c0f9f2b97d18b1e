"""`results.duckdb` against the tables that the evidence gives, as of the database's own ledger head."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb

from studyspec.audit.governance.ledger import GENESIS
from studyspec.audit.provenance import code_hash
from studyspec.audit.results.database import fill, reading
from studyspec.audit.results.outputs import indexed_digest
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.verification.chain import Chain
from studyspec.audit.verification.holdings import Holdings
from studyspec.audit.verification.rows import Connection, compare_table, definitions, invented_results
from studyspec.audit.verification.tally import Tally
from studyspec.audit.workspace import Workspace
from studyspec.hashing import Json, file_digest

_SHOWN_ROWS = 20  # of each table


def receipt_path(workspace: Workspace) -> Path:
    return workspace.cache / "database.json"


def check_database(holdings: Holdings, ledger: Chain, records: list[StudyRecord], tally: Tally) -> None:
    path = holdings.database
    if not path.is_file():
        tally.lagging(f"{path} is missing")
        return
    if Path(f"{path}.wal").exists():
        tally.lagging(f"{path}.wal holds another program's edits to the database")
    with (
        tally.checking(path),
        reading(holdings) as stored,
        duckdb.connect(config={"temp_directory": ""}) as fresh,
    ):
        defined = definitions(stored)
        head = _head(stored) if ("table", "ledger") in defined else GENESIS
        if not ledger.holds(head):
            tally.fault(f"{path}: it saw the head {head}, which ledger.jsonl does not hold")
            return
        if head != ledger.head:
            tally.lagging(
                f"{path} is older than the ledger, and was checked as of entry {ledger.length(head)}"
            )
        origin = _Origin.of(holdings, records)
        if origin.head == head and origin.same_records and origin.same_code and not origin.intact:
            tally.fault(f"{path} was altered: it does not match {receipt_path(holdings)}")
        past = ledger.as_of(head)
        fill(fresh, holdings, past, records)
        if origin.head == head:
            newer = {record.study for record in records if origin.intact and not origin.same_records}
        else:
            newer = {record.study for record in records if not past.holds(record.ledger_head)}
        _Comparison(stored, fresh, newer, origin.intact and not origin.same_code, tally).run()


def _head(stored: Connection) -> str:
    return str(
        (stored.execute("SELECT hash FROM ledger ORDER BY seq DESC LIMIT 1").fetchone() or [GENESIS])[0]
    )


@dataclass(frozen=True)
class _Origin:
    """What the database's receipt says that it was written from. The receipt may be absent."""

    head: str | None
    same_records: bool
    same_code: bool
    intact: bool

    @classmethod
    def of(cls, workspace: Workspace, records: list[StudyRecord]) -> "_Origin":
        path = receipt_path(workspace)
        receipt: Json = json.loads(path.read_bytes()) if path.is_file() else {"files": {}}
        intact = receipt["files"].get(workspace.database.name) == file_digest(workspace.database)
        same = receipt.get("records") == indexed_digest(records), receipt.get("code") == code_hash()
        return cls(receipt.get("ledger_head"), *same, intact)


@dataclass(frozen=True)
class _Comparison:
    stored: Connection
    fresh: Connection
    newer: set[str]
    """The studies whose records may have changed since, so that the old names cannot be derived."""
    other_code: bool
    """Another release may have written fewer tables, columns and rows, but no other values."""
    tally: Tally

    def run(self) -> None:
        found, wanted = definitions(self.stored), definitions(self.fresh)
        for kind, name in found | wanted:
            if (kind, name) not in wanted:
                self.tally.fault(f"results.duckdb: the {kind} {name} does not belong in it")
            elif found.get((kind, name)) != wanted[kind, name] and not (
                self.other_code or self._widened(name)
            ):
                self.tally.fault(f"results.duckdb: the {kind} {name} is missing or was redefined")
            elif kind == "table" and (kind, name) in found:
                self.tally.collect(f"results.duckdb, table {name}", self._table_faults(name))

    def _widened(self, name: str) -> bool:
        """A newer study may have brought further statistics."""
        return bool(self.newer) and name == "window_stats"

    def _table_faults(self, name: str) -> Iterator[str]:
        rows, differences = compare_table(self.stored, self.fresh, name)
        self.tally.checked["database rows"] += rows
        differences = [d for d in differences if d.stored or not self.other_code]
        faults = [d.text for d in differences if d.study not in self.newer or name == "ledger"]
        if excused := len(differences) - len(faults):
            self.tally.lagging(
                f"results.duckdb, table {name}: {excused} rows predate a record, and are unconfirmed"
            )
            faults += [
                d.text for d in invented_results(self.stored, self.fresh, name) if d.study in self.newer
            ]
        yield from faults[:_SHOWN_ROWS]
        if len(faults) > _SHOWN_ROWS:
            yield f"and {len(faults) - _SHOWN_ROWS} more rows"
