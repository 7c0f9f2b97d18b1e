"""`results.duckdb` against the tables that the evidence gives."""

from collections.abc import Iterator, Sequence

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
    path, (evidence, code) = workspace.database, origin_of(ledger, studies)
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
        origin = stored_origin(path)
        if origin is None or origin[1] != code:
            report.note(f"{path} comes from another build of studyspec, so only its results were checked.")
        elif origin[0] != evidence:
            report.lagging(f"{path} is older than the evidence, so only its results were checked")
        fill(fresh, ledger, studies)
        found, wanted = definitions(stored), definitions(fresh)
        for kind, name in found | wanted:
            if (kind, name) not in wanted:
                report.fault(f"results.duckdb: the {kind} {name} does not belong in it")
            elif origin == (evidence, code) and found.get((kind, name)) != wanted[kind, name]:
                report.fault(f"results.duckdb: the {kind} {name} is missing or was redefined")
            elif kind == "table" and (kind, name) in found:
                faults = _table_faults(stored, fresh, name, report, whole=origin == (evidence, code))
                report.collect(f"results.duckdb, table {name}", faults)


def _table_faults(
    stored: Connection, fresh: Connection, name: str, report: VerificationReport, *, whole: bool
) -> Iterator[str]:
    rows, faults = (compare_table if whole else invented_results)(stored, fresh, name)
    report.checked["database rows"] += rows
    yield from faults[:_SHOWN_ROWS]
    if len(faults) > _SHOWN_ROWS:
        yield f"and {len(faults) - _SHOWN_ROWS} more rows"
