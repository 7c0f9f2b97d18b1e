"""Where and when forecasts err: maps, target months, and case studies."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import compress

import numpy as np

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.cells import Entries
from studyspec.audit.reports.charts.grids import Scale, calendar_panel, map_panel
from studyspec.audit.reports.context import ReportContext, ResultGroup
from studyspec.audit.reports.document import Block, Figure, Panel, Table
from studyspec.audit.results.result import RunScores
from studyspec.audit.statistics.records import Array
from studyspec.audit.statistics.scores import case_scores
from studyspec.months import Months


def errors(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    runs = [str(one.run) for one in group.pair]
    basis = context.scored_basis(group.scores, [one.run for one in group.pair])
    blue = f"Blue in the last panel is where `{runs[0]}` does better."
    seeds = [group.latest.seeds(one.run) for one in group.pair]
    blue += " Values are means over seeds." if max(map(len, seeds)) > 1 else ""
    if group.judges_fields and all(seed.has_maps for run in seeds for seed in run):
        maps = [np.mean([_error_map(seed) for seed in run], axis=0) for run in seeds]
        panels = _triptych(context, "rmse", runs, maps, partial(map_panel, domain=group.domain))
        yield Figure(
            "Error by place", f"RMSE over all windows and leads. {blue} {_land(group)}", basis, panels
        )
    for metric in (*(["rmse"] if group.judges_fields else []), *(f"{i}_rmse" for i in group.indices)):
        grids = [np.mean([_by_month_and_lead(seed, metric) for seed in run], axis=0) for run in seeds]
        if all(np.isfinite(grid).any() for grid in grids):
            windows = group.pair[0].stats.shape[1]
            caption = f"Each cell rests on about {windows / 12:.0f} of the {windows} windows. {blue}"
            caption += " Grey cells have none." if np.isnan(grids[0]).any() else ""
            panels = _triptych(context, metric, runs, grids, calendar_panel)
            yield Figure("Error by target month and lead", caption, basis, panels)
            return


def cases(context: ReportContext, group: ResultGroup) -> Iterator[Block]:
    targets = group.pair[0].stats.targets
    scored = Months(int(targets.min()), int(targets.max()))
    for name, case in context.record.case_studies.items():
        if months := case.overlap(scored):
            yield from _case_maps(context, group, name, months)
            found = {run: case_scores(s.stats, months, group.domain) for run, s in group.scores.items()}
            metrics = [m for m in next(iter(found.values())) if any(f.get(m) for f in found.values())]
            headings = "Run", *map(context.label, metrics)
            caption = f"All forecasts for {words.span(months)}, at any lead. No rule uses these numbers."
            added = (
                months
                for result in group.results
                for e in result.descriptions
                for months in e.added.case_studies
            )
            caption += " It was added after the result." if case in added else ""
            rows: list[Entries] = [[str(run), *map(values.get, metrics)] for run, values in found.items()]
            yield Table(f"Case study `{name}`", caption, context.scored_basis(group.scores), headings, rows)


def _case_maps(context: ReportContext, group: ResultGroup, name: str, months: Months) -> Iterator[Figure]:
    drawn = [one for one in group.pair if one.has_maps and group.judges_fields]
    if not drawn:
        return
    targets = drawn[0].stats.targets
    inside = (months.first <= targets) & (targets <= months.last)
    middle = group.domain.horizon / 2
    # The lead that reaches most of the case, and of those the nearest to the middle.
    lead = min(np.flatnonzero(inside.any(axis=0)), key=lambda n: (-inside[:, n].sum(), abs(n + 1 - middle)))
    chosen = inside[:, lead]

    def of_case(windows: Iterable[Array]) -> list[Array]:
        return [window[lead] for window in compress(windows, chosen)]

    maps = {"observed anomaly": np.mean(of_case(drawn[0].observed_maps()), axis=0)}
    maps |= {
        str(one.run): np.mean([of_case(seed.maps()) for seed in group.latest.seeds(one.run)], axis=(0, 1))
        for one in drawn
    }
    scale = Scale.of(f"Anomaly ({context.unit()})", *maps.values(), centred=True)
    covered = Months(int(targets[chosen, lead].min()), int(targets[chosen, lead].max()))
    caption = (
        f"The mean anomaly of {words.span(covered)}, observed and forecast at lead {lead + 1}. {_land(group)}"
    )
    panels = [map_panel(title, field, scale, group.domain) for title, field in maps.items()]
    yield Figure(
        f"Case study `{name}`", caption, context.scored_basis(group.scores, [s.run for s in drawn]), panels
    )


def _land(group: ResultGroup) -> str:
    return "Land is grey" + (", and each index has its box." if group.domain.scored_indices() else ".")


def _triptych(
    context: ReportContext,
    metric: str,
    runs: list[str],
    values: list[Array],
    draw: Callable[[str, Array, Scale], Panel],
) -> list[Panel]:
    difference = values[0] - values[1]
    shared = Scale.of(context.label(metric), *values)
    centred = Scale.of(f"Difference ({context.suffix(metric).strip()})", difference, centred=True)
    panels = [draw(run, value, shared) for run, value in zip(runs, values, strict=True)]
    return [*panels, draw(" − ".join(runs), difference, centred)]


def _error_map(one: RunScores) -> Array:
    """Over the windows and leads that it forecasts."""
    present, total = np.isfinite(one.stats.column("mse")[0]), np.zeros(one.domain.grid)
    for forecast, observed, leads in zip(one.maps(), one.observed_maps(), present, strict=True):
        total += np.square(forecast[leads] - observed[leads]).sum(axis=0, dtype=np.float64)
    return np.asarray(np.sqrt(total / present.sum()))


def _by_month_and_lead(one: RunScores, metric: str) -> Array:
    column, index = one.stats.column, metric.removesuffix("_rmse")
    squares = (
        column("mse")
        if metric == "rmse"
        else (column(f"{index}_forecast") - column(f"{index}_observed")) ** 2
    )
    inside = (one.stats.targets % 12 == np.arange(12)[:, None, None]) & np.isfinite(squares[0])
    with np.errstate(invalid="ignore"):
        return np.asarray(
            np.sqrt((inside * np.nan_to_num(squares.mean(axis=0))).sum(axis=1) / inside.sum(axis=1))
        )
