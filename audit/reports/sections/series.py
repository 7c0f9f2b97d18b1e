"""Index forecasts through time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.lines import Line, line_panels
from studyspec.audit.reports.context import OBSERVED, ReportContext, ResultGroup
from studyspec.audit.reports.document import Figure
from studyspec.language.metrics import index_label


def indices(context: ReportContext, group: ResultGroup) -> Iterator[Figure]:
    runs = [one.run for one in group.pair]
    months = group.latest.declaration.months
    cases = {name: case for name, case in context.record.case_studies.items() if case.overlap(months)}
    shaded = [(case.first / 12, (case.last + 1) / 12) for case in cases.values()]
    caption = "Each forecast is drawn at its target month."
    caption += f" Shading marks the case study {words.named(cases)}." if cases else ""
    for index in group.indices:
        forecast = np.isfinite(group.pair[0].stats.column(f"{index}_forecast")).any(axis=(0, 1))
        last = int(np.flatnonzero(forecast).max(initial=0)) + 1
        leads = sorted({max(1, round(last * share)) for share in (0.25, 0.7)})
        lines = {
            f"Lead {lead} ({context.unit(index)})": _lines(context, group, index, lead) for lead in leads
        }
        if panels := line_panels(lines, "Year", shaded=shaded, shared=True):
            title = f"{words.capital(index_label(index))} anomaly, forecast and observed"
            legend = {"observed anomaly": OBSERVED} | context.legend(runs)
            yield Figure(title, caption, context.scored_basis(group.scores, runs), panels, legend)


def _lines(context: ReportContext, group: ResultGroup, index: str, lead: int) -> list[Line]:
    truth = group.pair[1]
    values = truth.stats.column(f"{index}_observed")[0]
    months, first = np.unique(truth.stats.targets[np.isfinite(values)], return_index=True)
    observed = values[np.isfinite(values)][first]
    lines = [
        Line(
            context.style(one.run),
            _years(one.stats.targets[:, lead - 1]),
            np.mean(
                [s.stats.column(f"{index}_forecast")[0, :, lead - 1] for s in group.latest.seeds(one.run)],
                axis=0,
            ).tolist(),
        )
        for one in group.pair
    ]
    return [*lines, Line(OBSERVED, _years(months), observed.tolist())]


def _years(months: NDArray[np.int64]) -> list[float]:
    return list((months + 0.5) / 12)
