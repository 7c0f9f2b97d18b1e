"""Finding a store's files. This runs on every `execute`, so it opens no data and imports no array library."""

import glob
import json
import re
from importlib import metadata
from pathlib import Path

from studyspec.errors import InputError
from studyspec.hashing import Json, digest
from studyspec.language.source import Source
from studyspec.runtime.sources import simulator

VERSION = 1
"""Raise it with any change to reading that alters a value."""
RESULT_SETTINGS = {"regrid", "depth_mean", "missing_tolerance", "missing_as_land"}
_DECODING_SETTINGS = {"variable", "quantity", "units", "missing_values", "stamped_in", "members"}


def signature(source: Source) -> Json:
    """A value that changes whenever the store's values could. A remote address is taken to be immutable."""
    spec = source.spec
    series: Json = {}
    if spec.series:
        series = {"series": [list(pair) for pair in spec.series.items()], "by": spec.member_dimension}
    if spec.simulator:
        settings = spec.model_dump(mode="json", include={"simulator", "quantity"})
        return settings | series | {"version": simulator.VERSION}
    stamps = {
        name: [stamp for file in files for stamp in _stamps(file)] for name, files in listing(source).items()
    }
    settings = spec.model_dump(mode="json", include=RESULT_SETTINGS | _DECODING_SETTINGS)
    return settings | series | {"files": stamps, "version": VERSION}


def listing(source: Source) -> dict[str, list[str]]:
    """Each member's files. Those under "" are shared: only their `source_id` tells whose they are."""
    spec = source.spec
    if spec.catalog:
        return _copies(source)
    if isinstance(spec.members, str):
        return {"": matches(source, spec.members)}
    if spec.members:
        paths = {
            name if member.path else "": member.path or spec.path for name, member in spec.members.items()
        }
    else:
        paths = dict.fromkeys(spec.member_names() or [""], spec.path)
    return {name: matches(source, path) for name, path in paths.items()}


def matches(source: Source, pattern: str | None) -> list[str]:
    """The sorted files, Zarr stores or address that a path names."""
    if not pattern:
        raise InputError(f"Store {source.name} names no data. Give it a `path`.")
    if is_remote(pattern):
        return [pattern]
    root, path = _root(source), Path(pattern).expanduser()
    names = [str(path)] if (root / path).exists() else glob.glob(str(path), root_dir=root, recursive=True)  # noqa: PTH207
    if not names:
        fetch = (
            "Run `studyspec fetch` on the spec, or pass"
            if source.spec.download or source.spec.catalog
            else "Pass"
        )
        raise InputError(
            f"Store {source.name}: no file matches {root / path}. "
            f"{fetch} the folder that holds the data as `--data`."
        )
    return sorted({str((root / name).absolute()) for name in names})


def is_remote(path: str) -> bool:
    return re.match(r"(https?|gs|s3)://", path) is not None


def pins_file(source: Source) -> Path:
    """Where `fetch` records its choices. Stores that ask the catalogue the same question share it."""
    query = source.spec.catalog
    assert query is not None
    key = digest(source.spec.model_dump(mode="json", include={"catalog", "months", "depth_mean"}))
    return source.folder.absolute() / "catalog" / f"{query.variable}_{key[:8]}" / "pins.json"


def _copies(source: Source) -> dict[str, list[str]]:
    """The files that `fetch` copied for each model that it chose."""
    path = pins_file(source)
    pins = json.loads(path.read_text()) if path.exists() else {"chosen": {}, "pending": {}}
    names = source.spec.member_names() or [*pins["chosen"], *pins["pending"]]
    absent = [name for name in names if name not in pins["chosen"]]
    if absent or not names:
        raise InputError(
            f"Store {source.name}: {path} pins no data for {', '.join(absent) or 'any model'}. "
            "Run `studyspec fetch` on the spec, or pass the folder that holds the data as `--data`."
        )
    folder = path.parent.relative_to(source.folder.absolute())
    return {name: matches(source, str(folder / name / "*.nc")) for name in names}


def _root(source: Source) -> Path:
    package = source.spec.package
    if not package:
        return source.folder
    try:
        return Path(str(metadata.distribution(package).locate_file("")))
    except metadata.PackageNotFoundError:
        raise InputError(
            f"Store {source.name} reads a file of the package {package}, which is not installed. "
            f"Run `pip install {package}`."
        ) from None


def file_stamp(location: str) -> tuple[int, int]:
    """For caches: it changes when the file does."""
    if is_remote(location):
        return 0, 0
    stat = Path(location).stat()
    return stat.st_size, stat.st_mtime_ns


def _stamps(location: str) -> list[list[str | int]]:
    if is_remote(location):
        return [[location]]
    path = Path(location)
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [[str(file), (stat := file.stat()).st_size, stat.st_mtime_ns] for file in files if file.is_file()]
