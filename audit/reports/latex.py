"""A table as LaTeX, for the booktabs package. Whatever a user wrote stays text."""

import re

from studyspec.audit.reports.cells import Cell
from studyspec.audit.reports.document import Table

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    # After a row's end, these would be read as its options.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"−": "$-$", "→": r"$\rightarrow$", "×": r"$\times$", "°": r"\textdegree{}", "†": r"\dag{}"}
    | {"\N{NO-BREAK SPACE}": "~", "\n": " ", "\r": " "}
)


def latex(table: Table, label: str) -> str:
    columns = table.columns
    caption = f"{table.title}. {table.caption}" + (f" [{label}]" if label else "")
    body = []
    for group, rows in table.groups:
        body += [rf"\multicolumn{{{len(columns)}}}{{l}}{{{_prose(group)}}} \\"] if group else []
        body += map(_row, rows)
    alignment = "".join("r" if "right" in column.style else "l" for column in columns)
    lines = [
        r"\begin{table}",
        rf"\caption{{{_prose(caption)}}}",
        r"\centering\small",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", _row(columns), r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: list[Cell]) -> str:
    return " & ".join(cell.text.translate(_ESCAPES) for cell in cells) + r" \\"


def _prose(text: str) -> str:
    parts = [part.translate(_ESCAPES) for part in re.split("`([^`]+)`", text)]
    return "".join(rf"\textit{{{part}}}" if n % 2 else part for n, part in enumerate(parts))
