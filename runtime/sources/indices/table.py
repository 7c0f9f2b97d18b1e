"""Series as the columns of a table, or one series with a row for each year."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from studyspec.errors import InputError
from studyspec.language.schema.stores import StoreSpec
from studyspec.runtime.sources.indices.column import Column, SeriesFile
from studyspec.runtime.sources.members import stem
from studyspec.runtime.sources.names import listed, named, plain
from studyspec.runtime.sources.tables.cells import Sheet, sheets_of
from studyspec.runtime.sources.tables.table import YEAR_NAMES, Table, choose_sheet, headed
from studyspec.runtime.sources.tables.written_dates import MONTH_NUMBERS
from studyspec.runtime.sources.timeline import TimeStep, stamped_steps
from studyspec.runtime.sources.values import Values, unpack

DATE_NAMES = ("date", "time", "datetime", "yearmonth", "yyyymm", "decimalyear", "validtime")
_SEASONS = {"DJF", "JFM", "FMA"}


def table_series(file: str, spec: StoreSpec) -> SeriesFile:
    table, codes, unnamed = series_table(file, spec.variable)
    dating, across = table.date_columns(DATE_NAMES), _member_column(table, spec.member_dimension)
    dates = table.dates(dating, "date")
    labels = table.rows[across].to_numpy() if across else np.array([])
    names = [name for name in table.headings if name not in (*dating, across) and table.has_numbers(name)]

    @cache
    def steps(member: str) -> tuple[TimeStep, ...]:
        positions = np.flatnonzero(labels == member).tolist() if across else range(len(dates))
        return tuple(stamped_steps({at: dates[at] for at in positions}, file, spec))

    @cache
    def values(name: str) -> Values:
        return unpack(table.numbers(name), {}).astype(np.float32)

    def column(name: str, member: str) -> Column:
        return Column(steps(member), values(name), table.where, partial(table.check, name), 0, codes)

    return SeriesFile(dict.fromkeys(names, ""), tuple(dict.fromkeys(labels)), column, unnamed)


def series_table(file: str, sheet_name: str | None) -> tuple[Table, tuple[float, ...], bool]:
    """A row for each step; the missing codes that the file declares; and whether it names no series."""
    sheet = choose_sheet(file, sheets_of(file), [sheet_name])
    if set(sheet.cells.head(50).to_numpy().flat) >= _SEASONS:
        raise InputError(
            f"{file} holds three-month means (DJF, JFM and so on), and a store needs monthly values. "
            "Use the monthly index, and score its running mean with `mean: 3, centred: true`."
        )
    if bare := _bare_years(file, sheet):
        return _by_month(bare[0]), bare[1], True
    table = headed(file, sheet, DATE_NAMES)
    if [MONTH_NUMBERS.get(name.lower()) for name in table.headings[1:13]] == list(range(1, 13)):
        return _by_month(table), (), True
    return table, (), False


def _bare_years(file: str, sheet: Sheet) -> tuple[Table, tuple[float, ...]] | None:
    """Rows of a year and twelve numbers under no header. NOAA PSL puts its missing code on the next line."""
    cells = sheet.cells
    if cells.shape[1] < 13:
        return None
    counts = (cells != "").sum(axis=1).to_numpy()
    years = cells.iloc[:, 0].str.fullmatch(r"\d{4}").to_numpy(bool)
    whole = np.flatnonzero(years & (counts == 13))
    if not whole.size or cells.iloc[:, 0][years & (counts >= 13)].head(3).duplicated().any():
        return None
    if any(name.lower() in MONTH_NUMBERS or plain(name) in YEAR_NAMES for name in _above(cells, whole[0])):
        return None
    rows = cells.iloc[whole[0] :][years[whole[0] :]].iloc[:, :13]
    after = cells.iloc[whole[-1] + 1 :][counts[whole[-1] + 1 :] == 1].iloc[:1, 0]
    codes = pd.to_numeric(after[~after.str.fullmatch(r"\d{4}")], errors="coerce").dropna()
    return Table(file, sheet, rows), tuple(codes.tolist())


def _above(cells: pd.DataFrame, position: int) -> list[str]:
    """The line above a row, if it is long enough to be its header."""
    names = [name for name in cells.iloc[position - 1] if name] if position else []
    return names if len(names) >= 12 else []


def _by_month(table: Table) -> Table:
    """Twelve columns of months as one column, named after the file. Only the last year may stop early."""
    years = table.rows.iloc[:, :13].set_axis(["year", *range(1, 13)], axis=1)
    table.only(np.arange(len(years) - 1)).check_widths()
    rows = years.melt("year", var_name="month", value_name="_", ignore_index=False).astype(str)
    rows = rows.rename(columns={"_": stem(table.file)}).sort_index(kind="stable")
    filled = np.flatnonzero(rows.iloc[:, -1] != "")
    return replace(table, rows=rows.iloc[: filled.max(initial=0) + 1])


def _member_column(table: Table, wanted: str | None) -> str | None:
    if not wanted:
        return None
    if not (column := named(wanted, table.headings)):
        raise InputError(
            f"{table.file} has no column {wanted}. "
            f"Set `member_dimension` to one of: {listed(table.headings)}."
        )
    for position in np.flatnonzero(table.rows[column] == ""):
        raise InputError(f"{table.where(position)}: the {column} is empty. Name it in every row.")
    return column
