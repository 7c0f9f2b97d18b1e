"""Metric names."""

from collections.abc import Iterator

from studyspec.language.checks import Fault
from studyspec.language.metrics import metrics_of
from studyspec.language.problems import Place, suggest
from studyspec.language.study import Study
from studyspec.language.validation import NOT_IN_A_RULE


def check_metric(name: str, place: Place, study: Study, *, decides: bool = True) -> Iterator[Fault]:
    known = metrics_of(study.domain)
    if name in known:
        if decides and not known[name].direction:
            yield (
                place,
                f"`{name}` is neither good nor bad, so no rule can rest on it",
                "List it in `diagnostics`.",
            )
    elif any(word in name for word in ["test", *study.case_studies]):
        yield place, f"`{name}` is not a metric", NOT_IN_A_RULE
    elif name.startswith("nino34") and "nino34" not in study.domain.scored_indices():
        fix = "Name another metric, such as `rmse`; for a run, `select: {metric: rmse}`."
        yield place, f"`{name}` needs the Niño-3.4 box, which is not in the domain", fix
    elif not study.scope.setter("domain").document.is_damaged("domain"):
        yield place, f"unknown metric `{name}`", suggest(name, known)
