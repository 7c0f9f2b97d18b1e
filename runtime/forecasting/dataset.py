"""The CF dataset that every forecast leaves in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from studyspec.audit.statistics.ensembles import Members
from studyspec.language.schema.domain import Domain
from studyspec.runtime.stores.arrays import Array
from studyspec.version import VERSION

_SERIES = ("member", "init", "lead")
CATEGORIES = ("below", "neutral", "above")


@dataclass(frozen=True)
class Forecasted:
    """Anomalies. `init` is the last observed month, and lead 1 the next."""

    domain: Domain
    issued: Array
    fields: Sequence[Array]
    """Each seed's mean maps, if the run has any."""
    indices: Members
    edges: Array | None
    """Between the categories, as (edge, window, lead, index)."""
    observed: Mapping[int, Array]
    """Each index, by month."""

    def dataset(self, quantity: str, units: Callable[[str], str]) -> xr.Dataset:
        """`units` gives those of an index, or of the quantity."""
        dataset, maps = xr.Dataset(), ("init", "lead", "lat", "lon")
        for at, name in enumerate(self.domain.scored_indices()):
            if not np.isnan(self.indices.mean[..., at]).all():
                dataset.update(self._index(name, at, units(name)))
        if self.fields:
            each = len(self.fields) == self.indices.size
            values = (
                (("member", *maps), np.stack(self.fields)) if each else (maps, np.mean(self.fields, axis=0))
            )
            dataset[quantity] = (
                *values,
                _about(f"{quantity} anomaly{'' if each else ', ensemble mean'}", units(quantity)),
            )
        dataset = dataset.assign_coords(
            {name: own for name, own in self._coordinates().items() if name in (*dataset.dims, "valid_time")}
        )
        for coordinate in dataset.coords.values():
            coordinate.encoding["_FillValue"] = None  # CF forbids missing values in a coordinate
        comment = "init is the last observed month, and lead 1 the month after it."
        return dataset.assign_attrs(Conventions="CF-1.10", source=f"studyspec {VERSION}", comment=comment)

    def _index(self, name: str, at: int, units: str) -> dict[str, Any]:
        members, index = self.indices, self.domain.scored_indices()[name]
        values, weights = (
            one[..., at].swapaxes(0, 1) for one in np.broadcast_arrays(members.values, members.weights)
        )
        mean = "" if index.mean == 1 else f", {'centred' if index.centred else 'trailing'} three-month mean"
        history = [values[at] for values in self.observed.values()]
        found: dict[str, Any] = {
            name: (_SERIES, np.where(weights > 0, values, np.nan), _about(f"{name} anomaly{mean}", units)),
            f"{name}_mean": (_SERIES[1:], members.mean[..., at], _about("ensemble mean", units)),
            f"{name}_observed": ("time", history, _about(f"observed {name} anomaly{mean}", units)),
        }
        if members.size > 1:
            found[f"{name}_weight"] = _SERIES, weights, _about("weight of each member", "1")
        if members.size > 1 and self.edges is not None:
            cumulative = [members.below(edge)[..., at] for edge in self.edges]
            shares = np.diff(np.stack(cumulative, axis=-1), prepend=0, append=1)
            about = _about("probability of each category", "1") | {"edges": index.categories}
            found[f"{name}_probability"] = ("init", "lead", "category"), shares, about
        return found

    def _coordinates(self) -> dict[str, Any]:
        domain, leads = self.domain, np.arange(1, self.domain.horizon + 1)
        return {
            "member": ("member", np.arange(1, self.indices.size + 1), {"standard_name": "realization"}),
            "init": ("init", _dates(self.issued), {"standard_name": "forecast_reference_time"}),
            "lead": ("lead", leads, {"standard_name": "forecast_period", "units": "months"}),
            "valid_time": (("init", "lead"), _dates(self.issued[:, None] + leads), {"standard_name": "time"}),
            "lat": ("lat", domain.latitudes(), {"standard_name": "latitude", "units": "degrees_north"}),
            "lon": ("lon", domain.longitudes(), {"standard_name": "longitude", "units": "degrees_east"}),
            "time": ("time", _dates(np.array(list(self.observed)))),
            "category": ("category", list(CATEGORIES)),
        }


def _about(long_name: str, units: str) -> dict[str, Any]:
    return {"long_name": long_name} | ({"units": units} if units else {})


def _dates(months: Array) -> Array:
    return (months - 1970 * 12).astype("datetime64[M]").astype("datetime64[s]")
