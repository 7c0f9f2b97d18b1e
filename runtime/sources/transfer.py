"""Downloading one file: whole or not at all, with retries and a checksum."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pooch
import requests

from studyspec.errors import InputError, StudyError
from studyspec.runtime.sources.opening import FINAL_STATUSES, TIMEOUT_S

RETRIES = 3

Progress = Callable[[str, int, int], None]
"""Takes what is being fetched, how much of it is done, and the total, which is 0 if unknown."""


@dataclass(frozen=True)
class FetchResult:
    """What became of one file, or of one dataset of a catalogue."""

    name: str
    status: Literal["downloaded", "updated", "present", "rejected"]
    detail: str


def download(url: str, path: Path, sha256: str | None, progress: Progress) -> bool:
    """Returns whether it had to. A file that is there is kept, unless it fails the checksum."""
    transferred = []

    def transfer(url: str, draft: str, _: object) -> None:
        _stream(url, Path(draft), lambda done, total: progress(path.name, done, total))
        transferred.append(url)

    pooch.get_logger().setLevel("WARNING")
    files = pooch.Pooch(path.parent, "", {path.name: sha256}, {path.name: url}, retry_if_failed=RETRIES)
    try:
        files.fetch(path.name, downloader=transfer)
    except requests.RequestException as error:
        raise StudyError(
            f"{url} failed {RETRIES + 1} times ({error}). "
            "Run `studyspec fetch` again: finished files are kept."
        ) from None
    except ValueError:
        raise InputError(
            f"{url} does not have the declared checksum {sha256}. "
            "If its producer has revised it, update `sha256`."
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Pass another `--data`.") from None
    return bool(transferred)


def remote_size(url: str) -> int | None:
    """The file's length in bytes, if the server tells it."""
    answer = requests.head(
        url, headers={"Accept-Encoding": "identity"}, allow_redirects=True, timeout=TIMEOUT_S
    )
    return int(answer.headers["Content-Length"]) if answer.ok and "Content-Length" in answer.headers else None


def _stream(url: str, draft: Path, progress: Callable[[int, int], None]) -> None:
    with requests.get(url, stream=True, timeout=TIMEOUT_S) as response, draft.open("wb") as file:
        if response.status_code in FINAL_STATUSES:
            raise InputError(f"{url} answers {response.status_code} {response.reason}. Correct the address.")
        response.raise_for_status()
        for chunk in response.iter_content(1 << 20):
            file.write(chunk)
            progress(file.tell(), int(response.headers.get("Content-Length", 0)))
    draft.chmod(0o644)
