"""Comparing a table in two databases. Rows that are not identical are paired, and compared to a tolerance."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from textwrap import shorten

import duckdb

from studyspec.audit.verification.tally import disagreements
from studyspec.errors import StudyError
from studyspec.hashing import Json

Connection = duckdb.DuckDBPyConnection

_MOST_SURPLUS_ROWS = 1_000_000
_RESULTS = ("scores", "member_scores", "lead_scores", "comparisons", "decisions")
_RENAMED = ("run", "consultation", "candidate", "reference", "superseded")
_NAMING = (
    "study run store part diagnostic consultation comparison effect candidate reference split member "
    "case_study issued lead metric selector step measure item series resample seq"
)

# Qualified, so that a macro in someone else's file cannot stand in for the catalogue.
_DEFINITIONS = """
    SELECT 'table', table_name, sql FROM system.main.duckdb_tables()
    UNION ALL SELECT 'view', view_name, sql FROM system.main.duckdb_views() WHERE NOT internal
    UNION ALL SELECT 'macro', function_name, '' FROM system.main.duckdb_functions() WHERE NOT internal
"""


@dataclass(frozen=True)
class Difference:
    study: str | None
    stored: bool
    """False for a row that the database merely lacks."""
    text: str


def definitions(connection: Connection) -> dict[tuple[str, str], str]:
    """The SQL of each table, view and macro. Namesakes in other schemas run together."""
    found: dict[tuple[str, str], str] = defaultdict(str)
    for kind, name, sql in connection.execute(_DEFINITIONS).fetchall():
        found[kind, name] += re.sub("[()]", "", sql)  # a stored view loses redundant brackets
    return dict(found)


def compare_table(stored: Connection, fresh: Connection, name: str) -> tuple[int, list[Difference]]:
    """How many rows the stored table has, and how it differs in the columns that it has."""
    theirs, ours = stored.table(name), fresh.table(name)
    if unknown := set(theirs.columns).difference(ours.columns):
        raise StudyError(f"the column {min(unknown)} does not belong in it")
    if len(theirs) > len(ours) + _MOST_SURPLUS_ROWS:
        raise StudyError(f"it holds {len(theirs):,} rows, and the evidence gives {len(ours):,}")
    found = fresh.from_arrow(theirs.to_arrow_table())
    return len(theirs), _differences(found, ours.select(*map(duckdb.ColumnExpression, theirs.columns)))


def invented_results(stored: Connection, fresh: Connection, name: str) -> list[Difference]:
    """Validation and test results that the evidence gives under no name. Renaming changes none of them."""
    if name not in _RESULTS:
        return []
    columns = [c for c in stored.table(name).columns if c not in _RENAMED]
    theirs, ours = (
        connection.table(name)
        .filter("tier NOT IN ('E1-TRAIN', 'E2-SIM')")
        .select(*map(duckdb.ColumnExpression, columns))
        .distinct()
        for connection in (stored, fresh)
    )
    return [d for d in _differences(fresh.from_arrow(theirs.to_arrow_table()), ours) if d.stored]


def _differences(found: duckdb.DuckDBPyRelation, derived: duckdb.DuckDBPyRelation) -> list[Difference]:
    surplus, lacking = _grouped(found.except_(derived)), _grouped(derived.except_(found))
    return [d for row in surplus | lacking for d in _paired(row, surplus[row], lacking[row])]


def _grouped(rows: duckdb.DuckDBPyRelation) -> dict[str, list[Json]]:
    """Rows by the columns that say what they are about."""
    groups, columns = defaultdict(list), rows.columns
    naming = [column for column in columns if column in _NAMING.split()]
    for values in rows.order("ALL").fetchall():
        row = dict(zip(columns, values, strict=True))
        groups[", ".join(f"{column}={row[column]}" for column in naming if row[column] is not None)].append(
            row
        )
    return groups


def _paired(title: str, surplus: list[Json], lacking: list[Json]) -> Iterator[Difference]:
    for stored, derived in zip_longest(surplus, lacking):
        if stored and derived:
            text = "; ".join(shorten(fault, 300) for fault in disagreements(stored, derived))
        else:
            text = "the evidence gives no such row" if stored else "it is missing"
        if text:
            yield Difference((stored or derived).get("study"), bool(stored), f"row ({title}): {text}")
