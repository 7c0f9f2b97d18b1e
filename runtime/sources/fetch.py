"""Getting a store's declared data into the data folder."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from studyspec.audit.storage.files import replacing
from studyspec.errors import InputError, StudyError
from studyspec.hashing import file_digest
from studyspec.language.schema.domain import Grid
from studyspec.language.schema.stores import Download, StoreSpec
from studyspec.language.source import Source
from studyspec.months import Months, month_name
from studyspec.runtime.sources.catalog import fetch_catalog
from studyspec.runtime.sources.opening import opened
from studyspec.runtime.sources.series import all_steps
from studyspec.runtime.sources.timeline import by_month, cadence, month_fault
from studyspec.runtime.sources.transfer import FetchResult, Progress, download, remote_size


def fetch(source: Source, progress: Progress, grid: Grid | None = None) -> list[FetchResult]:
    """Download what is not there yet, or has grown. Of a catalogue's models, only the domain is copied.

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
    urls = _urls(source, declared)
    paths = {url: _target(source, url.partition("?")[0].rpartition("/")[2]) for url in urls}
    _check_targets(source, declared, list(paths.values()))
    return [_from_url(source, declared, url, paths[url], last, progress) for url, last in urls.items()]


def _months(source: Source, declared: Download) -> Months:
    months = declared.months or source.spec.months
    if months is None:
        raise InputError(f"Store {source.name}: say which months to get, in `download: {{months: ...}}`.")
    return months


def _urls(source: Source, declared: Download) -> dict[str, int | None]:
    """Each address, with the last month that is wanted from it, if the spec names one."""
    url, wanted = str(declared.url), declared.months or source.spec.months
    if "{year}" not in url:
        return {url: wanted.last if wanted else None}
    dates = {month: month_name(month).split("-") for month in _months(source, declared)}
    return {url.replace("{year}", y).replace("{month}", m): month for month, (y, m) in dates.items()}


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
            f"What arrived for {path.name} is not a whole NetCDF file. Check the address, and fetch again."
        ) from None


def _from_url(
    source: Source, declared: Download, url: str, path: Path, last: int | None, progress: Progress
) -> FetchResult:
    sha256 = declared.sha256.get(path.name)
    new = download(url, path, sha256, progress)
    if new or sha256 or _holds(path, last, source.spec):
        return _checked(path, new)
    try:
        if remote_size(url) == path.stat().st_size:
            return _checked(path, new=False)
    except requests.RequestException:
        return FetchResult(str(path), "present", "The server is out of reach, so later months may exist.")
    return _update(path, source.spec, lambda draft: download(url, draft, None, progress))


def _holds(path: Path, month: int | None, spec: StoreSpec) -> bool:
    """Whether the file has the whole of this month."""
    steps = all_steps([str(path)], spec)
    held = by_month(steps)
    return month in held and not month_fault(held[month], cadence(steps, str(path)))


def _update(path: Path, spec: StoreSpec, get: Callable[[Path], object]) -> FetchResult:
    """Replace a file only by one that reaches further. A mere revision would change a study's data."""
    with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        get(draft := Path(folder) / path.name)
        detail = _checked(draft, new=True).detail
        old, new = (max(all_steps([str(file)], spec)) for file in (path, draft))
        if (new.month, new.day) <= (old.month, old.day):
            return _checked(path, new=False)
        draft.replace(path)
    return FetchResult(str(path), "updated", f"to {month_name(new.month)}, {detail}")


def _from_cds(source: Source, declared: Download, year: int, progress: Progress) -> FetchResult:
    pattern = _pattern(source)
    if pattern.name.count("*") != 1:
        raise InputError(f"Store {source.name}: `path` needs one * for the year, as in `era5/*.nc`.")
    path = pattern.with_name(pattern.name.replace("*", str(year)))

    def get(target: Path) -> None:
        progress(path.name, 0, 0)
        when = {"year": [str(year)], "month": [f"{month:02d}" for month in range(1, 13)]}
        with replacing(target) as draft:
            _retrieve(str(declared.cds), {**declared.request, **when}, draft)

    sha256, last = declared.sha256.get(path.name), min(12 * year + 11, _months(source, declared).last)
    if new := not path.exists():
        get(path)
    if sha256 and sha256 != file_digest(path):
        raise InputError(f"{path} does not have the declared checksum. Delete it, or update `sha256`.")
    if new or sha256 or _holds(path, last, source.spec):
        return _checked(path, new)
    return _update(path, source.spec, get)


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
