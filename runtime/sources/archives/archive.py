"""A file's forecasts by last observed month and lead, one start at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from studyspec.errors import InputError
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.forecasts import Convention, ForecastContents
from studyspec.months import Months
from studyspec.runtime.sources.archives.leads import lead_positions
from studyspec.runtime.sources.archives.netcdf import stored_in_netcdf
from studyspec.runtime.sources.archives.stored import Request, Stored
from studyspec.runtime.sources.archives.table import stored_in_table
from studyspec.runtime.sources.names import named
from studyspec.runtime.sources.opening import is_table, opened
from studyspec.runtime.sources.regrid.crop import Indices
from studyspec.runtime.sources.values import Tally, Values


@dataclass(frozen=True)
class Archive:
    issued: tuple[int, ...]
    """The last observed month of each start that has a value within the horizon, ascending."""
    models: tuple[str, ...]
    """Each realization's model, or "" if the file has none."""
    gridded: bool
    base: Months | Literal["target"] | None
    """The base period of its anomalies, if the file states one beyond doubt."""
    exported_from: tuple[str, ...]
    """The checkpoints that `forecast` names in its own files."""
    notes: list[str]
    """Sentences for the user. They are complete once `forecasts` has been consumed."""
    forecasts: Callable[[], Iterator[Values]]
    """Each start's (realization, lead, point), for leads 1 to the horizon, with NaN wherever absent."""


@contextmanager
def open_archive(
    file: Path,
    convention: Convention,
    contents: ForecastContents,
    index: str | None,
    grid: Grid,
    horizon: int,
) -> Iterator[Archive]:
    """Without an `index`, take the file's maps if it has any, and else take it for Niño-3.4.

    Raises:
        InputError: if the file is unfit or contradicts the convention, naming the cause and the fix.
    """
    with open_stored(str(file), Request(contents, index, grid)) as stored:
        positions = lead_positions(stored, convention, horizon, str(file))
        leads = np.array(list(positions.values()))
        starts, realizations = _with_values(stored, leads, str(file))
        standing = [*stored.notes, *_doubts(stored, convention, contents, index)]
        notes = [*standing, *_code_notes(stored.tally)]

        def forecasts() -> Iterator[Values]:
            tally = stored.tally.copy()
            for start in starts:
                found = stored.load(start, leads, realizations, tally)
                values = np.full((len(found), horizon, found.shape[2]), np.nan, np.float32)
                values[:, list(positions)] = found
                notes[:] = [*standing, *_code_notes(tally)]
                yield values

        issued = tuple((stored.inits[starts] - (convention.init == "first_forecast")).tolist())
        models = tuple(stored.models[at] for at in realizations)
        yield Archive(issued, models, stored.gridded, stored.base, stored.exported_from, notes, forecasts)


@contextmanager
def open_stored(file: str, request: Request) -> Iterator[Stored]:
    if is_table(file):
        yield stored_in_table(file, request)
    else:
        with opened(file) as dataset:
            yield stored_in_netcdf(dataset, file, request)


def _with_values(stored: Stored, leads: Indices, file: str) -> tuple[list[int], Indices]:
    """The starts, in order, and the realizations that are not empty. The first value found settles each."""

    def has_value(start: int, realization: int) -> bool:
        return not np.isnan(stored.load(start, leads, np.array([realization]), Counter())).all()

    everyone, starts, last = range(len(stored.models)), [], 0
    for start in np.argsort(stored.inits).tolist():
        # Whoever had the start before most likely has this one.
        if (found := next((one for one in (last, *everyone) if has_value(start, one)), None)) is not None:
            starts.append(start)
            last = found
    if not starts:
        raise InputError(f"{file} has no value of {stored.variable} within the horizon and the domain.")
    return starts, np.array([one for one in everyone if any(has_value(start, one) for start in starts)])


def _doubts(
    stored: Stored, convention: Convention, contents: ForecastContents, index: str | None
) -> list[str]:
    notes = []
    if index and not contents.variable and not named(index, [stored.variable]):
        notes.append(f"Its only forecasts, `{stored.variable}`, were taken as {index}.")
    if stored.leads.min() < convention.first_lead:
        notes.append(f"Leads before `first_lead: {convention.first_lead:g}` were left out.")
    return notes


def _code_notes(tally: Tally) -> list[str]:
    fates = {True: " taken as missing.", False: " kept, since the other values are as large."}
    return [
        (f"1 value of {code:g} was" if count == 1 else f"{count:,} values of {code:g} were") + fates[missing]
        for (code, missing), count in sorted(tally.items())
    ]
