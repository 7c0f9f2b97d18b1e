"""Commands that show results."""

import csv
import json
import sys
from decimal import Decimal
from enum import StrEnum
from math import isfinite
from typing import Annotated

import typer

from studyspec.cli.options import Rehearsed, WorkspaceDir, existing
from studyspec.cli.terminal import print_table


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def sql(
    query: Annotated[str, typer.Argument(help="The query, or - to read it from standard input.")],
    format: Annotated[Format, typer.Option()] = Format.table,
    rehearse: Rehearsed = False,
    workspace: WorkspaceDir = None,
) -> None:
    """Query the results, read-only."""
    from studyspec.workflow.querying import results

    with results(existing(workspace, rehearse)) as connection:
        result = connection.execute(sys.stdin.read() if query == "-" else query)
        header = [column[0] for column in result.description] if result else []
        rows = result.fetchall() if header else []
    if format is Format.json:
        print(
            json.dumps([dict(zip(header, map(_json_value, row), strict=True)) for row in rows], default=str)
        )
    elif format is Format.csv:
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(_inert, row) for row in [header, *rows])
    else:
        print_table(header, rows)


def status(rehearse: Rehearsed = False, workspace: WorkspaceDir = None) -> None:
    """Show each study's progress and budget, and which months are sealed."""
    from studyspec.audit.results.status import status_lines

    print("\n".join(status_lines(existing(workspace, rehearse))))


def ledger(rehearse: Rehearsed = False, workspace: WorkspaceDir = None) -> None:
    """List the ledger's entries."""
    from studyspec.audit.ledger.ledger import Ledger
    from studyspec.audit.ledger.wording import in_words

    book = Ledger.read(existing(workspace, rehearse).ledger)
    rows = [(e.number, e.time, e.hash[:12], e.study, e.kind, in_words(e, book)) for e in book.entries]
    print_table(("entry", "time", "hash", "study", "kind", "what"), rows)
    print(f"Head: {book.head}")


def _json_value(value: object) -> object:
    if isinstance(value, Decimal | float):
        return float(value) if isfinite(value) else None
    return value


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula is marked as text."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        else value
    )


COMMANDS = (sql, status, ledger)
