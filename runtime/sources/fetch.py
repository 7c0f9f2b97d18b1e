"""Getting a store's declared data into the data folder."""

from pathlib import Path

from studyspec.audit.files import replacing
from studyspec.errors import InputError, StudyError
from studyspec.hashing import file_digest
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import Download
from studyspec.language.source import Source
from studyspec.months import Months, month_name
from studyspec.runtime.sources.catalog import fetch_catalog
from studyspec.runtime.sources.opening import opened
from studyspec.runtime.sources.transfer import FetchResult, Progress, download


def fetch(source: Source, progress: Progress, grid: Grid | None = None) -> list[FetchResult]:
    """Download what is not there yet. Of a catalogue's models, only the grid's domain is copied.

    Raises:
        InputError: if an address, a checksum or a named model is wrong.
        StudyError: if a transfer keeps failing. What has finished is kept.
    """
    declared = source.spec.download
    if source.spec.catalog:
        return fetch_catalog(source, grid or Grid(), progress)
    if declared is None:
        return []
    if declared.url is None:
        years = sorted({month // 12 for month in _months(source, declared)})
        return [_from_cds(source, declared, year, progress) for year in years]
    targets = {
        url: _target(source, url.partition("?")[0].rpartition("/")[2]) for url in _urls(source, declared)
    }
    _check_targets(source, declared, list(targets.values()))
    return [
        _checked(path, download(url, path, declared.sha256.get(path.name), progress))
        for url, path in targets.items()
    ]


def _months(source: Source, declared: Download) -> Months:
    months = declared.months or source.spec.months
    if months is None:
        raise InputError(f"Store {source.name}: say which months to get, in `download: {{months: ...}}`.")
    return months


def _urls(source: Source, declared: Download) -> list[str]:
    url = str(declared.url)
    if "{year}" not in url:
        return [url]
    dates = (month_name(month).split("-") for month in _months(source, declared))
    return list(dict.fromkeys(url.replace("{year}", year).replace("{month}", month) for year, month in dates))


def _pattern(source: Source) -> Path:
    """The store's `path`. A spec from someone else must not write outside the data folder."""
    path = Path(source.spec.path or "")
    if not path.name or path.is_absolute() or ".." in path.parts or "*" in str(path.parent):
        raise InputError(
            f"Store {source.name}: `download` needs a `path` under the data folder, such as `ersst/*.nc`."
        )
    return source.folder / path


def _target(source: Source, name: str) -> Path:
    pattern = _pattern(source)
    if "*" not in pattern.name:
        return pattern
    if name in ("", ".", "..") or not Path(name).match(pattern.name):
        raise InputError(f"Store {source.name}: its `path` would not find the download {name!r}. Widen it.")
    return pattern.with_name(name)


def _check_targets(source: Source, declared: Download, paths: list[Path]) -> None:
    if len(set(paths)) < len(paths):
        raise InputError(f"Store {source.name}: several downloads would share {paths[0]}. Put a * in `path`.")
    if unknown := sorted(declared.sha256.keys() - {path.name for path in paths}):
        raise InputError(
            f"Store {source.name}: `sha256` names {unknown[0]}, which is not downloaded. "
            f"Use names such as {paths[0].name}."
        )


def _checked(path: Path, new: bool) -> FetchResult:
    """A server may answer with a login page, or stop early without saying how long the file is."""
    if not new:
        return FetchResult(str(path), "present", "")
    try:
        with opened(str(path)):
            return FetchResult(str(path), "downloaded", f"sha256 {file_digest(path)}")
    except InputError:
        path.unlink()
        raise StudyError(
            f"What arrived for {path} is not a whole NetCDF file. Check the address, and fetch again."
        ) from None


def _from_cds(source: Source, declared: Download, year: int, progress: Progress) -> FetchResult:
    pattern = _pattern(source)
    if pattern.name.count("*") != 1:
        raise InputError(f"Store {source.name}: `path` needs one * for the year, as in `era5/*.nc`.")
    path = pattern.with_name(pattern.name.replace("*", str(year)))
    new = not path.exists()
    if new:
        progress(path.name, 0, 0)
        when = {"year": [str(year)], "month": [f"{month:02d}" for month in range(1, 13)]}
        with replacing(path) as draft:
            _retrieve(str(declared.cds), {**declared.request, **when}, draft)
    if (wanted := declared.sha256.get(path.name)) and wanted != file_digest(path):
        raise InputError(f"{path} does not have the declared checksum. Delete it, or update `sha256`.")
    return _checked(path, new)


def _retrieve(dataset: str, request: dict[str, object], path: Path) -> None:
    try:
        import cdsapi
    except ImportError:
        raise InputError("The Climate Data Store needs its client. Run `pip install cdsapi`.") from None
    try:
        cdsapi.Client(quiet=True, progress=False, retry_max=5).retrieve(dataset, request, str(path))
    except Exception as error:  # the client raises plain `Exception`
        raise StudyError(
            f"The Climate Data Store did not deliver {dataset} ({error}). "
            "Put your token in ~/.cdsapirc, and accept the dataset's terms on its page."
        ) from None
