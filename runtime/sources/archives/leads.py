"""Which month each lead stands for, by the declared convention and by the file's own valid time."""

import numpy as np

from studyspec.errors import InputError
from studyspec.language.schema.forecasts import Convention
from studyspec.months import month_name
from studyspec.runtime.sources.archives.stored import Stored

_CONVENTIONS = [
    Convention(init=init, first_lead=lead)
    for init in ("last_observed", "first_forecast")
    for lead in (1, 0.5, 0)
]


def lead_positions(stored: Stored, convention: Convention, horizon: int, file: str) -> dict[int, int]:
    """Where the file has each lead, counted from 0 for the first forecast month."""
    steps, first = stored.leads - convention.first_lead, f"`first_lead: {convention.first_lead:g}`"
    whole = np.abs(steps - np.round(steps)) < 1e-3
    positions = {round(steps[at]): int(at) for at in np.flatnonzero(whole) if 0 <= round(steps[at]) < horizon}
    if len(positions) < horizon and not whole.all():
        at = int(whole.argmin())
        raise InputError(
            f"{stored.where(at)} has the lead {stored.leads[at]:g}, which is no whole number of months after "
            f"{first}. Correct `first_lead`, or the lead."
        )
    if not positions:
        raise InputError(
            f"{file} has leads {stored.leads.min():g} to {stored.leads.max():g}. With {first}, none is "
            f"within the horizon of {horizon} months. Leads must be counted in months."
        )
    _check_valid_time(stored, convention, positions, file)
    return positions


def agreeing(stored: Stored) -> list[Convention]:
    """The conventions under which every lead is for the month that the file says."""
    known = np.isfinite(stored.valid)
    return [one for one in _CONVENTIONS if known.any() and np.abs(_shifts(stored, one)[known]).max() < 0.01]


def spelt(convention: Convention) -> str:
    return f"`init: {convention.init}, first_lead: {convention.first_lead:g}`"


def _shifts(stored: Stored, convention: Convention) -> np.ndarray:
    """By how many months the file's valid time is later than the convention has it."""
    first_target = stored.inits + (convention.init == "last_observed")
    return np.asarray(stored.valid - (first_target[:, None] + stored.leads - convention.first_lead))


def _check_valid_time(stored: Stored, convention: Convention, positions: dict[int, int], file: str) -> None:
    used = list(positions.values())
    shifts = _shifts(stored, convention)
    for init, column in np.argwhere(np.abs(shifts[:, used]) > 0.5):
        lead = used[column]
        shift, own = round(shifts[init, lead]), int(stored.valid[init, lead])
        fits = " or ".join(map(spelt, agreeing(stored)))
        advice = f"It agrees with {fits}." if fits else "No setting agrees with it. Correct the file."
        raise InputError(
            f"{file} says that lead {stored.leads[lead]:g} from {month_name(stored.inits[init])} is for "
            f"{month_name(own)}, but {spelt(convention)} makes it {month_name(own - shift)}: "
            f"{abs(shift)} month{'s' * (abs(shift) > 1)} too {'early' if shift > 0 else 'late'}. {advice}"
        )
