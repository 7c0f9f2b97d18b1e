"""The rows under a table's header, and their dates and numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from studyspec.errors import InputError
from studyspec.runtime.sources.dates import Date
from studyspec.runtime.sources.names import first_of, listed, named, plain
from studyspec.runtime.sources.tables.cells import SPACES, Sheet
from studyspec.runtime.sources.tables.written_dates import written_dates

YEAR_NAMES = ("year", "yr", "yyyy", "years")
_MONTH_NAMES, _DAY_NAMES = ("month", "mon", "mo", "mm", "mth"), ("day", "dd", "dy")
_NUMBER = r"[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_THOUSANDS = r"[-+−]?[1-9]\d{0,2},\d{3}"
_DATE = r"'?(?:[A-Za-z]{3,9}[-/. ]+)?(?:\d\d?[-/., ]+(?:[A-Za-z]{3,9}[-/. ]+)?){0,2}\d{4}(?:[-/.,M\d].*)?"
_DATE += r"|\d\d?[-/.]\w+[-/.]\d\d|[A-Za-z]{3}-\d\d"
_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "<na>", "-", "--")
_LONGEST_TITLE = 300


@dataclass(frozen=True)
class Table:
    file: str
    sheet: Sheet
    rows: pd.DataFrame
    """Text by heading, indexed by line number."""

    @property
    def headings(self) -> list[str]:
        return list(self.rows.columns)

    def only(self, rows: NDArray[np.bool_] | NDArray[np.intp] | slice) -> "Table":
        return replace(self, rows=self.rows.iloc[rows])

    def where(self, position: int | np.integer) -> str:
        sheet = f"[{self.sheet.name}]" if self.sheet.name else ""
        return f"{self.file}{sheet}:{self.rows.index[int(position)]}"

    def date_columns(self, usual: Sequence[str]) -> list[str]:
        """A year and a month, or else a column of a usual name, or else the first column."""
        year, month, day = (
            first_of(names, self.headings) for names in (YEAR_NAMES, _MONTH_NAMES, _DAY_NAMES)
        )
        own = first_of(usual, self.headings)
        if year and month and not (own and self.has_dates(own)):
            return [year, month, *filter(None, [day])]
        return [own or month or self.headings[0]]

    def dates(self, columns: Sequence[str], what: str) -> list[Date]:
        texts = self.rows[columns[0]]
        for column in columns[1:]:
            texts = texts.str.removesuffix(".0") + "-" + self.rows[column].str.removesuffix(".0")
        return written_dates(texts.tolist(), lambda position: f"{self.where(position)}: the {what}")

    def has_dates(self, column: str) -> bool:
        return bool(self.rows[column].str.fullmatch(_DATE).any())

    def has_numbers(self, column: str) -> bool:
        return bool(self.rows[column].str.fullmatch(_NUMBER).any())

    def numbers(self, column: str) -> NDArray[np.float64]:
        """NaN where a cell holds no number. `check` tells whether that is a fault."""
        texts = self.rows[column]
        texts = texts.where(texts.str.fullmatch(_NUMBER), "nan").str.replace("−", "-").str.replace(",", ".")
        return np.array(texts.tolist(), float)

    def check(self, column: str, positions: NDArray[np.intp] | slice = slice(None)) -> None:
        """Refuse the first of these rows whose cell is neither a number nor plainly empty."""
        part = self.only(positions)
        part.check_widths()
        texts = part.rows[column]
        for at in np.flatnonzero(~(texts.str.fullmatch(_NUMBER) | texts.str.lower().isin(_NO_VALUE))):
            raise InputError(
                f"{part.where(at)}: {texts.iloc[at]!r} is not a number. Correct it, or leave the cell empty."
            )
        for at in np.flatnonzero(texts.str.contains(","))[:1]:
            commas = self.rows[column][self.rows[column].str.contains(",")]
            if self.sheet.separator != ";" and commas.str.fullmatch(_THOUSANDS).all():
                raise InputError(
                    f"{part.where(at)}: the comma in {texts.iloc[at]!r} may mark decimals or thousands. "
                    "Write decimals with a point, and thousands with no mark."
                )

    def check_widths(self) -> None:
        """Between spaces, an empty cell moves the cells after it into other columns."""
        for at in np.flatnonzero((self.rows == "").any(axis=1)) if self.sheet.separator == SPACES else ():
            raise InputError(f"{self.where(at)}: fewer values than columns. Write NaN in the empty cells.")


def choose_sheet(file: str, sheets: Sequence[Sheet], wanted: Sequence[str | None]) -> Sheet:
    """The first that is wanted, or else the only one with dates."""
    by_name = {sheet.name: sheet for sheet in sheets}
    if name := next(filter(None, (named(name, list(by_name)) for name in wanted if name)), None):
        return by_name[name]
    dated = [sheet for sheet in sheets if sheets[1:] and _matching(sheet.cells, _DATE).any(axis=1).sum() > 1]
    if len(dated) > 1:
        raise InputError(f"{file} has the sheets {listed(s.name for s in dated)}. Name one as `variable`.")
    return (dated or sheets)[0]


def headed(file: str, sheet: Sheet, keys: Sequence[str]) -> Table:
    """The table under the header, which is best known by one of the `keys`. Titles and notes are left out."""
    cells = sheet.cells
    dates = _matching(cells, _DATE) & ~cells.index.isin(sheet.comments)[:, None]
    line = _header_line(file, sheet, dates.any(axis=1), (*keys, *YEAR_NAMES, *_MONTH_NAMES))
    header: pd.Series[str] = cells.loc[line]  # type: ignore[assignment]
    figures = (dates | _matching(cells, _NUMBER)).sum(axis=1)
    is_data = (dates.iloc[:, 0] | (figures > 1)) & ~cells.index.isin(sheet.comments)
    rows = cells[is_data & (cells.index > line) & (cells != header).any(axis=1)]
    if rows.empty:
        raise InputError(f"{file} has no rows under its header.")
    width = int(np.flatnonzero(header != "")[-1]) + 1
    for number in rows.index[(rows.iloc[:, width:] != "").any(axis=1)]:
        raise InputError(f"{file}:{number}: more values than columns. Write decimals with a point.")
    rows = rows.iloc[:, :width].set_axis(_headings(header.tolist()[:width], f"{file}:{line}"), axis=1)
    # A column without a heading holds row numbers, unless it is the first and holds the dates.
    kept = (rows.columns != "") | (np.arange(width) == 0) & (dates.iloc[:, 0][rows.index].mean() > 0.99)
    return Table(file, sheet, rows.loc[:, kept])


def _matching(cells: pd.DataFrame, pattern: str) -> pd.DataFrame:
    return pd.DataFrame({name: column.str.fullmatch(pattern) for name, column in cells.items()}, dtype=bool)


def _header_line(file: str, sheet: Sheet, dated: "pd.Series[bool]", keys: Sequence[str]) -> int:
    """Of the lines above the data, the last that names a key. Failing that, the last of all."""
    top = sheet.cells.head(_LONGEST_TITLE)
    lines = {int(n): [cell for cell in row if cell] for n, row in zip(top.index, top.to_numpy(), strict=True)}
    keyed = [n for n, row in lines.items() if len(row) > 1 and any(plain(cell) in keys for cell in row)]
    data = [n for n, row in lines.items() if dated[n] and n not in keyed and sum(map(_is_figure, row)) > 1]
    first = next((n for n in data if keyed and n > keyed[0]), min(data, default=np.inf))
    above = [n for n in keyed if n < first] or [n for n, row in lines.items() if n < first < np.inf and row]
    if not above:
        raise InputError(f"{file} has no header above rows of dates. Add one that names `{keys[0]}`.")
    return max(above, key=lambda n: (n not in sheet.comments, n))


def _is_figure(cell: str) -> bool:
    return cell.lower() in _NO_VALUE or any(letter.isdigit() for letter in cell)


def _headings(header: list[str], where: str) -> list[str]:
    """A repeated heading takes the one before it as a prefix, as NOAA's `NINO3.4 ANOM` does."""
    names = [
        f"{header[at - 1]} {name}" if name and at and header.count(name) > 1 else name
        for at, name in enumerate(header)
    ]
    for at, name in enumerate(header):
        if name and (header[at + 1 : at + 2] == [name] or names.count(names[at]) > 1):
            raise InputError(f"{where}: two columns are named `{name}`. Rename one.")
    return names
