"""How far an ensemble's probabilities can be trusted: skill scores, reliability and ranks."""

from collections.abc import Iterator, Sequence

import numpy as np

from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.lines import Line, line_panels
from studyspec.audit.reports.context import ReportContext, ResultGroup, is_baseline
from studyspec.audit.reports.document import Block, Figure, Style, Table
from studyspec.audit.reports.sections import phrases
from studyspec.audit.statistics.calibration import rank_histogram, reliability, skill_score
from studyspec.baselines import CLIMATOLOGY
from studyspec.language.metrics import index_label, metrics_of
from studyspec.plan.steps import RunRef

_MOST_DRAWN = 4
_SKILL_SCORE = (
    "A skill score is 1 less the score over that of `climatology` on the same starts and leads, "
    "so 0 is no skill."
)
_IDEAL = Style("#999999", (1, 1.2))


def probabilities(context: ReportContext, group: ResultGroup) -> Iterator[Block]:
    rows, metrics = group.latest.judgement.rows, metrics_of(group.domain)
    compared = list(
        dict.fromkeys(group.latest.ref(name) for row in rows for name in (row.candidate, row.reference))
    )
    for index in group.indices:
        spread = {
            run: one
            for run, one in group.scores.items()
            if np.isfinite(one.stats.column(f"{index}_variance")).any()
        }
        is_asked = any(metrics[row.metric].probabilistic for row in rows if row.metric in metrics)
        if spread and (is_asked or not all(map(is_baseline, spread))):
            yield _skill(context, group, index)
            drawn = sorted(
                (run for run in spread if run.name != CLIMATOLOGY), key=lambda run: run not in compared
            )
            yield from _calibration(context, group, index, drawn[:_MOST_DRAWN])


def _skill(context: ReportContext, group: ResultGroup, index: str) -> Table:
    reference, names = group.scores.get(RunRef(CLIMATOLOGY)), [f"{index}_crps", f"{index}_rps"]
    rows: list[cells.Entries] = []
    for run, one in group.scores.items():
        own = context.scores(one)
        if own.get(names[0]) is not None:
            skills = [
                skill_score(name, one.stats, reference.stats, group.domain) if reference else None
                for name in names
            ]
            rows.append(
                [str(run), own[names[0]], skills[0], own[names[1]], skills[1], own[f"{index}_spread_ratio"]]
            )
    edges = group.domain.scored_indices()[index].categories
    divided = "each season's terciles" if edges == "terciles" else " and ".join(map(cells.plain, edges))
    caption = words.sentences(
        "Both scores are fair: they do not depend on an ensemble's size. RPS takes three categories, "
        f"divided at {divided}.",
        _SKILL_SCORE if reference else "",
        "A spread ratio under 1 means that the ensemble is too confident. A single forecast has no spread.",
        phrases.own_starts(group.scores),
    )
    headings = (
        "Run",
        context.label(names[0]),
        "CRPS skill score",
        context.label(names[1]),
        "RPS skill score",
        "Spread ratio",
    )
    return Table(
        f"Probabilistic scores of {index_label(index)}",
        caption,
        context.scored_basis(group.scores),
        headings,
        rows,
    )


def _calibration(
    context: ReportContext, group: ResultGroup, index: str, runs: Sequence[RunRef]
) -> Iterator[Figure]:
    if not runs:
        return
    basis, legend = context.scored_basis(group.scores, runs), context.legend(runs) | {"ideal": _IDEAL}
    panels = {}
    for title, side in (("Lower category", "below"), ("Upper category", "above")):
        curves = {run: reliability(group.scores[run].stats, index, side) for run in runs}
        panels[title] = [
            Line(context.style(run), (100 * x).tolist(), (100 * y).tolist()) for run, (x, y) in curves.items()
        ]
        panels[title].append(Line(_IDEAL, [0, 100], [0, 100]))
    caption = (
        "How often the category occurred (%), against the probability that it was given, over all leads. A "
        "curve flatter than the diagonal is too confident. Points with fewer than ten forecasts are left out."
    )
    yield Figure("Reliability", caption, basis, line_panels(panels, "Forecast probability (%)"), legend)
    histograms = {}
    for run in runs:
        shares = rank_histogram(group.scores[run].stats, index)
        edges = np.linspace(0, 100, len(shares) + 1).repeat(2)
        steps = Line(context.style(run), edges.tolist(), [0, *(100 * shares).repeat(2).tolist(), 0])
        histograms[str(run)] = [steps, Line(_IDEAL, [0, 100], [100 / len(shares)] * 2)]
    caption = (
        "Where the observation fell among the members, as a share of all forecasts (%). Flat is ideal. A U "
        "shape means too little spread, and a slope means a bias."
    )
    yield Figure(
        "Rank histograms",
        caption,
        basis,
        line_panels(histograms, "Rank, from lowest to highest (%)", shared=True),
    )
