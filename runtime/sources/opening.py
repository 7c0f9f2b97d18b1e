"""Opening NetCDF files and Zarr stores, undecoded and lazily, with their faults named."""

import gzip
import shutil
import tempfile
import warnings
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import xarray as xr

from studyspec.errors import InputError
from studyspec.runtime.sources.locate import is_remote
from studyspec.runtime.sources.regrid.crop import UnfitGrid

TIMEOUT_S = 60
FINAL_STATUSES = (401, 403, 404, 410)
"""HTTP answers that another try would not change."""
_UNDECODED: dict[str, Any] = {"decode_cf": False, "cache": False, "create_default_indexes": False}
_NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".ascii", ".xlsx", ".xlsm")
_AGAIN = "Delete it and download it again."
_FOREIGN = {
    b"GRIB": "is GRIB, not NetCDF. Request `data_format: netcdf`, or convert it with `grib_to_netcdf`.",
    b"PK\x03\x04": "is a zip archive. Unpack it, and point `path` at the files inside.",
}


class Unreadable(InputError):
    """A fault of one file. `opened` puts the file's name in front."""


class StorageError(Unreadable):
    """The bytes could not be had, which for a remote store may pass."""


@contextmanager
def opened(location: str) -> Iterator[xr.Dataset]:
    with naming(location):
        with failing_as("cannot be opened"), warnings.catch_warnings(action="ignore"):
            dataset = _open_zarr(location) if _is_zarr(location) else _open_netcdf(location)
        with dataset:
            yield dataset


@contextmanager
def naming(location: str) -> Iterator[None]:
    """Put a file's name in front of its faults."""
    try:
        yield
    except (Unreadable, UnfitGrid) as fault:
        raise type(fault)(f"{location} {fault}") from None


@contextmanager
def failing_as(what: str) -> Iterator[None]:
    """For calls into storage libraries alone, whose codecs and transports share no error class."""
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except FileNotFoundError:
        raise Unreadable(f"{what}: no NetCDF file or Zarr store is there. Check the path.") from None
    except Exception as error:
        from aiohttp import ClientHttpProxyError

        status = getattr(error, "status", None)
        if status in FINAL_STATUSES and not isinstance(error, ClientHttpProxyError):
            raise Unreadable(
                f"{what}: the server answers {status} {HTTPStatus(status).phrase}. "
                "Check the address, which must need no login."
            ) from None
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise StorageError(
            f"{what} ({cause}). It is truncated, damaged, out of reach, or neither NetCDF nor Zarr. "
            "Check the path, or get it again."
        ) from None


def _is_zarr(location: str) -> bool:
    if is_remote(location):
        return not location.partition("?")[0].endswith((*_NETCDF_SUFFIXES, ".gz"))
    folder = Path(location)
    if folder.is_dir() and not any(
        (folder / name).exists() for name in ("zarr.json", ".zgroup", ".zmetadata")
    ):
        raise Unreadable(
            "is a folder, but no Zarr store. For the files in it, end the path with `/*.nc`, in quotes."
        )
    return folder.is_dir()


def _public(location: str) -> str:
    """Buckets are read anonymously, through their HTTPS addresses."""
    scheme, _, rest = location.partition("://")
    bucket, _, key = rest.partition("/")
    gateways = {
        "gs": f"https://storage.googleapis.com/{rest}",
        "s3": f"https://{bucket}.s3.amazonaws.com/{key}",
    }
    return gateways.get(scheme, location)


def _open_zarr(location: str) -> xr.Dataset:
    from studyspec.runtime.sources.zarr_store import WatchedStore  # zarr is slow to import

    store: Any = WatchedStore.at(_public(location).rstrip("/"))
    dataset = xr.open_dataset(store, engine="zarr", **_UNDECODED)
    dataset.encoding["zarr_store"] = store
    return dataset


def is_table(location: str) -> bool:
    """Text tables come under any suffix, so where the name does not tell, the first bytes do."""
    name = location.lower().partition("?")[0].removesuffix(".gz")
    if name.endswith(_TABLE_SUFFIXES):
        return True
    if name.endswith(_NETCDF_SUFFIXES) or not Path(location).is_file():
        return False
    with naming(location), failing_as("cannot be opened"):
        return not _magic(plain_file(location)).startswith((b"CDF", b"\x89HDF", *_FOREIGN))


def plain_file(location: str) -> Path:
    """The file on this machine, and not gzipped."""
    path = _downloaded(location).path if is_remote(location) else Path(location)
    return _unzipped(path, path.stat().st_mtime_ns).path if _magic(path).startswith(b"\x1f\x8b") else path


def _open_netcdf(location: str) -> xr.Dataset:
    path = plain_file(location)
    magic = _magic(path)
    if magic in _FOREIGN:
        raise Unreadable(_FOREIGN[magic])
    dataset = xr.open_dataset(path, engine="netcdf4", **_UNDECODED)
    if magic.startswith(b"CDF") and not _is_whole(path, dataset):
        dataset.close()
        raise Unreadable(f"is truncated: it is shorter than its header says. {_AGAIN}")
    return dataset


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _is_whole(path: Path, dataset: xr.Dataset) -> bool:
    """The NetCDF library reads zeros past the end of a classic file. SciPy maps it, and so notices."""
    from scipy.io import netcdf_file

    if _magic(path) == b"CDF\x05":  # which SciPy cannot read
        return path.stat().st_size > dataset.nbytes
    try:
        netcdf_file(path, mmap=True).close()
    except (ValueError, IndexError):
        return False
    return True


class _TemporaryFile:
    """A temporary file that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="studyspec-")) / "copy"
        weakref.finalize(self, shutil.rmtree, self.path.parent, ignore_errors=True)


@lru_cache(maxsize=2)
def _downloaded(location: str) -> _TemporaryFile:
    scratch = _TemporaryFile()
    with urlopen(_public(location), timeout=TIMEOUT_S) as response, scratch.path.open("wb") as copy:
        shutil.copyfileobj(response, copy)
    return scratch


@lru_cache(maxsize=2)
def _unzipped(path: Path, modified: int) -> _TemporaryFile:
    scratch = _TemporaryFile()
    try:
        with gzip.open(path) as packed, scratch.path.open("wb") as copy:
            shutil.copyfileobj(packed, copy)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise Unreadable(f"is a truncated or damaged gzip file. {_AGAIN}") from None
    return scratch
