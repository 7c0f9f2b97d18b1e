"""`sql`: the database as of now, also in a clone, after a merge or on a read-only disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from studyspec.audit.results.querying import last_change, reading
from studyspec.audit.storage.workspace import Workspace


@contextmanager
def results(workspace: Workspace) -> Iterator[duckdb.DuckDBPyConnection]:
    path = workspace.require().database
    with TemporaryDirectory() as folder:
        if not (
            path.is_file() and (workspace.is_bundle or path.stat().st_mtime_ns >= last_change(workspace.root))
        ):
            from studyspec.audit.results.database import refresh_database

            path = path if workspace.writable else Path(folder, path.name)
            refresh_database(workspace, path, note=lambda message: None)
        with reading(path) as connection:
            yield connection
