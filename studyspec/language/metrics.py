"""The registry of metrics. An entry holds all that is known of one: statistics, formula, direction and words.

Evaluation records each statistic's spatial mean for every window and lead. A formula takes the means of its
statistics over windows, however those are weighted. Both use arithmetic alone, so they serve NumPy and
PyTorch, and `validate` needs neither.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

from studyspec.language.schema.domain import Domain

Direction = Literal[1, -1, 0]
"""1: higher is better. -1: lower is better. 0: descriptive, so no rule can rest on it."""

# Fields are single precision, so a mean square is known to about this share of itself,
RELATIVE_NOISE = 1e-6
# and a field that should be zero has at most this share of the energy of one that is not.
ENERGY_NOISE = 1e-10


@dataclass
class Values:
    """Anomalies: the forecast, the observed and persistence. An index has no `p`."""

    f: Any
    o: Any
    p: Any = None

    @cached_property
    def c(self) -> Any:
        """The correction that the forecast makes to persistence."""
        return self.f - self.p


@dataclass(frozen=True)
class Statistic:
    column: str
    of: Callable[[Values], Any] | None
    """None for one that does not follow from the mean forecast, which evaluation supplies itself."""
    region: Literal["field", "equator"] = "field"


@dataclass(frozen=True)
class Metric:
    label: str
    direction: Direction
    statistics: tuple[Statistic, ...]
    formula: Callable[..., Any]
    """From the statistics' means. A result that is not finite is undefined."""
    in_units: bool = False
    """Whether it has the units of the target."""
    averaged_over: Literal["leads", "windows"] | None = None
    """The formula is applied to each of these, and then averaged. Otherwise everything is pooled first."""
    is_share: bool = False
    """The formula gives 0 or 1, so the metric is a count of leads or windows."""
    index_leads: bool = False
    """Whether it keeps to the `leads` of its index."""
    probabilistic: bool = False
    """Whether it judges the realizations, and not only their mean."""
    index: str | None = None


def correlation(f: Any, o: Any, ff: Any, oo: Any, fo: Any) -> Any:
    forecast, observed = _variances(f, o, ff, oo)
    return (fo - f * o) / (forecast * observed) ** 0.5


def _amplitude(f: Any, o: Any, ff: Any, oo: Any) -> Any:
    forecast, observed = _variances(f, o, ff, oo)
    return (forecast / observed) ** 0.5


def _variances(f: Any, o: Any, ff: Any, oo: Any) -> tuple[Any, Any]:
    """Exactly 0 for a constant: its round-off would otherwise correlate with something."""
    return _above(ff - f * f, RELATIVE_NOISE * ff + ENERGY_NOISE * oo), _above(
        oo - o * o, RELATIVE_NOISE * oo
    )


def _above(value: Any, noise: Any) -> Any:
    return value * (value > noise)


def _wins(own: Any, rival: Any) -> Any:
    """1 where the first squared error is lower by more than round-off, and NaN where either is NaN."""
    return (own < rival * (1 - RELATIVE_NOISE)) + 0 * (own + rival)


def _root(square: Any) -> Any:
    return square**0.5


_MSE = Statistic("mse", lambda v: (v.f - v.o) ** 2)
_ABSOLUTE_ERROR = Statistic("absolute_error", lambda v: abs(v.f - v.o))
_CRPS = Statistic("crps", None)
_OBSERVED_SQUARE = Statistic("observed_square", lambda v: v.o * v.o)
_SPREADS = (
    Statistic("forecast_mean", lambda v: v.f),
    Statistic("observed_mean", lambda v: v.o),
    Statistic("forecast_square", lambda v: v.f * v.f),
    _OBSERVED_SQUARE,
)
_MOMENTS = (*_SPREADS, Statistic("product", lambda v: v.f * v.o))
_ENERGIES = (
    Statistic("correction_square", lambda v: v.c * v.c),
    Statistic("persistence_square", lambda v: v.p * v.p),
)

