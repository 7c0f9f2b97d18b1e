"""SHA-256 of files and of JSON values."""

import hashlib
import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def canonical(value: Any) -> str:
    """One spelling for each JSON value, so that equal values hash equally."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
