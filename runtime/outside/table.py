"""Index forecasts in a CSV file, with the columns `init`, `lead`, the values and an optional `member`."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from studyspec.errors import InputError
from studyspec.months import month_number
from studyspec.plan.settings import OutsideSettings
from studyspec.runtime.stores.arrays import Array

_KEYS = ("init", "lead", "member")
_DATE = re.compile(r"(\d{4})(?:[-/.](\d{1,2})(?:[-/.]\d{1,2}(?:[T ].*)?)?|(\d\d)(?:\d\d)?)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)

Row = dict[str, str]


def read_table(file: Path, settings: OutsideSettings) -> tuple[Array, Array, Array]:
    """Ascending inits, the leads, and the members' mean as (init, lead), NaN where a row is absent."""
    members: dict[tuple[int, float], dict[str, float]] = defaultdict(dict)
    for where, row in _rows(file):
        key, member = (_month(row["init"], where), _number(row["lead"], where)), row.get("member", "")
        if member in members[key]:
            raise InputError(
                f"{where}: this init and lead came before. Remove one, or add a `member` column."
            )
        members[key][member] = _number(row[_column(row, settings, file)], where)
    if not members:
        raise InputError(f"{file} has no rows under its header.")
    inits, leads = (sorted({key[axis] for key in members}) for axis in (0, 1))
    means = {key: np.mean([values[name] for name in sorted(values)]) for key, values in members.items()}
    table = [[means.get((int(init), lead), np.nan) for lead in leads] for init in inits]
    return np.array(inits), np.array(leads), np.array(table)


def _rows(file: Path) -> Iterator[tuple[str, Row]]:
    """The rows under the header, which is the first line that names `init` and `lead`."""
    raw = file.read_bytes()
    lines = raw.decode(json.detect_encoding(raw), errors="replace").splitlines()
    for start, delimiter in ((n, delimiter) for n in range(len(lines)) for delimiter in ",;\t|"):
        header = [name.strip().lower() for name in next(csv.reader([lines[start]], delimiter=delimiter), [])]
        if {"init", "lead"} <= set(header):
            break
    else:
        raise InputError(f"{file} has no header with the columns `init` and `lead`.")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{file}:{start + 1}: two columns are named `{repeated[0]}`. Rename one.")
    for number, cells in enumerate(csv.reader(lines[start + 1 :], delimiter=delimiter), start + 2):
        cells = [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise InputError(f"{file}:{number}: more values than columns. Write decimals with a point.")
        if any(cells) and not cells[0].startswith("#") and [cell.lower() for cell in cells] != header:
            yield f"{file}:{number}", dict(zip(header, cells + [""] * len(header), strict=False))


def _column(row: Row, settings: OutsideSettings, file: Path) -> str:
    """The named column, else the index's, else the only other one."""
    others = [name for name in row if name and name not in _KEYS]
    wanted = (settings.variable or settings.index or "").lower()
    if wanted not in others and (settings.variable or len(others) != 1):
        raise InputError(f"{file} has no column `{wanted}`, only {others}. Name the values' as `variable`.")
    return wanted if wanted in others else others[0]


def _month(text: str, where: str) -> int:
    match = _DATE.fullmatch(text)
    if not match or not 1 <= int(match[2] or match[3]) <= 12:
        raise InputError(f"{where}: the init {text!r} is not a month. Write the year first, as in 2011-12.")
    return month_number(int(match[1]), int(match[2] or match[3]))


def _number(text: str, where: str) -> float:
    """Anomalies and leads never reach a thousand, so a comma can only mark decimals."""
    plain = text.replace("−", "-").replace(",", ".")
    if not _NUMBER.fullmatch(plain):
        raise InputError(f"{where}: {text!r} is not a number. Correct it, or remove the row.")
    return float(plain)