# A name that starts with {index} is a metric of each index, computed from the index's own values.
METRICS = {
    "rmse": Metric("field RMSE", -1, (_MSE,), _root, in_units=True),
    "mae": Metric("field MAE", -1, (_ABSOLUTE_ERROR,), lambda error: error, in_units=True),
    "acc": Metric("field ACC", 1, _MOMENTS, correlation, averaged_over="leads"),
    "window_acc": Metric("window ACC", 1, _MOMENTS, correlation, averaged_over="windows"),
    "coefficient_rmse": Metric("coefficient RMSE", -1, (Statistic("coefficient_mse", None),), _root),
    "crps": Metric("field CRPS", -1, (_CRPS,), lambda score: score, in_units=True, probabilistic=True),
    "amplitude": Metric("field amplitude", 0, _SPREADS, _amplitude),
    "equator_amplitude": Metric(
        "equatorial amplitude",
        0,
        tuple(Statistic(f"equator_{one.column}", one.of, "equator") for one in _SPREADS),
        _amplitude,
    ),
    "cancellation_cosine": Metric(
        "cancellation cosine",
        0,
        (Statistic("correction_product", lambda v: v.c * v.p), *_ENERGIES),
        lambda cp, cc, pp: cp / (_above(cc, ENERGY_NOISE * pp) * pp) ** 0.5,
    ),
    "opposing_energy": Metric(
        "opposing energy",
        0,
        (Statistic("opposing_square", lambda v: v.c * v.c * (v.c * v.p < 0)), *_ENERGIES),
        lambda opposing, cc, pp: opposing / _above(cc, ENERGY_NOISE * pp),
    ),
    "windows_beating_persistence": Metric(
        "windows beating persistence",
        0,
        (_MSE, Statistic("persistence_mse", lambda v: (v.p - v.o) ** 2)),
        _wins,
        averaged_over="windows",
        is_share=True,
    ),
    "leads_beating_zero": Metric(
        "leads beating zero", 0, (_MSE, _OBSERVED_SQUARE), _wins, averaged_over="leads", is_share=True
    ),
    "{index}_corr": Metric(
        "{index} correlation", 1, _MOMENTS, correlation, averaged_over="leads", index_leads=True
    ),
    "{index}_corr_flat": Metric("{index} flat correlation", 1, _MOMENTS, correlation, index_leads=True),
    "{index}_rmse": Metric("{index} RMSE", -1, (_MSE,), _root, in_units=True),
    "{index}_mae": Metric("{index} MAE", -1, (_ABSOLUTE_ERROR,), lambda error: error, in_units=True),
    "{index}_amplitude": Metric("{index} amplitude", 0, _SPREADS, _amplitude),
    "{index}_crps": Metric(
        "{index} CRPS", -1, (_CRPS,), lambda score: score, in_units=True, probabilistic=True
    ),
    "{index}_rps": Metric(
        "{index} RPS", -1, (Statistic("rps", None),), lambda score: score, probabilistic=True
    ),
    "{index}_spread_ratio": Metric(
        "{index} spread ratio",
        0,
        (Statistic("variance", None), _MSE),
        lambda variance, mse: (variance / mse) ** 0.5,
        probabilistic=True,
    ),
}


def metrics_of(domain: Domain) -> Mapping[str, Metric]:
    """Every metric of the domain: those of the field, and then those of each index."""
    return _metrics_for(tuple(domain.scored_indices()), not domain.series, tuple(METRICS))


@lru_cache(maxsize=64)
def _metrics_for(indices: tuple[str, ...], has_field: bool, names: tuple[str, ...]) -> Mapping[str, Metric]:
    found = {name: METRICS[name] for name in names if "{index}" not in name and has_field}
    for index in indices:
        for name in (name for name in names if "{index}" in name):
            label = METRICS[name].label.format(index=index_label(index))
            found[name.format(index=index)] = replace(METRICS[name], label=label, index=index)
    return found


def index_label(index: str) -> str:
    return "Niño-3.4" if index == "nino34" else index


def field_statistics() -> dict[str, Statistic]:
    """What evaluation records of the mean field, by column."""
    own = (metric for name, metric in METRICS.items() if "{index}" not in name and not metric.probabilistic)
    return {statistic.column: statistic for metric in own for statistic in metric.statistics}


def error_metric(domain: Domain, indices: Sequence[str] = ()) -> str:
    """The RMSE of what a run forecasts: of the field, or else of the first of its `indices`."""
    return next((f"{index}_rmse" for index in (*indices, *domain.series)), "rmse")


def only_indices_of(domain: Domain, metrics: tuple[str, ...]) -> Domain:
    """The domain without the indices that these metrics do not use."""
    used = {metric.index for name, metric in metrics_of(domain).items() if name in metrics}
    return domain.model_copy(update={"indices": {n: box for n, box in domain.indices.items() if n in used}})
