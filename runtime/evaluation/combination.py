"""Forecasts from several runs, each of its own stores, as one forecast of the truth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from studyspec.audit.statistics.ensembles import Members
from studyspec.plan.settings import FitSettings
from studyspec.runtime.evaluation.windows import Forecast, Forecaster, Forecasts, Windows
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import nearest_known
from studyspec.runtime.stores.series import Inputs, open_stores


def combination(parts: Sequence[tuple[Forecaster, Inputs]], runs: Sequence[int]) -> Forecaster:
    """Each run weighs the same, however many of the parts are its seeds."""
    shares = [1 / runs.count(run) for run in runs]

    def on(truth: Windows) -> Forecasts:
        bound = [_judged_against(truth, *part) for part in parts]

        def forecast(batch: slice) -> Forecast:
            found = [forecasts(batch) for forecasts in bound]
            indices = Members.joined([one.indices for one in found], runs)
            means = [one.field for one in found if one.field is not None]
            if len(means) < len(found):
                return Forecast(indices)
            field = np.asarray(
                sum(mean * share for mean, share in zip(means, shares, strict=True)) / sum(shares), np.float32
            )
            return Forecast(
                indices, field, lambda: Members.joined([one.field_members() for one in found], runs)
            )

        return forecast

    return on


def _judged_against(truth: Windows, forecaster: Forecaster, inputs: Inputs) -> Forecasts:
    grid = inputs["fit"][0].settings(FitSettings).grid
    own = Windows(replace(truth.series, stores=tuple(open_stores(inputs, "scored"))), truth.domain.on(grid))
    forecasts = forecaster(own)
    if grid == truth.domain.space():
        return forecasts

    def forecast(batch: slice) -> Forecast:
        found, names = forecasts(batch), list(own.indices)
        members = Members(
            truth.placed(found.indices.values, names), truth.placed(found.indices.weights, names)
        )
        if found.field is None or truth.domain.series:
            return Forecast(members)
        mean = truth.of_fields(_regridded(found.field[:, None], own, truth), batch)
        if not found.fields and members.size == 1:
            return mean

        def fields() -> Members:
            return replace(whole := found.field_members(), values=_regridded(whole.values, own, truth))

        # The indices are those of the regridded field, with the spread that they had on the run's own grid.
        spread = replace(members, values=members.values + (mean.indices.mean - members.mean)[:, None])
        return Forecast(spread, mean.field, fields)

    return forecast


def _regridded(fields: Array, own: Windows, truth: Windows) -> Array:
    """Bilinearly, with land first given the nearest ocean cell's value."""
    source, wanted = own.domain, truth.domain
    maps = fields[..., nearest_known(own.ocean, source)[0]].reshape(*fields.shape[:-1], *source.grid)
    period = 360 if source.lon[1] - source.lon[0] == 360 else None
    longitudes = (np.array(wanted.longitudes()) - source.lon[0]) % 360 + source.lon[0]
    rows = np.array(
        [np.interp(wanted.latitudes(), source.latitudes(), one) for one in np.eye(source.grid[0])]
    )
    columns = np.array(
        [np.interp(longitudes, source.longitudes(), one, period=period) for one in np.eye(source.grid[1])]
    )
    return np.asarray((rows.T @ maps @ columns).reshape(*fields.shape[:-1], -1) * truth.ocean, np.float32)
