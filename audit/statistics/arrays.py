"""Labelled arrays of an index, checked and lined up as per-window statistics."""

from dataclasses import dataclass
from functools import reduce
from operator import index

import numpy as np
import xarray as xr

from studyspec.audit.statistics.calibrated import MIN_WINDOWS
from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.errors import InputError
from studyspec.months import month_name

Leads = tuple[int, int]


@dataclass(frozen=True)
class AlignedArrays:
    candidate: Array  # (member, window, lead), with NaN for a member that a start lacks
    reference: Array
    observed: Array  # (window, lead)
    issued: list[int]
    leads: range
    incomplete: list[int]

    @classmethod
    def of(
        cls, candidate: object, reference: object, observed: object, leads: Leads | None, usual: Leads | None
    ) -> "AlignedArrays":
        """On the starts at which all three are whole. Without `leads`, on those shared within `usual`."""
        is_series = isinstance(observed, xr.DataArray) and "time" in observed.dims
        truth = _checked("observed", observed, ("time",) if is_series else ("init", "lead"))
        named = {
            name: _checked(name, forecast, ("member", "init", "lead"))
            for name, forecast in (("candidate", candidate), ("reference", reference))
        } | ({} if is_series else {"observed": truth})
        chosen = _leads(named, leads, usual)
        months = reduce(np.intersect1d, [array["init"].values for array in named.values()])
        ours, theirs, *rest = (array.sel(init=months, lead=list(chosen)).values for array in named.values())
        targets = np.add.outer(months, chosen)
        known = (
            rest[0] if rest else truth.reindex(time=np.unique(targets)).sel(time=xr.DataArray(targets)).values
        )
        gaps = {
            name: np.isnan(values).all(axis=0).any(axis=-1)
            for name, values in (("candidate", ours), ("reference", theirs), ("observed", known[None]))
        }
        whole = ~np.any(list(gaps.values()), axis=0)
        if whole.sum() < MIN_WINDOWS:
            lacking = "".join(
                f"; `{name}` lacks values at {at.sum()}" for name, at in gaps.items() if at.any()
            )
            raise InputError(
                f"an interval needs {MIN_WINDOWS} starts with values at leads {chosen[0]} to {chosen[-1]}, "
                f"but the arrays share {len(months)} starts{lacking}"
            )
        issued, incomplete = months[whole].tolist(), months[~whole].tolist()
        return cls(ours[:, whole], theirs[:, whole], known[whole], issued, chosen, incomplete)

    def stats(self, members: Array, *, spread: bool) -> WindowStats:
        ensemble = Members.of(members.swapaxes(0, 1))
        columns = {"nino34_forecast": ensemble.mean, "nino34_observed": self.observed}
        if spread:
            columns["nino34_crps"] = ensemble.crps(self.observed)
        # Only the gaps between starts matter, and a long simulation's years may not fit a month's name.
        issued = tuple(month_name(month - self.issued[0]) for month in self.issued)
        return WindowStats(("index",), issued, {name: values[None] for name, values in columns.items()})


def _checked(name: str, array: object, dims: tuple[str, ...]) -> xr.DataArray:
    """In double precision, with those dimensions, months for dates and integers for leads."""
    if not isinstance(array, xr.DataArray):
        raise InputError(f"`{name}` must be an xarray DataArray, not {type(array).__name__}")
    array = array.squeeze([dim for dim in array.dims if dim not in dims and array.sizes[dim] == 1])
    needed = [dim for dim in dims if dim != "member"]
    if not set(needed) <= set(array.dims) <= set(dims):
        wanted = "`init` and `lead`" + (", or `time`" if name == "observed" else ", and perhaps `member`")
        raise InputError(f"`{name}` must have the dimensions {wanted}; it has {list(array.dims)}")
    if array.dtype.kind not in "fiu" or not array.size or np.isinf(array).any():
        raise InputError(f"`{name}` must hold finite numbers, with NaN where one is missing")
    labels = {
        dim: _whole_leads(name, array) if dim == "lead" else _months(name, array, dim) for dim in needed
    }
    for dim, values in labels.items():
        if len(set(values)) < len(values):
            twice = next(value for value in values if values.count(value) > 1)
            raise InputError(
                f"`{name}` has more than one `{dim}` for {twice if dim == 'lead' else month_name(twice)}"
            )
    array = array.expand_dims([dim for dim in dims if dim not in array.dims]).transpose(*dims)
    return xr.DataArray(array.values.astype(np.float64), labels, dims)


def _months(name: str, array: xr.DataArray, dim: str) -> list[int]:
    """The day does not matter, so calendars can be mixed."""
    try:
        months = 12 * array[dim].dt.year + array[dim].dt.month - 1
    except (AttributeError, TypeError, ValueError):
        months = None
    if months is None or months.isnull().any():
        raise InputError(f"`{dim}` of `{name}` must hold dates, as datetime64 or cftime, with none missing")
    return [int(month) for month in months.values]


def _whole_leads(name: str, array: xr.DataArray) -> list[int]:
    leads = array["lead"].values
    if leads.dtype.kind not in "fiu" or not ((leads >= 1) & (leads % 1 == 0)).all():
        raise InputError(
            f"`lead` of `{name}` must count whole months from 1, the month after `init`, not {leads[:3]}"
        )
    return [int(lead) for lead in leads]


def _leads(arrays: dict[str, xr.DataArray], leads: Leads | None, usual: Leads | None) -> range:
    held = {name: set(array["lead"].values.tolist()) for name, array in arrays.items()}
    if leads is None:
        if not (shared := set.intersection(*held.values())):
            raise InputError("the arrays share no `lead`")
        least, most = min(shared), max(shared)
        first, last = (min(max(lead, least), most) for lead in usual or (least, most))
    else:
        try:
            first, last = map(index, leads)
        except (TypeError, ValueError):
            first = last = 0
        if not 1 <= first <= last:
            raise InputError(f"`leads` must be the first and the last lead, such as (3, 14), not {leads!r}")
    for name, own in held.items():
        if lacking := next((lead for lead in range(first, last + 1) if lead not in own), None):
            raise InputError(f"`{name}` has no lead {lacking}; choose `leads` that all the arrays have")
    return range(first, last + 1)
