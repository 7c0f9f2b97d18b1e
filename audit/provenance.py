"""What produced a result. None of it enters a key or a declaration."""

import platform
from functools import cache
from importlib import metadata, resources
from pathlib import Path

import studyspec
from studyspec.hashing import Json, digest, file_digest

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


@cache
def software() -> Json:
    return {
        "studyspec": studyspec.__version__,
        "code": code_hash(),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "libraries": {name: metadata.version(name) for name in LIBRARIES},
    }
