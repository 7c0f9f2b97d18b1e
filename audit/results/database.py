"""Writing `results.duckdb`: rebuilt whole and replaced atomically, so that no reader ever blocks a run."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path

import duckdb
import pyarrow as pa

from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.querying import journal, last_change, reading
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.results.tables import ledger_table, tables
from studyspec.audit.storage.files import replacing
from studyspec.audit.storage.provenance import code_hash
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import InputError
from studyspec.hashing import digest

Origin = tuple[str, str]
"""The hashes of the evidence and of the code that a database was made from."""


def origin_of(ledger: Ledger, studies: Sequence[Evidence]) -> Origin:
    return digest([ledger.head, *(evidence.stamp(prose=False) for evidence in studies)]), code_hash()


def stored_origin(path: Path) -> Origin | None:
    try:
        with reading(path) as connection:
            return connection.execute("SELECT evidence, code FROM made_from").fetchone()
    except InputError:
        return None


def refresh_database(workspace: Workspace, path: Path, note: Callable[[str], None]) -> list[Evidence]:
    """Bring the database at `path` up to date with the workspace, and return what it was made from."""
    changed, records = last_change(workspace.root), StudyRecord.all(workspace)
    ledger = Ledger.read(workspace.ledger)  # after the records, so that it holds their heads
    studies = [Evidence(workspace, ledger, record) for record in records]
    if stored_origin(path) != origin_of(ledger, studies) or journal(path).exists():
        note("Writing the results database.")
        write_database(path, ledger, studies)
    os.utime(path, ns=(changed, changed))
    return studies


def write_database(path: Path, ledger: Ledger, studies: Sequence[Evidence]) -> None:
    with replacing(path) as draft:
        try:
            # The older storage format lets DuckDB 1 open the file too.
            with duckdb.connect(draft, config={"storage_compatibility_version": "v1.0.0"}) as connection:
                fill(connection, ledger, studies)
                connection.execute("CHECKPOINT")  # closing would do it too, but swallows a full disk
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise OSError(f"Cannot write {path}: {error}") from None
        finally:
            journal(draft).unlink(missing_ok=True)
        journal(path).unlink(missing_ok=True)  # a shell's edits belong to the old file


def fill(connection: duckdb.DuckDBPyConnection, ledger: Ledger, studies: Sequence[Evidence]) -> None:
    pieces: dict[str, list[pa.Table]] = defaultdict(
        list, {"ledger": [ledger_table(ledger)]} if ledger.entries else {}
    )
    for name, table in (piece for evidence in studies for piece in tables(evidence)):
        pieces[name].append(table)
    connection.begin()
    connection.execute(resources.files(__package__).joinpath("schema.sql").read_text(encoding="utf-8"))
    connection.execute("INSERT INTO made_from VALUES (?, ?)", origin_of(ledger, studies))
    for name, parts in pieces.items():
        _insert(connection, name, pa.concat_tables(parts, promote_options="permissive"))
    connection.commit()


def _insert(connection: duckdb.DuckDBPyConnection, name: str, rows: pa.Table) -> None:
    known = set(connection.table(name).columns)
    if further := [column for column in rows.column_names if column not in known]:
        assert name == "window_stats" and all(column.isidentifier() for column in further)
        # All at once: a hundred indices bring a thousand columns, and each ALTER copies the table's layout.
        columns = ", ".join(f'NULL::DOUBLE AS "{column}"' for column in further)
        connection.execute(f"CREATE OR REPLACE TABLE window_stats AS SELECT *, {columns} FROM window_stats")
    connection.register("incoming", rows)
    connection.execute(f"INSERT INTO {name} BY NAME FROM incoming")
    connection.unregister("incoming")
