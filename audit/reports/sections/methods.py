"""The Methods section, in sentences that can go into a paper."""

from collections.abc import Iterator

from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.charts.timeline import FITTED, FORECAST, ISSUED, folds_panel
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Basis, Block, Bullets, Figure, Paragraph
from studyspec.audit.reports.sections import data, models, phrases
from studyspec.language.metrics import Metric

_LONGEST_PARAGRAPH = 800  # characters
_SCHEMES = {
    "fixed": "Everything was fitted once, on the train months.",
    "rolling": "Each fold was fitted on the months up to its first forecast, and on no later one.",
    "blocked": "Each fold was fitted on all train and validation months except those from its first target "
    "to {gap} months after its last, and so on later years too.",
}
_DEFINITIONS = {
    "rmse": "the root of the mean squared error over all starts and leads",
    "mae": "the mean absolute error over all starts and leads",
    "acc": "the anomaly correlation over all cells and starts at each lead, averaged over leads",
    "window_acc": "the anomaly correlation over the cells and leads of each forecast, averaged over starts",
    "corr": "the Pearson correlation of forecast and observed values at each lead, averaged over leads",
    "corr_flat": "the Pearson correlation over all starts and leads at once",
    "amplitude": "the ratio of the forecast's standard deviation to the observed one",
    "crps": "the fair continuous ranked probability score, which for a single forecast is the absolute error",
    "rps": "the fair ranked probability score of three categories",
    "spread_ratio": "the ensemble's spread over the RMSE of its mean",
    "coefficient_rmse": "the RMSE of the normalized wavelet coefficients",
}


def methods(context: ReportContext) -> Iterator[Block]:
    topics = {
        "Data": data.sources,
        "Anomalies": data.anomalies,
        "Indices": data.indices,
        "Forecasts": _forecasts,
    }
    for lead, write in topics.items():
        yield from _topic(lead, list(write(context)))
    yield from _folds(context)
    if described := list(models.described(context)):
        yield from (
            Paragraph("A run is one model with its inputs and its training.", "Models"),
            Bullets(described),
        )
    if context.evidence.results:
        yield Paragraph(" ".join(dict.fromkeys(_metrics(context))), "Metrics")
        yield Paragraph(" ".join(_intervals(context)), "Intervals")


def _topic(lead: str, sentences: list[str]) -> Iterator[Block]:
    """Many stores would make a wall of text, so they get a list."""
    if len(text := " ".join(sentences)) > _LONGEST_PARAGRAPH:
        yield from (Paragraph("", lead), Bullets(sentences))
    elif text:
        yield Paragraph(text, lead)


def _forecasts(context: ReportContext) -> Iterator[str]:
    domain, splits, folds = context.record.domain, context.record.splits, context.record.splits.folds
    yield (
        f"A forecast starts every month. It is given the latest {words.counted(domain.context, 'month')} and "
        f"predicts the next {domain.horizon}; lead 1 is the month after the last one observed."
    )
    names = {"train": "for training", "validation": "for validation", "test": "as a sealed test"}
    periods = (f"{words.span(months)} {names[name]}" for name, months in splits.named())
    yield f"The study uses {words.listed(periods)}."
    if folds is None:
        yield "A forecast is scored when its inputs and its targets, together a window, lie in one period."
        return
    yield "A forecast, or window, is scored when all its targets lie in the period."
    if folds.months:
        yield f"The hindcast has {folds.scheme} folds of {words.counted(folds.months, 'consecutive start')}."
    yield _SCHEMES[folds.scheme].format(gap=folds.gap)
    yield "That holds for the climatology, any trend, and every model that is fitted to observations."


def _folds(context: ReportContext) -> Iterator[Figure]:
    for group in context.groups("validation")[-1:]:
        if len(folds := group.latest.declaration.folds) > 1:
            caption = f"The forecasts of all {len(folds)} folds are scored together."
            legend = {"fitted on": FITTED, "forecasts issued": ISSUED, "their later targets": FORECAST}
            yield Figure("Folds", caption, Basis(), [folds_panel(folds, group.domain.horizon)], legend)


def _metrics(context: ReportContext) -> Iterator[str]:
    used: dict[str, Metric] = {}
    for result in context.evidence.results:
        used |= {row.metric: result.metrics[row.metric] for row in result.judgement.rows}
    for name, metric in used.items():
        if definition := _DEFINITIONS.get(name.removeprefix(f"{metric.index}_")):
            yield f"{words.capital(metric.label)} is {definition}."
    if not all(metric.index for metric in used.values()):
        yield "Field metrics weigh ocean cells by the cosine of latitude."
    rows = [(result, row) for result in context.evidence.results for row in result.judgement.rows]
    if any(row.role == "guard" for _, row in rows):
        yield "The primary metric decides a comparison, and a guard is a metric that must not get worse."
    if any(result.shared(row) for result, row in rows):
        yield "Where a run has gaps, a comparison uses the starts and leads that its runs share."


def _intervals(context: ReportContext) -> Iterator[str]:
    latest = context.evidence.results[-1]
    bootstrap, results = latest.declaration.bootstrap, context.evidence.results
    yield (
        "Forecasts from neighbouring months share most of their targets, so their errors are correlated. The "
        "calibrated interval of a difference allows for this with the equal-weighted cosine estimator of "
        "variance (Lazarus, Lewis, Stock and Watson, 2018) and Student's t."
    )
    if any(result.closing.method > 1 for result in results):
        yield "A second estimate from fewer terms, and a margin for short records, are studyspec's own."
    if any(run.replicate for result in results for run in result.scores):
        yield "Scores are means over training seeds, and the variance between seeds is added."
    if any(map(phrases.widened, results)):
        yield "Where candidates compete, the primary metric's interval is widened by Bonferroni's rule."
    yield (
        f"The percentile interval comes from {bootstrap.resamples:,} paired bootstrap resamples in moving "
        f"blocks of {bootstrap.block} starts (seed {bootstrap.seed}). The nominal level is "
        f"{phrases.level(bootstrap.level)}, and the {bootstrap.interval} interval decides."
    )
