"""A report's tables as CSV and LaTeX, and its figures as SVG."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from studyspec.audit.reports.cells import Datum
from studyspec.audit.reports.charts.sheet import sheet
from studyspec.audit.reports.document import Captioned, Figure, Report, Table, Tree
from studyspec.audit.reports.latex import latex
from studyspec.audit.storage.files import write_text
from studyspec.errors import InputError

_FORMULA = ("=", "+", "-", "@")


def export(report: Report, folder: Path) -> list[Path]:
    """Files are named by their number and title in the report."""
    files = dict(_files(report))
    try:
        for name, text in files.items():
            write_text(folder / name, text)
    except OSError as error:
        raise InputError(f"--export: cannot write to {folder}: {error.strerror}. Name a folder.") from None
    return [folder / name for name in files]


def _files(report: Report) -> Iterator[tuple[str, str]]:
    for block in report.blocks():
        if isinstance(block, Table):
            yield f"{_name('table', block)}.csv", _csv(block, _label(block, report))
            yield f"{_name('table', block)}.tex", latex(block, _label(block, report))
        elif isinstance(block, Figure | Tree):
            yield f"{_name('figure', block)}.svg", sheet(block, _label(block, report))


def _label(block: Captioned, report: Report) -> str:
    """A file travels without its report, so it carries its own tier."""
    return "; ".join(
        filter(None, [str(block.basis).replace("`", ""), "rehearsal" if report.rehearsal else ""])
    )


def _name(kind: str, block: Captioned) -> str:
    title = unicodedata.normalize("NFKD", block.title).encode("ascii", "ignore").decode().lower()
    return f"{kind}-{block.number:02d}-{'-'.join(re.findall('[a-z0-9]+', title))[:60]}"


def _csv(table: Table, label: str) -> str:
    widths = [max(len(cell.data) for cell in column) for column in zip(*table.rows, strict=True)]
    headings = [
        heading + end
        for heading, width in zip(table.headings, widths, strict=True)
        for end in ([""] if width == 1 else [" from", " to"])
    ]
    rows = [
        [datum for cell, width in zip(row, widths, strict=True) for datum in (*cell.data, None)[:width]]
        for row in table.rows
    ]
    lines: Sequence[Sequence[Datum]] = (
        [[*headings, "Evidence"], *([*row, label] for row in rows)] if label else [headings, *rows]
    )
    text = io.StringIO()
    csv.writer(text).writerows([map(_inert, line) for line in lines])
    return "\N{BYTE ORDER MARK}" + text.getvalue()  # without it, Excel misreads UTF-8


def _inert(datum: Datum) -> Datum:
    """Text that a spreadsheet would run as a formula gains a quote. Numbers stay numbers."""
    return f"'{datum}" if isinstance(datum, str) and datum.lstrip().startswith(_FORMULA) else datum
