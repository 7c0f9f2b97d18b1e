"""What `inspect` says about a file of forecasts."""

from pathlib import Path

import numpy as np

from studyspec.language.schema.domain import Grid
from studyspec.language.schema.forecasts import Convention, ForecastContents
from studyspec.months import Months
from studyspec.runtime.sources.archives.archive import open_stored
from studyspec.runtime.sources.archives.leads import agreeing, spelt
from studyspec.runtime.sources.archives.netcdf import forecasts_in
from studyspec.runtime.sources.archives.stored import Request, Stored
from studyspec.runtime.sources.archives.table import holds_forecasts
from studyspec.runtime.sources.explanation import Explanation, entry
from studyspec.runtime.sources.members import stem
from studyspec.runtime.sources.names import identifier, listed
from studyspec.runtime.sources.opening import is_table, opened

_CHOOSE = (
    "The file does not settle `init` and `first_lead`, so look them up in its documentation. `init` is "
    "`last_observed` if a start names the last month that the forecast saw, and `first_forecast` if it names "
    "the first month that is forecast. `first_lead` is the lead of that first month."
)


def is_forecast_file(file: str, variable: str | None) -> bool:
    """Analyses often keep a single `step` from the system that made them, so leads must be a dimension."""
    if not Path(file).exists():
        return False
    if is_table(file):
        return holds_forecasts(file, variable)
    with opened(file) as dataset:
        return any(axes.lead in axes.field.dims for axes in forecasts_in(dataset, variable).values())


def explain_forecasts(file: str, variable: str | None) -> Explanation:
    request = Request(ForecastContents(variable=variable), None, Grid(), any_variable=True)
    with open_stored(file, request) as stored:
        convention, warnings = _convention(stored)
    settings: dict[str, object] = {"path": file}
    if variable or stored.others:
        settings["variable"] = variable or stored.variable
    if stored.others:
        warnings.append(f"It also has {listed(stored.others)}. Check `variable`, or pass --variable.")
    if not stored.gridded:
        warnings.append(
            "It is taken for monthly anomalies of nino34, unless you set `index`, `mean` or `values`."
        )
    settings |= convention.model_dump() if convention else {"init": None, "first_lead": None}
    if stored.base:
        settings["base"] = str(stored.base)
    else:
        warnings.append("If it holds anomalies, add their `base`, such as `base: 1991..2020`.")
    text = entry("forecasts", identifier(stem(file)), settings)
    return Explanation(_facts(stored), (*stored.notes, *warnings), text)


def _convention(stored: Stored) -> tuple[Convention | None, list[str]]:
    """Where two agree with the valid time, one takes lead 0 for the observed state and one for a forecast."""
    if np.isnan(stored.valid).all():
        halves = np.all(stored.leads % 1 == 0.5)
        return (Convention(init="first_forecast", first_lead=0.5), []) if halves else (None, [_CHOOSE])
    fits = agreeing(stored)
    if len(fits) == 1 or (fits and stored.leads.min() >= 1):
        return fits[0], []
    if not fits:
        return None, ["Its valid time agrees with no `init` and `first_lead`. Correct it, or remove it."]
    return None, [
        f"If lead 0 is the observed state, set {spelt(fits[0])}. If it is a forecast, set {spelt(fits[1])}."
    ]


def _facts(stored: Stored) -> dict[str, str]:
    span, models = Months(int(stored.inits.min()), int(stored.inits.max())), set(stored.models) - {""}
    known, most = np.isfinite(stored.valid).any(), max(map(stored.models.count, set(stored.models)))
    facts = {
        "Forecasts": stored.layout,
        "Starts": f"{len(stored.inits)} in {span}",
        "Leads": f"{len(stored.leads)}, from {stored.leads.min():g} to {stored.leads.max():g}",
        "Members": f"up to {most}" + " for each model" * bool(models) if most > 1 else "1",
        "Models": f"{len(models)}: {listed(sorted(models))}" if models else "not named",
        "Valid time": "stated" if known else "not stated",
    }
    if fits := agreeing(stored):
        facts["Valid time"] += f", and agrees with {' or '.join(map(spelt, fits))}"
    return facts
