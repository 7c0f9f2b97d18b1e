"""Reading `results.duckdb`. It imports little, so that `sql` starts fast."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from studyspec.errors import InputError

_CLOSED: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "lock_configuration": True,
}


def last_change(root: Path) -> int:
    """When the ledger or a study's record was last written, by a command or by git."""
    return max(
        (path.stat().st_mtime_ns for path in [*root.glob("ledger.jsonl"), *root.glob("studies/[!.]*")]),
        default=0,
    )


def journal(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")


@contextmanager
def reading(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that can read the database and touch nothing else. Its errors are the user's."""
    if not path.is_file():
        raise InputError(f"There are no results at {path}. Execute a study, or pass --workspace.")
    try:
        with ExitStack() as stack:
            yield stack.enter_context(_connect(path, stack))
    except duckdb.Error as error:
        raise InputError(str(error)) from None


def _connect(path: Path, stack: ExitStack) -> duckdb.DuckDBPyConnection:
    """A copy is read if a shell or a notebook holds the file for writing, or has left edits beside it."""
    if not journal(path).exists():
        with suppress(duckdb.IOException, duckdb.ConnectionException):
            return duckdb.connect(path, read_only=True, config=_CLOSED)
    copy = shutil.copy(path, stack.enter_context(TemporaryDirectory()))
    return duckdb.connect(copy, read_only=True, config=_CLOSED)
