"""A store that claims a simulation calendar escapes the seal, so its values must bear the claim out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from studyspec.audit.governance.state import StudyState
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.storage.artifacts import Artifact
from studyspec.audit.storage.files import write_text
from studyspec.errors import GovernanceError, InputError
from studyspec.hashing import digest
from studyspec.language.schema.domain import NINO34, Grid
from studyspec.months import Months
from studyspec.plan.settings import PartSettings
from studyspec.plan.steps import Permit, Reading, Step
from studyspec.plan.summaries import StoreSummary
from studyspec.workflow.context import Context

if TYPE_CHECKING:
    from studyspec.runtime.stores.arrays import Array

_ENOUGH_MONTHS = 120


@dataclass(frozen=True)
class _Observed:
    name: str
    address: str
    grid: Grid
    periods: list[Months]
    """The train months first. Later ones are compared only with a store that lacks all before them."""
    values: Callable[[Months], "Array"]


def refuse_observations(steps: Sequence[Step], state: StudyState, context: Context) -> None:
    for fit in (step for step in steps if step.kind in ("fit", "record") and step.reading):
        spec = fit.readings[0].source.spec
        for observed in (
            _observed_stores(state, context) if spec.simulation_calendar and not spec.simulator else ()
        ):
            note = (
                context.workspace.cache / "simulations" / digest([state.keys.identity(fit), observed.address])
            )
            if not note.is_file():
                _compare(fit.readings[0], observed, context)
                write_text(note, "")


def _compare(claimed: Reading, observed: _Observed, context: Context) -> None:
    from studyspec.runtime.stores.tracking import FEWEST_MONTHS

    train, *later = (period.overlap(claimed.months) for period in observed.periods)
    periods = (period.tail(_ENOUGH_MONTHS) for period in (train, observed.periods[0], *later) if period)
    for months in (months for months in periods if len(months) >= FEWEST_MONTHS):
        with suppress(InputError):  # one of them lacks these months
            for member, correlation, limit in _likeness(claimed, observed, months, context):
                if correlation > limit:
                    raise GovernanceError(
                        f"`{claimed.source.name}` is not a simulation: its member {member} follows the "
                        f"observed store `{observed.name}` from month to month in {months} (correlation "
                        f"{correlation:.2f}). The seal applies to it. Remove `simulation_calendar`, and end "
                        "its months with the train split."
                    )
            return


def _likeness(
    claimed: Reading, observed: _Observed, months: Months, context: Context
) -> Iterator[tuple[str, float, float]]:
    """Each member's correlation, and its limit. Fields that cannot share a grid are compared as series."""
    from studyspec.runtime.stores.tracking import as_series, closest_series, most_by_chance, tracking

    own, theirs = claimed.grid, observed.grid
    as_fields = not (own.series or theirs.series) and (
        own == theirs or own.holds(theirs) or not own.has("nino34", NINO34)
    )
    reading = replace(
        claimed, grid=theirs if as_fields else own, part="train", months=months, keeps_gaps=False
    )
    truth = observed.values(months)
    for member, values in context.gate.fields(reading, Permit()):
        if as_fields:
            yield member, tracking(values, truth), most_by_chance(len(months))
        else:
            yield member, *closest_series(as_series(values, own), as_series(truth, theirs))


def _observed_stores(state: StudyState, context: Context) -> Iterator[_Observed]:
    """This study's, and those that other studies have built in the workspace."""
    splits, stores = state.plan.study.splits, state.plan.stores
    readings = {step.reading.source.name: step for step in reversed(state.plan.steps()) if step.reading}
    for name, step in readings.items():
        if (reading := step.readings[0]).observed and (store := stores[name]).observed:

            def from_source(months: Months, reading: Reading = reading) -> "Array":
                whole = replace(reading, part="train", months=months, keeps_gaps=False)
                return next(context.gate.fields(whole, Permit()))[1]

            periods = [store.train, splits.validation, *filter(None, [splits.test])]
            yield _Observed(
                name, digest([state.keys.identity(step), str(periods)]), reading.grid, periods, from_source
            )
    for record in (
        r for r in StudyRecord.all(context.workspace) if r.study not in state.plan.study.scope.family
    ):
        for name, known in record.stores.items():
            if (
                not known.simulated
                and (pin := known.artifacts.get("train") or known.artifacts.get("validation"))
                and context.workspace.has(pin.key)
            ):
                yield _built(f"{record.study}.{name}", context.workspace.artifact(pin.key))


def _built(name: str, part: Artifact) -> _Observed:
    settings = part.settings(PartSettings)

    def anomalies(months: Months) -> "Array":
        from studyspec.runtime.stores.arrays import read_array

        member, array = (
            part.summary(StoreSummary).members[0],
            "values" if settings.kind == "record" else "anomalies",
        )
        return read_array(part, member, array)[months.within(settings.months)]

    return _Observed(name, part.key, settings.grid, [settings.months], anomalies)
