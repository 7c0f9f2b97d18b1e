"""Others may hold the database open, and `sql` can only read it."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.tampering import copy_stage

SHELL = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
connection.execute(sys.argv[3])
print("open", flush=True)
sys.stdin.read()
"""


@contextmanager
def shell(database, read_only, statement):
    command = [sys.executable, "-c", SHELL, database, str(read_only), statement]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "open\n"
        yield


@pytest.mark.parametrize(
    ("read_only", "statement"),
    [
        (True, "FROM scores"),
        (False, "FROM scores"),
        (False, "INSERT INTO decisions (outcome) VALUES ('mine')"),
    ],
    ids=["reading", "read-write", "writing"],
)
@pytest.mark.slow
def test_an_open_shell_disturbs_neither_execute_nor_sql(folder, read_only, statement):
    database, query = copy_stage("trained", folder) / "results.duckdb", "SELECT outcome FROM decisions"
    with shell(database, read_only, statement):
        assert folder.column(query) == []
        folder.run("execute")
        decided = [entry["outcome"] for entry in folder.ledger("concluded")]
        assert folder.column(query) == decided != []
    assert folder.column(query) == decided
    folder.run("verify")


def test_sql_can_neither_write_nor_read_files(folder):
    workspace = copy_stage("executed", folder)
    folder.write("word\nunread\n", name="private.csv")
    before = {path: path.stat().st_mtime_ns for path in folder.path.rglob("*")}
    for statement in [
        "DELETE FROM scores",
        "CREATE TABLE mine AS FROM scores",
        "COPY scores TO 'out.csv'",
        f"COPY scores TO '{workspace}/results.duckdb' (FORMAT csv)",
        f"COPY scores TO '{workspace}/results.duckdb.wal' (FORMAT csv)",
        "EXPORT DATABASE 'out'",
        "ATTACH 'other.duckdb' (READ_WRITE)",
        "FROM 'private.csv'",
        "FROM read_text('private.csv')",
        "FROM glob('*')",
        "CREATE TEMP TABLE t (word TEXT); COPY t FROM 'private.csv'",
        "SET enable_external_access = true; FROM 'private.csv'",
    ]:
        outcome = folder.run("sql", statement, code=2)
        assert "unread" not in outcome.out + outcome.err
    assert {path: path.stat().st_mtime_ns for path in folder.path.rglob("*")} == before
