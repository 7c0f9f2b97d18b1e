"""How far an observed pair of inputs lies from the simulated pair that a network was pretrained on."""

from collections.abc import Sequence

import numpy as np

from studyspec.audit.statistics.scores import applied
from studyspec.errors import InputError
from studyspec.language.metrics import correlation
from studyspec.language.schema.domain import Domain
from studyspec.plan.settings import ShiftSettings
from studyspec.plan.summaries import DiagnosticSummary
from studyspec.runtime.diagnostics.table import rows
from studyspec.runtime.job import Job
from studyspec.runtime.representations.wavelets import Wavelets
from studyspec.runtime.stores.arrays import Array, read_array
from studyspec.runtime.stores.regions import EQUATORIAL, nino34_region, region_weights
from studyspec.runtime.stores.series import Series, check_windows, of_split, open_stores, side_by_side

Measures = dict[str, dict[str, float]]  # measure, item

_ROLES = ("target", "extra")


def distribution_shift(job: Job[ShiftSettings]) -> DiagnosticSummary:
    """Its value is the root mean square, over lags, of the gap between the two lagged correlations."""
    domain, stores = job.settings.domain, open_stores(job.inputs, "train")
    simulated = _pooled(of_split(side_by_side(stores[:2]), "train", job.settings.holdout), domain)
    observed = _pooled(side_by_side(stores[2:]), domain)
    gaps = [r - observed["lagged_correlation"][lag] for lag, r in simulated["lagged_correlation"].items()]
    if not np.isfinite(gaps).all():
        raise InputError(f"{job.label}: Niño-3.4 or the extra input never varies on the equator. Check both.")
    table = [
        row
        for measure in simulated
        for series, side in (("simulated", simulated), ("observed", observed))
        for row in rows(measure, series, side[measure], side[measure].values())
    ]
    return DiagnosticSummary(value=float(np.sqrt(np.mean(np.square(gaps)))), rows=tuple(table))


def _pooled(series: Sequence[Series], domain: Domain) -> Measures:
    """The mean of the members' measures."""
    check_windows(series, domain.context + domain.horizon, "to compare")
    wavelets = Wavelets(*domain.grid)
    members = [_member(one, domain, wavelets) for one in series]
    return {
        measure: {item: float(np.mean([member[measure][item] for member in members])) for item in items}
        for measure, items in members[0].items()
    }


def _member(one: Series, domain: Domain, wavelets: Wavelets) -> Measures:
    regions, channel = ("domain", "equator", *domain.scored_indices()), wavelets.channel.numpy()
    measures: Measures = {"missing_share": {}}
    anomalies = []  # for each side, (month, region)
    for side, role in enumerate(_ROLES):
        fitted, values = one.fitted(side), one.coefficients(side)
        scale = read_array(one.wavelets(side), one.member, "scale")
        weights = region_weights(domain, fitted.ocean).T
        anomalies.append(one.anomalies(side) @ weights)
        means = (fitted.expected(one.months) @ weights + anomalies[side]).mean(axis=0)
        measures["missing_share"][role] = 1 - fitted.ocean.mean()
        measures[f"{role}_regional_mean"] = dict(zip(regions, means, strict=True))
        measures[f"{role}_regional_variance"] = dict(zip(regions, anomalies[side].var(axis=0), strict=True))
        measures[f"{role}_channel_variance"] = {
            name: values[:, channel == number].var(dtype=np.float64) * scale[number] ** 2
            for number, name in enumerate(wavelets.channel_names)
        }
    index = anomalies[0][:, nino34_region(domain, "A distribution shift")]
    return measures | _response(index, anomalies[1][:, EQUATORIAL], domain.horizon)


def _response(index: Array, driver: Array, horizon: int) -> Measures:
    """The correlation and the regression slope of the index on the driver of some months earlier."""
    correlations, slopes = {}, {}
    for lag in range(horizon + 1):
        x, y = driver[: len(driver) - lag], index[lag:]
        r = float(applied(correlation, np.stack([x, y, x * x, y * y, x * y]).mean(axis=1)))
        correlations[f"lag {lag}"], slopes[f"lag {lag}"] = r, r * y.std() / (x.std() or np.nan)
    return {"lagged_correlation": correlations, "lagged_slope": slopes}
