"""Training curves, and the step that each selector chose."""

from collections.abc import Iterator, Sequence

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.cells import Entries
from studyspec.audit.reports.charts.lines import Line, line_panels
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Basis, Block, Figure, Table
from studyspec.audit.reports.sections.trained import Trained, trained_runs
from studyspec.language.metrics import error_metric

_RUNS_PER_FIGURE, _MANY_RUNS = 6, 24
_SELECTORS = {"best": "selected", "loss": "best loss", "rmse": "best RMSE", "last": "last"}


def training(context: ReportContext, selected_on: str) -> Iterator[Block]:
    alike: dict[tuple[str, str, bool], list[Trained]] = {}
    for one in trained_runs(context):
        if one.selected_on == selected_on and one.settings.protocol.steps:
            alike.setdefault((one.summary.selection.metric, one.tier, one.synthetic), []).append(one)
    for (primary, *_), runs in alike.items():
        settings = runs[0].settings
        rmse = (
            "field_rmse" if selected_on == "masked" else error_metric(settings.domain, settings.model.indices)
        )
        metrics = list(dict.fromkeys([primary, rmse, "loss"]))
        firsts = [one for one in runs if not one.ref.replicate]
        drawn = firsts if len(firsts) <= _MANY_RUNS else firsts[:_RUNS_PER_FIGURE]
        note = (
            f" Of {len(firsts)} runs, the SQL table `training` has the rest."
            if len(drawn) < len(firsts)
            else ""
        )
        yield from (
            _figure(context, batch, metrics[:2], note) for batch in words.batches(drawn, _RUNS_PER_FIGURE)
        )
        if not all(map(_uneventful, runs)):
            yield _selectors(context, runs, metrics)


def _uneventful(one: Trained) -> bool:
    """Whether every selector took the last step, with the guards passed."""
    return len(set(map(one.step, _SELECTORS))) == 1 and one.summary.selection.guards_passed


def _basis(runs: Sequence[Trained]) -> Basis:
    return runs[0].context.basis([runs[0].tier], [one.ref for one in runs], synthetic=runs[0].synthetic)


def _figure(context: ReportContext, runs: Sequence[Trained], metrics: list[str], note: str) -> Figure:
    lines = {
        context.label(metric): [_line(context, one, metric) for one in runs]
        for metric in ("train_loss", *metrics)
    }
    caption = (
        "The training loss, then scores on the selection data. A dot marks the selected step, and an open "
        "diamond a step that another selector prefers. Losses depend on each run's objective and stores, so "
        "they are not comparable between runs."
    )
    caption += " The last fold is drawn." if any(one.ref.fold for one in runs) else ""
    caption += " The first seed is drawn." if any(one.run.seeds[1:] for one in runs) else ""
    legend = context.legend(one.ref for one in runs)
    return Figure("Training curves", caption + note, _basis(runs), line_panels(lines, "Step"), legend)


def _line(context: ReportContext, one: Trained, metric: str) -> Line:
    curve = one.curves.get((None, metric), {})
    marks: dict[float, str] = dict.fromkeys(map(one.step, ("loss", "rmse")), "diamond")
    marks[one.step("best")] = "dot"
    return Line(
        context.style(one.ref), list(curve), list(curve.values()), {} if metric == "train_loss" else marks
    )


def _selectors(context: ReportContext, runs: Sequence[Trained], metrics: list[str]) -> Table:
    rows: list[Entries] = []
    for one in runs:
        chosen: dict[int, list[str]] = {}
        for selector, label in _SELECTORS.items():
            chosen.setdefault(one.step(selector), []).append(label)
        for step, labels in chosen.items():
            values = [one.curves.get((None, metric), {}).get(step) for metric in metrics]
            rows.append([one.name, ", ".join(labels), step, *values])
    selections = {one.name: one.summary.selection for one in runs}
    diverged = [name for name, selection in selections.items() if selection.diverged]
    unguarded = [name for name, selection in selections.items() if not selection.guards_passed]
    caption = (
        f"The selected step has the best {context.metric(metrics[0])} among those that pass the guards. "
    )
    caption += f"The selectors diverge for {words.named(diverged)}." if diverged else "The selectors agree."
    if unguarded:
        caption += f" No step of {words.named(unguarded)} passed the guards, so the best RMSE was taken."
    headings = "Run", "Selector", "Step", *map(context.label, metrics)
    return Table("Checkpoint selection", caption, _basis(runs), headings, rows)
