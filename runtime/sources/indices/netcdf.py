"""Series as the variables of a NetCDF file or a Zarr store."""

from functools import cache

import numpy as np
import xarray as xr

from studyspec.language.schema.stores import StoreSpec
from studyspec.runtime.sources.indices.column import Column, SeriesFile
from studyspec.runtime.sources.layout import Dated, coordinate, labels_of, text_of
from studyspec.runtime.sources.names import listed, named
from studyspec.runtime.sources.opening import Unreadable, failing_as, opened
from studyspec.runtime.sources.timeline import steps_of
from studyspec.runtime.sources.values import Values, resolution, stated_units, unpack


def netcdf_series(file: str, spec: StoreSpec) -> SeriesFile:
    with opened(file) as dataset:
        across = _member_dimension(dataset, spec.member_dimension)
        members = labels_of(dataset, across) if across else []
        if repeated := [member for member in members if members.count(member) > 1]:
            raise Unreadable(f"has two members named {repeated[0]} along {across}. Rename one.")
        times = dated_variables(dataset)
        units = {name: stated_units(dataset, name) for name in times}
        steps = {
            time: tuple(steps_of(Dated(dataset, time, time), file, spec)) for time in set(times.values())
        }

    @cache
    def load(name: str) -> tuple[Values, float]:
        with opened(file) as dataset:
            return _values(Dated(dataset, name, times[name]), across)

    def column(name: str, member: str) -> Column:
        values, step = load(name)
        own = values[members.index(member) if across else 0]
        return Column(steps[times[name]], own, lambda _: file, resolution=step)

    return SeriesFile(units, tuple(members), column)


def dated_variables(dataset: xr.Dataset) -> dict[str, str]:
    """The variables that vary in time, with their time axes. Coordinates and bounds are not among them."""
    variables = dataset.variables.values()
    auxiliary = " ".join(text_of(one, key) for one in variables for key in ("coordinates", "bounds")).split()
    return {
        str(name): time
        for name, variable in dataset.data_vars.items()
        if variable.dtype.kind in "iuf" and name not in auxiliary
        if not str(name).endswith(("_bnds", "_bounds", "_bound"))
        if (time := coordinate(dataset, str(name), "time"))
    }


def _member_dimension(dataset: xr.Dataset, wanted: str | None) -> str | None:
    dimensions = [str(name) for name in dataset.dims]
    if wanted and not named(wanted, dimensions):
        raise Unreadable(
            f"has no dimension {wanted}. Set `member_dimension` to one of: {listed(dimensions)}."
        )
    return wanted and named(wanted, dimensions)


def _values(dated: Dated, across: str | None) -> tuple[Values, float]:
    """As (member, step), with their packing's resolution."""
    field, kept = dated.field, [*filter(None, [across]), *dated.dims(dated.time)]
    if across and across not in field.dims:
        raise Unreadable(f"has the same {dated.variable} for every {across}. Give it a store of its own.")
    for name, size in field.sizes.items():
        if name not in kept and size != 1:
            raise Unreadable(
                f"has a dimension {name} of length {size} in {dated.variable}, so that is no single series. "
                f"If it tells members apart, set `member_dimension: {name}`. For maps, remove `series`."
            )
    with failing_as("cannot be read"):
        raw = field.load().transpose(*kept, ...).to_numpy()
    values = unpack(raw.reshape(field.sizes[across] if across else 1, -1), field.attrs)
    return values.astype(np.float32), resolution(field.attrs, field.dtype)
