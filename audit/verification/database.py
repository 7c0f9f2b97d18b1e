"""`results.duckdb` against the tables that the evidence gives."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.database import fill, origin_of, stored_origin
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.querying import journal, reading
from studyspec.audit.storage.workspace import Workspace
from studyspec.audit.verification.report import VerificationReport
from studyspec.audit.verification.rows import Connection, compare_table, definitions, invented_results

_SHOWN_ROWS = 20  # of each table


def check_database(
    workspace: Workspace, ledger: Ledger, studies: Sequence[Evidence], report: VerificationReport
) -> None:
    """One that is out of date, or from another release, may lack results but must not invent any."""
    path = workspace.database
    if not path.is_file():
        report.lagging(f"{path} is missing")
        return
    if journal(path).exists():
        report.lagging(f"{journal(path)} holds another program's edits to the database")
    with (
        report.checking(path),
        reading(path) as stored,
        duckdb.connect(config={"temp_directory": ""}) as fresh,
    ):
        origin, found = stored_origin(path), definitions(stored)
        if ("table", "ledger") in found:
            ledger, studies = _as_it_saw(path, stored, ledger, studies, report)
        evidence, code = origin_of(ledger, studies)
        if origin is None or origin[1] != code:
            report.note(f"{path} comes from another build of studyspec, so only its results were checked.")
        elif origin[0] != evidence:
            report.lagging(f"{path} is older than the evidence, so only its results were checked")
        fill(fresh, ledger, studies)
        wanted = definitions(fresh)
        for kind, name in found | wanted:
            if (kind, name) not in wanted:
                report.fault(f"results.duckdb: the {kind} {name} does not belong in it")
            elif origin == (evidence, code) and found.get((kind, name)) != wanted[kind, name]:
                report.fault(f"results.duckdb: the {kind} {name} is missing or was redefined")
            elif kind == "table" and (kind, name) in found:
                faults = _table_faults(stored, fresh, name, report, whole=origin == (evidence, code))
                report.collect(f"results.duckdb, table {name}", faults)


def _as_it_saw(
    path: Path, stored: Connection, ledger: Ledger, studies: Sequence[Evidence], report: VerificationReport
) -> tuple[Ledger, Sequence[Evidence]]:
    """The evidence at the database's own head, if it was made from that. Otherwise, as it is now."""
    seen = [str(one) for (one,) in stored.table("ledger").select("hash").fetchall()]
    if lost := [one for one in seen if not ledger.holds(one)]:
        if not report.rehearsed:
            report.fault(f"{path}: it saw the entry {lost[0][:12]}, which ledger.jsonl does not hold")
    elif len(seen) < len(ledger.entries):
        past = ledger.as_of(",".join(seen))
        then = [Evidence(one.workspace, past, one.record) for one in studies]
        if stored_origin(path) == origin_of(past, then):
            report.lagging(f"{path} is older than the ledger, and was checked as of entry {len(seen)}")
            return past, then
    return ledger, studies


def _table_faults(
    stored: Connection, fresh: Connection, name: str, report: VerificationReport, *, whole: bool
) -> Iterator[str]:
    rows, faults = (compare_table if whole else invented_results)(stored, fresh, name)
    report.checked["database rows"] += rows
    yield from faults[:_SHOWN_ROWS]
    if len(faults) > _SHOWN_ROWS:
        yield f"and {len(faults) - _SHOWN_ROWS} more rows"
