"""What produced a result. None of it enters a key or a declaration."""

import platform
from datetime import UTC, datetime
from functools import cache
from importlib import metadata, resources
from pathlib import Path

from studyspec.hashing import digest, file_digest
from studyspec.language.schema.base import Section
from studyspec.version import VERSION

LIBRARIES = ("torch", "numpy", "scipy", "xarray", "zarr", "pytorch_wavelets", "pyarrow", "duckdb")


@cache
def code_hash() -> str:
    """A hash of the installed source, which tells apart two builds of one version."""
    roots = [
        Path(str(resources.files(f"studyspec{part}"))) for part in ("", ".runtime", ".audit", ".templates")
    ]
    files = {
        file for root in roots for file in root.rglob("*") if file.suffix in (".py", ".html", ".css", ".sql")
    }
    return digest(sorted(map(file_digest, files)))


class Provenance(Section):
    studyspec: str
    code: str
    python: str
    platform: str
    libraries: dict[str, str]
    device: str
    threads: int | None
    """PyTorch's, if the step used it."""
    seconds: float
    finished: str
    resumed: bool

    @classmethod
    def now(cls, device: str, threads: int | None, seconds: float, resumed: bool) -> "Provenance":
        return cls(
            studyspec=VERSION,
            code=code_hash(),
            python=platform.python_version(),
            platform=f"{platform.system()} {platform.machine()}",
            libraries=_library_versions(),
            device=device,
            threads=threads,
            seconds=round(seconds, 3),
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
            resumed=resumed,
        )


@cache
def _library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in LIBRARIES}
