"""Which series and members a file has, before any is named."""

import re

from studyspec.errors import InputError
from studyspec.hashing import Json
from studyspec.language.schema.stores import MAX_SERIES, StoreSpec
from studyspec.runtime.sources.indices.netcdf import dated_variables
from studyspec.runtime.sources.indices.store import series_file
from studyspec.runtime.sources.indices.table import DATE_NAMES, series_table
from studyspec.runtime.sources.layout import coordinate
from studyspec.runtime.sources.names import MEMBER_NAMES, MODEL_NAMES, first_of, identifier, plain
from studyspec.runtime.sources.opening import is_table, opened


def holds_series(file: str) -> bool:
    """Whether it has something that varies in time, and nothing that could be a map."""
    if is_table(file):
        return True
    with opened(file) as dataset:
        dated = dated_variables(dataset)
        return bool(dated) and not any(
            sum(size > 1 for dim, size in dataset[name].sizes.items() if dim not in dataset[time].dims) > 1
            or ((lat := coordinate(dataset, name, "latitude")) and dataset[lat].size > 1)
            for name, time in dated.items()
        )


def series_settings(files: list[str], spec: StoreSpec) -> Json:
    """The `series` and the `member_dimension` that read all that the files hold."""
    across = spec.member_dimension or _member_dimension(files[0], spec)
    held = [series_file(file, spec.model_copy(update={"member_dimension": across})) for file in files]
    series: dict[str, str] = {}
    for own in dict.fromkeys(own for one in held for own in one.units):
        # NOAA PSL's files are called nino34.long.anom.data or nina34.data.
        name = "nino34" if held[0].unnamed and re.match("nin[oa]34", plain(own)) else identifier(own)
        series[f"{name}_{len(series) + 1}" if name in series else name] = own
    if not series:
        raise InputError(f"{files[0]} has no column of numbers beside its dates.")
    return {"series": spec.series or dict(list(series.items())[:MAX_SERIES]), "member_dimension": across}


def _member_dimension(file: str, spec: StoreSpec) -> str | None:
    if is_table(file):
        table = series_table(file, spec.variable)[0]
        dating = table.date_columns(DATE_NAMES)
        others = [name for name in table.headings if name not in dating]
        texts = (name for name in others if not table.has_numbers(name))
        repeats = table.rows.duplicated(dating).mean() > 0.3
        return (first_of(MEMBER_NAMES + MODEL_NAMES, others) or next(texts, None)) if repeats else None
    with opened(file) as dataset:
        extra = (
            str(dim)
            for name, time in dated_variables(dataset).items()
            for dim, size in dataset[name].sizes.items()
            if size > 1 and dim not in dataset[time].dims
        )
        return next(extra, None)
