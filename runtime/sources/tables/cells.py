"""A text file or a workbook as cells of text."""

import io
import json
import re
import warnings
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd

from studyspec.errors import InputError
from studyspec.runtime.sources.opening import failing_as, naming, plain_file

SPACES = r"\s+"
_SEPARATORS = "\t;|,"
"""The comma comes last, since beside any other it marks decimals."""
_MOST_COLUMNS = 5000


@dataclass(frozen=True)
class Sheet:
    name: str
    """Empty for a text file."""
    cells: pd.DataFrame
    """Stripped text, indexed by line number, without the empty lines."""
    separator: str = ""
    comments: frozenset[int] = frozenset()
    """The lines that began with `#`. One of them may be the header."""


def sheets_of(file: str) -> list[Sheet]:
    with naming(file), failing_as("cannot be opened"):
        content = plain_file(file).read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            return _workbook(content) if content.startswith(b"PK\x03\x04") else [_text(content)]
    except Exception as error:  # pandas, openpyxl and zipfile share no error class
        raise InputError(
            f"{file} cannot be read as a table ({str(error).strip()}). Save it as CSV, or as .xlsx."
        ) from None


def _workbook(content: bytes) -> list[Sheet]:
    frames = pd.read_excel(
        io.BytesIO(content), sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
    )
    return [Sheet(str(name), _tidy(frame)) for name, frame in frames.items()]


def _text(content: bytes) -> Sheet:
    text = content.decode(json.detect_encoding(content), errors="replace").replace("\xa0", " ")
    if "\0" in text:
        raise ValueError("it is not text")
    lines = _whole_rows(text.splitlines())
    comments = frozenset(n for n, line in enumerate(lines, 1) if line.lstrip(' "').startswith("#"))
    lines = [line.lstrip("# ") for line in lines]
    data = [line for n, line in enumerate(lines, 1) if n not in comments and re.search(r"\d", line)]
    separator = next((s for s in _SEPARATORS if 2 * sum(s in line for line in data) > len(data)), SPACES)
    width = max((len(line.split(None if separator == SPACES else separator)) for line in lines), default=0)
    if width > _MOST_COLUMNS:
        raise ValueError(f"it has {width} columns")
    frame = pd.read_csv(
        io.StringIO("\n".join(lines)),
        sep=separator,
        names=range(width + 1),
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return Sheet("", _tidy(frame), separator, comments)


def _whole_rows(lines: list[str]) -> list[str]:
    """One line for each row, so that rows keep their line numbers and a title's lone quote does no harm."""
    unbalanced = [n for n, line in enumerate(lines) if line.count('"') % 2]
    for first, last in pairwise(unbalanced):
        opens = lines[first].count('"') % 2 and re.search(f'(^|[{_SEPARATORS}])"[^"]*$', lines[first])
        if opens and re.match(f'[^"]*"($|[{_SEPARATORS}])', lines[last]):
            lines[first : last + 1] = [" ".join(lines[first : last + 1]), *[""] * (last - first)]
    return [line.replace('"', "") if line.count('"') % 2 else line for line in lines]


def _tidy(frame: pd.DataFrame) -> pd.DataFrame:
    cells: pd.DataFrame = frame.fillna("").astype(str).apply(lambda column: column.str.strip())
    cells.index += 1
    filled = cells != ""
    return cells.loc[filled.any(axis=1), filled.any()]
