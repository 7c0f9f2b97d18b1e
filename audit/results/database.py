"""`results.duckdb`: rebuilt whole and replaced atomically, so that no reader ever blocks a run."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import duckdb

from studyspec.audit.files import replacing
from studyspec.audit.workspace import Workspace
from studyspec.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from studyspec.audit.governance.ledger import Ledger
    from studyspec.audit.results.record import StudyRecord

_CLOSED: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "lock_configuration": True,
}


def write_database(workspace: Workspace, ledger: "Ledger", records: list["StudyRecord"]) -> None:
    with replacing(workspace.database) as draft:
        try:
            # The older storage format lets DuckDB 1 open the file too.
            with duckdb.connect(draft, config={"storage_compatibility_version": "v1.0.0"}) as connection:
                fill(connection, workspace, ledger, records)
                connection.execute("CHECKPOINT")  # closing would do it too, but swallows a full disk
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise OSError(f"Cannot write {workspace.database}: {error}") from None
        finally:
            _journal(draft).unlink(missing_ok=True)
        _journal(workspace.database).unlink(missing_ok=True)  # a shell's edits belong to the old file


def _journal(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")


def fill(
    connection: duckdb.DuckDBPyConnection,
    workspace: Workspace,
    ledger: "Ledger",
    records: list["StudyRecord"],
) -> None:
    import pyarrow as pa

    from studyspec.audit.results.evidence import Evidence
    from studyspec.audit.results.tables import ledger_table, tables

    pieces: dict[str, list[pa.Table]] = defaultdict(
        list, ledger=[ledger_table(ledger)] if ledger.entries else []
    )
    for record in records:
        for name, table in tables(Evidence(workspace, ledger, record)):
            pieces[name].append(table)
    connection.begin()
    connection.execute(resources.files(__package__).joinpath("schema.sql").read_text(encoding="utf-8"))
    for name, parts in pieces.items():
        if parts:
            _insert(connection, name, pa.concat_tables(parts, promote_options="permissive"))
    connection.commit()


def _insert(connection: duckdb.DuckDBPyConnection, name: str, rows: "pa.Table") -> None:
    known = set(connection.table(name).columns)
    for column in (column for column in rows.column_names if column not in known):
        assert name == "window_stats" and column.isidentifier()
        connection.execute(f'ALTER TABLE window_stats ADD COLUMN "{column}" DOUBLE')
    connection.register("incoming", rows)
    connection.execute(f"INSERT INTO {name} BY NAME FROM incoming")
    connection.unregister("incoming")


@contextmanager
def reading(workspace: Workspace) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that can read the database and touch nothing else. Its errors are the user's."""
    if not workspace.database.is_file():
        raise InputError(
            f"There are no results at {workspace.database}. Execute a study, or pass --workspace."
        )
    try:
        with ExitStack() as stack:
            yield stack.enter_context(_connect(workspace.database, stack))
    except duckdb.Error as error:
        raise InputError(str(error)) from None


def _connect(path: Path, stack: ExitStack) -> duckdb.DuckDBPyConnection:
    """A copy is read if a shell or a notebook holds the file for writing, or has left edits beside it."""
    if not _journal(path).exists():
        with suppress(duckdb.IOException, duckdb.ConnectionException):
            return duckdb.connect(path, read_only=True, config=_CLOSED)
    copy = shutil.copy(path, stack.enter_context(TemporaryDirectory()))
    return duckdb.connect(copy, read_only=True, config=_CLOSED)
