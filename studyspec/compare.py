"""The statistics of a study, for people who only have arrays: no spec, no workspace and no PyTorch."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Literal

from studyspec.errors import InputError
from studyspec.months import month_name

if TYPE_CHECKING:
    from xarray import DataArray

    from studyspec.audit.statistics.intervals import Verdict

_METRICS = {"corr": "nino34_corr", "rmse": "nino34_rmse", "crps": "nino34_crps"}


@dataclass(frozen=True)
class ComparisonResult:
    """A value is None where it is undefined, as for the correlation of a constant forecast."""

    metric: str
    candidate_value: float | None
    reference_value: float | None
    delta: float | None
    """Candidate minus reference."""
    low: float | None
    high: float | None
    level: float
    verdict: Verdict | None
    leads: tuple[int, int]
    starts: tuple[str, ...] = field(repr=False)
    """The months of `init` that were scored, as `2015-12`."""
    incomplete: tuple[str, ...] = field(repr=False)
    """Shared starts that were left out, because a forecast or an observation is missing at some lead."""


def compare(
    candidate: DataArray,
    reference: DataArray,
    observed: DataArray,
    metric: Literal["corr", "rmse", "crps"] = "corr",
    leads: tuple[int, int] | None = None,
    level: float = 0.9,
) -> ComparisonResult:
    """Compare two forecasts of an index, with the calibrated interval, on the starts that all three share.

    Args:
        candidate: Over `init` (the last observed month), `lead` (1, 2, …) and perhaps `member`.
        reference: Likewise.
        observed: Over `init` and `lead`, or a monthly series over `time`.
        metric: `corr` and `rmse` judge the members' mean. `crps` is the fair CRPS.
        leads: The first and the last that count. Default: those shared, within 3 to 14 for `corr`.
        level: The interval's coverage.

    Raises:
        InputError: naming the argument that is wrong.
    """
    # Imported here, so that `import studyspec` is instant.
    from studyspec.audit.statistics.arrays import AlignedArrays
    from studyspec.audit.statistics.intervals import differences
    from studyspec.language.schema.domain import NINO34, Domain
    from studyspec.language.schema.rules import Bootstrap
    from studyspec.language.sufficiency import enough_windows

    if metric not in list(_METRICS):
        raise InputError(f"there is no metric {metric!r}; choose from {', '.join(_METRICS)}")
    if not isinstance(level, Real) or not 0.5 <= level < 1:
        raise InputError(f"`level` must be at least 0.5 and under 1, such as 0.9, not {level!r}")
    shared = AlignedArrays.of(
        candidate, reference, observed, leads, NINO34.leads if metric == "corr" else None
    )
    if not enough_windows(shared.issued):
        message = f"{len(shared.issued)} starts are too few for the interval to hold its rate."
        warnings.warn(message, stacklevel=2)
    ours, theirs = (
        [shared.stats(run, spread=metric == "crps")] for run in (shared.candidate, shared.reference)
    )
    bootstrap = Bootstrap(level=float(level), resamples=100)  # the percentile interval is not returned
    (found,) = differences(
        ours, theirs, [_METRICS[metric]], Domain(), bootstrap, leads=(1, len(shared.leads))
    ).values()
    return ComparisonResult(
        metric=metric,
        candidate_value=found.candidate_value,
        reference_value=found.reference_value,
        delta=found.delta,
        low=found.low,
        high=found.high,
        level=bootstrap.level,
        verdict=found.verdict,
        leads=(shared.leads[0], shared.leads[-1]),
        starts=tuple(map(month_name, shared.issued)),
        incomplete=tuple(map(month_name, shared.incomplete)),
    )
