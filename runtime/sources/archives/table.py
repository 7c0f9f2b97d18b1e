"""Index forecasts in a table, with a row for each lead or a column for each."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from studyspec.errors import InputError
from studyspec.months import month_name
from studyspec.runtime.sources.archives.stored import (
    DEFAULT_INDEX,
    INIT_NAMES,
    LEAD_NAMES,
    VALID_NAMES,
    Request,
    Stored,
    choose_variable,
    in_memory,
    mask_codes,
    select_key,
    selected,
)
from studyspec.runtime.sources.names import MEMBER_NAMES, MODEL_NAMES, first_of, listed, named
from studyspec.runtime.sources.opening import Unreadable, naming
from studyspec.runtime.sources.tables.cells import sheets_of
from studyspec.runtime.sources.tables.table import Table, choose_sheet, headed
from studyspec.runtime.sources.values import Tally, Values, unpack

_LEAD_HEADING = re.compile(
    r"(?:lead[ _]?(?:time|month)?|l|month)?[ _=+]*(\d{1,2}(?:[.,]\d+)?)", re.IGNORECASE
)
_OTHER_LEADS = re.compile(r"lead.*?(hour|day|week|season|year)", re.IGNORECASE)
_KEY = ["init", "lead", "model", "member"]


def stored_in_table(file: str, request: Request) -> Stored:
    contents, index = request.contents, request.index or DEFAULT_INDEX
    sheet = choose_sheet(file, sheets_of(file), [contents.variable, index])
    if contents.variable and named(contents.variable, [sheet.name]):
        request = replace(request, contents=contents.model_copy(update={"variable": None}))
    with naming(file):
        table = headed(file, sheet, (*INIT_NAMES, *LEAD_NAMES))
        wide = not first_of(LEAD_NAMES, table.headings)
        table = _select(_lengthened(table, index) if wide else table, request)
        keys, used = _keys(table)
        candidates = [name for name in table.headings if name not in used]
        numeric = [name for name in candidates if table.has_numbers(name) or named(index, [name])]
        variable, others = (index, ()) if wide else choose_variable(numeric or candidates, request, "column")
        notes = _number_repeats(keys, table, [name for name in candidates if name not in numeric], used)
        if wide and (unused := [name for name in numeric if name != variable]):
            notes += (f"The columns {listed(unused)} name no lead, and were left out.",)
        tally: Tally = Counter()
        table.check(variable)
        values = mask_codes(unpack(table.numbers(variable), {}, tally).astype(np.float32), request, tally)
    layout = f"a table with a {'column' if wide else 'row'} for each lead"
    return replace(
        _arranged(keys, values, table, variable), layout=layout, others=others, notes=notes, tally=tally
    )


def holds_forecasts(file: str, sheet_name: str | None) -> bool:
    """A year with twelve numbered columns is a series."""
    try:
        table = headed(file, choose_sheet(file, sheets_of(file), [sheet_name, DEFAULT_INDEX]), INIT_NAMES)
    except InputError:
        return False
    by_year = table.rows[table.date_columns(INIT_NAMES)[-1]].str.fullmatch(r"\d{4}").all()
    return bool(first_of(LEAD_NAMES, table.headings) or (_lead_columns(table)[1:] and not by_year))


def _lead_columns(table: Table) -> list[str]:
    return [name for name in table.headings if _LEAD_HEADING.fullmatch(name)]


def _lengthened(table: Table, index: str) -> Table:
    """A column for each lead as a row for each."""
    if not (columns := _lead_columns(table)):
        for match in filter(None, map(_OTHER_LEADS.match, table.headings)):
            raise Unreadable(f"counts its leads in {match[1].lower()}s. They must be months.")
        raise Unreadable(
            "has no header with the columns `init` and `lead`, or with `init` and a column for each lead. "
            f"It has {listed(table.headings)}."
        )
    table.check_widths()
    kept = [name for name in table.headings if name not in (*columns, index)]
    rows = table.rows[kept + columns].melt(kept, var_name="lead", value_name=index, ignore_index=False)
    rows["lead"] = rows["lead"].str.extract(_LEAD_HEADING, expand=False)
    return replace(table, rows=rows.sort_index(kind="stable"))


def _select(table: Table, request: Request) -> Table:
    kept = np.ones(len(table.rows), bool)
    for key, wanted in request.contents.select.items():
        column = select_key(key, table.headings)
        kept &= selected(column, table.rows[column].tolist(), wanted)
    if not kept.any():
        raise Unreadable("has no row that meets all of `select`. Loosen it.")
    return table.only(kept)


def _keys(table: Table) -> tuple[pd.DataFrame, dict[str, str]]:
    """What tells each row from the others, and the role of each column that says so."""
    lead, model, member, valid = (
        first_of(names, table.headings) for names in (LEAD_NAMES, MODEL_NAMES, MEMBER_NAMES, VALID_NAMES)
    )
    assert lead
    dating = table.date_columns(INIT_NAMES)
    if dating[0] in (valid, lead):
        raise Unreadable("has no column `init`. Add one, with the month of each forecast's start.")
    keys = pd.DataFrame(table.dates(dating, "init"), columns=["init", "day", "days"])
    table.check(lead)
    keys["lead"] = table.numbers(lead)
    for position in np.flatnonzero(keys["lead"].isna()):
        raise InputError(f"{table.where(position)}: the lead is empty. Fill it in, or remove the row.")
    keys["model"], keys["member"] = (table.rows[name].to_numpy() if name else "" for name in (model, member))
    valid = valid if valid and table.has_dates(valid) else None
    keys["valid"] = np.nan
    if valid:
        dated = (table.rows[valid] != "").to_numpy()
        keys.loc[dated, "valid"] = [date[0] for date in table.only(dated).dates([valid], valid)]
    roles = {"lead": lead, "model": model, "member": member, "valid": valid}
    return keys, dict.fromkeys(dating, "init") | {name: role for role, name in roles.items() if name}


def _number_repeats(
    keys: pd.DataFrame, table: Table, labels: list[str], used: dict[str, str]
) -> tuple[str, ...]:
    """Make a model's repeated rows further members of it, in place. Any other repeat is refused."""
    repeated = keys.duplicated(_KEY).to_numpy()
    if not repeated.any():
        return ()
    for position in np.flatnonzero(repeated & ~keys.duplicated([*_KEY, "day"])):
        raise InputError(
            f"{table.where(position)}: this is a second init in {month_name(keys['init'][position])}. "
            "Keep one a month, or add a `member` column."
        )
    where = table.where(int(repeated.argmax()))
    # A few repeats are slips in naming. Many are another quantity, region or system.
    for name in labels if repeated.mean() > 0.1 else ():
        if not keys.assign(label=table.rows[name].to_numpy()).duplicated([*_KEY, "label"]).any():
            raise InputError(
                f"{where}: this init and lead came before, with another {name}. Choose one with "
                f"`select: {{{name}: {table.rows[name].iloc[0]}}}`, or call that column `model` or `member`."
            )
    if "member" in used.values() or "model" not in used.values():
        advice = "give it another member" if "member" in used.values() else "add a `member` column"
        raise InputError(f"{where}: this init and lead came before. Remove one, or {advice}.")
    keys["member"] = keys.groupby(_KEY).cumcount()
    return (
        "Rows that repeat a model's name within an init and a lead were taken as further realizations: "
        f"{repeated.sum():,}, of {listed(keys['model'][repeated])}.",
    )


def _arranged(keys: pd.DataFrame, values: Values, table: Table, variable: str) -> Stored:
    inits, at_init = np.unique(keys["init"], return_inverse=True)
    leads, first_row, at_lead = np.unique(keys["lead"], return_index=True, return_inverse=True)
    realizations = keys.groupby(["model", "member"])
    cube = np.full((len(inits), realizations.ngroups, len(leads)), np.nan, np.float32)
    cube[at_init, realizations.ngroup(), at_lead] = values
    valid = np.full((len(inits), len(leads)), np.nan)
    valid[at_init, at_lead] = keys["valid"]
    models = tuple(realizations["model"].first())
    return Stored(
        "", variable, (), inits, leads, models, valid, in_memory(cube), lambda at: table.where(first_row[at])
    )
