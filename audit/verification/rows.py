"""Comparing a table in two databases. Rows that are not identical are paired, and compared to a tolerance."""

import re
from collections import defaultdict
from collections.abc import Iterator
from textwrap import shorten

import duckdb

from studyspec.audit.verification.report import disagreements
from studyspec.errors import StudyError
from studyspec.hashing import Json

Connection = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation

_MOST_SURPLUS_ROWS = 1_000_000
_RESULTS = ("scores", "member_scores", "lead_scores", "comparisons", "decisions")
_RENAMED = (
    "run",
    "consultation",
    "candidate",
    "reference",
    "comparison",
    "superseded",
    "tier",
    "reason",
    "note",
    "level",
    "store",
)
_NAMING = (
    "study run store part diagnostic consultation comparison effect candidate reference split member "
    "case_study issued month lead metric selector step measure item series resample seq"
)

# Qualified, so that a macro in someone else's file cannot stand in for the catalogue.
_DEFINITIONS = """
    SELECT 'table', table_name, sql FROM system.main.duckdb_tables()
    UNION ALL SELECT 'view', view_name, sql FROM system.main.duckdb_views() WHERE NOT internal
    UNION ALL SELECT 'macro', function_name, '' FROM system.main.duckdb_functions() WHERE NOT internal
"""


def definitions(connection: Connection) -> dict[tuple[str, str], str]:
    """The SQL of each table, view and macro. Namesakes in other schemas run together."""
    found: dict[tuple[str, str], str] = defaultdict(str)
    for kind, name, sql in connection.execute(_DEFINITIONS).fetchall():
        found[kind, name] += re.sub("[()]", "", sql)  # a stored view loses redundant brackets
    return dict(found)


def compare_table(stored: Connection, fresh: Connection, name: str) -> tuple[int, list[str]]:
    """How many rows the stored table has, and how they differ."""
    theirs, ours = stored.table(name), fresh.table(name)
    if len(theirs) > len(ours) + _MOST_SURPLUS_ROWS:
        raise StudyError(f"it holds {len(theirs):,} rows, and the evidence gives {len(ours):,}")
    if (found := theirs.to_arrow_table()).equals(ours.to_arrow_table()):
        return len(found), []
    return len(found), list(_differences(fresh.from_arrow(found), ours, missing_too=True))


def invented_results(stored: Connection, fresh: Connection, name: str) -> tuple[int, list[str]]:
    """Validation and test results that the evidence gives under no name. Renaming changes none of them."""
    if name not in _RESULTS:
        return 0, []
    columns = [duckdb.ColumnExpression(c) for c in stored.table(name).columns if c not in _RENAMED]
    theirs, ours = (
        connection.table(name).filter("tier NOT IN ('E1-TRAIN', 'E2-SIM')").select(*columns).distinct()
        for connection in (stored, fresh)
    )
    found = fresh.from_arrow(theirs.limit(len(ours) + _MOST_SURPLUS_ROWS).to_arrow_table())
    return len(found), list(_differences(found, ours, missing_too=False))


def _differences(found: Relation, derived: Relation, *, missing_too: bool) -> Iterator[str]:
    surplus = _grouped(found.except_(derived))
    lacking = _grouped(derived.except_(found) if missing_too else derived) if missing_too or surplus else {}
    for title in surplus | lacking if missing_too else surplus:
        others = list(lacking.get(title, ()))
        for row in surplus.get(title, ()):
            nearest = min(others, key=lambda other: len(list(disagreements(row, other))), default=None)
            if nearest is None:
                yield f"row ({title}): the evidence gives no such row"
            elif faults := [shorten(fault, 300) for fault in disagreements(row, nearest)]:
                yield f"row ({title}): {'; '.join(faults)}"
            if missing_too and nearest:
                others.remove(nearest)
        yield from (f"row ({title}): it is missing" for _ in others if missing_too)


def _grouped(rows: Relation) -> dict[str, list[Json]]:
    """Rows by the columns that say what they are about."""
    groups, columns = defaultdict(list), rows.columns
    naming = [column for column in columns if column in _NAMING.split()]
    for values in rows.order("ALL").fetchall():
        row = dict(zip(columns, values, strict=True))
        groups[", ".join(f"{column}={row[column]}" for column in naming if row[column] is not None)].append(
            row
        )
    return groups
