"""Opening a bundle, which is someone else's: nothing in it may reach outside it or fill the disk."""

import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, ZipInfo

from studyspec.audit.storage.workspace import Workspace
from studyspec.audit.verification.index import is_contained
from studyspec.errors import InputError, StudyError

MOST_FILES = 200_000
FREE_BYTES, MOST_INFLATION = 256 << 20, 50  # it may unpack to this much, plus this many times its own size


@contextmanager
def opened(bundle: Path) -> Iterator[Workspace]:
    """A zip is unpacked into a temporary folder. A folder is read where it lies."""
    if bundle.is_dir():
        yield _as_workspace(bundle, bundle)
    elif bundle.is_file():
        with TemporaryDirectory() as folder:
            _unzip(bundle, Path(folder))
            yield _as_workspace(Path(folder), bundle)
    else:
        raise InputError(f"There is no bundle at {bundle}.")


def _as_workspace(folder: Path, bundle: Path) -> Workspace:
    if not Workspace(folder).exists:
        raise InputError(
            f"{bundle} is not a bundle: it holds no workspace.json. `studyspec bundle` makes one."
        )
    for path in folder.rglob("*"):
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise StudyError(f"{str(path)!r} is a link or a device. A bundle holds plain files alone.")
    return Workspace.locate(folder)


def _unzip(bundle: Path, folder: Path) -> None:
    try:
        with ZipFile(bundle) as archive:
            _refuse_unsafe(bundle, archive.infolist())
            archive.extractall(folder)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise StudyError(f"{bundle} is damaged, or is not a zip file: {error}") from None


def _refuse_unsafe(bundle: Path, members: list[ZipInfo]) -> None:
    size = sum(member.file_size for member in members)
    if len(members) > MOST_FILES or size > FREE_BYTES + MOST_INFLATION * bundle.stat().st_size:
        raise StudyError(
            f"{bundle} would unpack to {len(members):,} files of {size:,} bytes, past the limit."
        )
    for name, count in Counter(member.filename.removesuffix("/") for member in members).items():
        if count > 1 or not is_contained(name):
            raise StudyError(f"{bundle} holds {name!r} {'twice' if count > 1 else 'outside its own folder'}.")
