"""Where and when forecasts err: maps, target months, and case studies."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from safetensors.numpy import load_file

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.cells import Entries
from studyspec.audit.reports.charts.grids import Scale, calendar_panel, map_panel
from studyspec.audit.reports.document import Block, Figure, Panel, Table
from studyspec.audit.reports.sections.series import target_months
from studyspec.audit.reports.subject import Arena, Subject
from studyspec.audit.results.evidence import Scoring
from studyspec.audit.statistics.metrics import case_scores
from studyspec.audit.statistics.records import Array
from studyspec.months import Months


def errors(subject: Subject, arena: Arena) -> Iterator[Figure]:
    runs = [scoring.run for scoring in arena.pair]
    basis = subject.scored_basis(arena.scorings, runs)
    blue = f"Blue in the last panel is where `{runs[0]}` does better."
    if all(map(_has_maps, arena.pair)):
        maps = [_error_map(scoring, arena) for scoring in arena.pair]
        panels = _triptych(subject, "rmse", runs, maps, partial(map_panel, domain=arena.domain))
        yield Figure(
            "Error by place", f"RMSE over all windows and leads. {blue} {_land(arena)}", basis, panels
        )
    for metric in ("rmse", *(f"{index}_rmse" for index in arena.domain.boxes())):
        grids = [_by_month_and_lead(scoring, metric) for scoring in arena.pair]
        if all(np.isfinite(grid).any() for grid in grids):
            windows = arena.pair[0].stats.shape[1]
            caption = f"Each cell rests on about {windows / 12:.0f} of the {windows} windows. {blue}"
            caption += " Grey cells have none." * bool(np.isnan(grids[0]).any())
            panels = _triptych(subject, metric, runs, grids, calendar_panel)
            yield Figure("Error by target month and lead", caption, basis, panels)
            return


def cases(subject: Subject, arena: Arena) -> Iterator[Block]:
    targets = target_months(arena.pair[0])
    scored = Months(int(targets.min()), int(targets.max()))
    for name, case in subject.record.case_studies.items():
        if months := case.overlap(scored):
            yield from _case_maps(subject, arena, name, months)
            found = {run: case_scores(s.stats, months, arena.domain) for run, s in arena.scorings.items()}
            headings = "Run", *map(subject.label, next(iter(found.values())))
            caption = f"All forecasts for {words.span(months)}, at any lead. No rule uses these numbers."
            rows: list[Entries] = [[run, *values.values()] for run, values in found.items()]
            yield Table(f"Case study `{name}`", caption, subject.scored_basis(arena.scorings), headings, rows)


def _case_maps(subject: Subject, arena: Arena, name: str, months: Months) -> Iterator[Figure]:
    drawn = [scoring for scoring in arena.pair if _has_maps(scoring)]
    if not drawn:
        return
    targets = target_months(drawn[0])
    inside = (months.first <= targets) & (targets <= months.last)
    middle = arena.domain.horizon / 2
    # The lead that reaches most of the case, and of those the nearest to the middle.
    lead = min(np.flatnonzero(inside.any(axis=0)), key=lambda n: (-inside[:, n].sum(), abs(n + 1 - middle)))
    chosen = inside[:, lead]
    maps = {"observed anomaly": _observed(drawn[0], arena)[chosen, lead].mean(axis=0)}
    maps |= {scoring.run: _load(scoring, "forecast")[chosen, lead].mean(axis=0) for scoring in drawn}
    scale = Scale.of(f"Anomaly ({subject.unit})", *maps.values(), centred=True)
    covered = Months(int(targets[chosen, lead].min()), int(targets[chosen, lead].max()))
    caption = (
        f"The mean anomaly of {words.span(covered)}, observed and forecast at lead {lead + 1}. {_land(arena)}"
    )
    panels = [map_panel(title, field, scale, arena.domain) for title, field in maps.items()]
    yield Figure(
        f"Case study `{name}`", caption, subject.scored_basis(arena.scorings, [s.run for s in drawn]), panels
    )


def _land(arena: Arena) -> str:
    return "Land is grey" + (", and each index has its box." if arena.domain.boxes() else ".")


def _triptych(
    subject: Subject,
    metric: str,
    runs: list[str],
    values: list[Array],
    draw: Callable[[str, Array, Scale], Panel],
) -> list[Panel]:
    difference = values[0] - values[1]
    shared = Scale.of(subject.label(metric), *values)
    centred = Scale.of(f"Difference ({subject.unit})", difference, centred=True)
    panels = [draw(run, value, shared) for run, value in zip(runs, values, strict=True)]
    return [*panels, draw(" − ".join(runs), difference, centred)]


def _has_maps(scoring: Scoring) -> bool:
    return {"forecast.safetensors", "observed.safetensors"} <= set(scoring.artifact.manifest["files"])


def _load(scoring: Scoring, name: str) -> Array:
    return load_file(scoring.artifact.path(f"{name}.safetensors"))[name]


def _observed(scoring: Scoring, arena: Arena) -> Array:
    """(window, lead, row, column), like the forecasts."""
    return _load(scoring, "observed")[target_months(scoring) - arena.leading.declaration.months.first]


def _error_map(scoring: Scoring, arena: Arena) -> Array:
    error = _load(scoring, "forecast") - _observed(scoring, arena)
    return np.asarray(np.sqrt(np.mean(np.square(error), axis=(0, 1), dtype=np.float64)))


def _by_month_and_lead(scoring: Scoring, metric: str) -> Array:
    column, index = scoring.stats.column, metric.removesuffix("_rmse")
    squares = (
        column("mse")
        if metric == "rmse"
        else (column(f"{index}_forecast") - column(f"{index}_observed")) ** 2
    )
    inside = target_months(scoring) % 12 == np.arange(12)[:, None, None]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.sqrt((inside * squares.mean(axis=0)).sum(axis=1) / inside.sum(axis=1)))
