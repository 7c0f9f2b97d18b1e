"""Metric names."""

from collections.abc import Iterable, Iterator

from studyspec.language.checks import IN_EIGHTS, Fault
from studyspec.language.metrics import METRICS, metrics_of
from studyspec.language.problems import Place, listed, suggest
from studyspec.language.schema.domain import Domain
from studyspec.language.study import Run, Study
from studyspec.language.validation import NOT_IN_A_RULE


def check_metric(
    name: str, place: Place, study: Study, *, decides: bool = True, domain: Domain | None = None
) -> Iterator[Fault]:
    domain = domain or study.domain
    known = metrics_of(domain)
    if name in known:
        if decides and not known[name].direction:
            cause = f"`{name}` is neither good nor bad, so no rule can rest on it"
            yield place, cause, "List it in `diagnostics`."
        if name == "coefficient_rmse" and not domain.in_eights:
            yield place, f"`{name}` needs wavelets", IN_EIGHTS
    elif any(word in name for word in ["test", *study.case_studies]):
        yield place, f"`{name}` is not a metric", NOT_IN_A_RULE
    elif domain.series and name in METRICS:
        yield (
            place,
            f"`{name}` scores a field, and there are only series",
            f"Name one of {listed(list(known)[:4])}.",
        )
    elif name.startswith("nino34") and "nino34" not in domain.scored_indices() and not domain.series:
        fix = "Name another metric, such as `rmse`; for a run, `select: {metric: rmse}`."
        yield place, f"`{name}` needs the Niño-3.4 box, which is not in the domain", fix
    elif not study.scope.setter("domain").document.is_damaged("domain"):
        yield place, f"unknown metric `{name}`", suggest(name, known)


def check_forecast_of(run: Run, names: Iterable[str], place: Place, domain: Domain) -> Iterator[Fault]:
    """A run that forecasts indices has only their metrics."""
    known = metrics_of(domain)
    own = [name for name, metric in known.items() if metric.index in run.indices]
    for name in (name for name in names if run.indices and name in known and name not in own):
        what = "one index" if len(run.indices) == 1 else f"only {listed(run.indices)}"
        yield (
            place,
            f"`{run.name}` forecasts {what}, so it has no `{name}`",
            f"Judge it by {listed(own[:3])}.",
        )
