"""Running a command in a folder, and measuring it together with the processes that it starts."""

import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event

import psutil

from benchmarks import ROOT
from benchmarks.measuring import peak_gigabytes

RELEASE = "e1f7dbe"
_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Usage:
    started: float
    seconds: float
    cpu_seconds: float
    gigabytes: float
    """The peak of all its processes together."""
    output: str


Program = Callable[..., Usage]


def studyspec(folder: Path, *arguments: object, **variables: str) -> Usage:
    """On that folder's own workspace."""
    return run([Path(sys.executable).with_name("studyspec"), *arguments], folder, **variables)


def release(folder: Path, *arguments: object, **variables: str) -> Usage:
    """The same command of the last release."""
    command = [sys.executable, "-P", "-m", "studyspec", *arguments]
    return run(command, folder, PYTHONPATH=str(release_tree()), **variables)


def release_tree() -> Path:
    folder = ROOT / "build" / "bench" / RELEASE
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        subprocess.run(["git", "archive", "--output", draft / "source.tar", RELEASE], cwd=ROOT, check=True)
        shutil.unpack_archive(draft / "source.tar", draft)
        subprocess.run(["make", "--silent", "tree"], cwd=draft, check=True)
        compileall.compile_dir(draft, quiet=1)
        draft.rename(folder)
    return folder / "build" / "tree"


def run(command: Sequence[object], folder: Path, **variables: str) -> Usage:
    words, ended = list(map(str, command)), Event()
    environment = os.environ | {"STUDYSPEC_WORKSPACE": str(folder / "workspace")} | variables
    with TemporaryFile("w+") as log, ThreadPoolExecutor(1) as pool:
        started = time.time()
        process = subprocess.Popen(words, cwd=folder, env=environment, stdout=log, stderr=log)
        sampled = pool.submit(_sampled_peak, psutil.Process(process.pid), ended)
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            ended.set()
        seconds, process.returncode = time.time() - started, os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"`{' '.join(words)}` failed in {folder}:\n{output}")
    peak = max(peak_gigabytes(usage), sampled.result())
    return Usage(started, seconds, usage.ru_utime + usage.ru_stime, peak, output)


def _sampled_peak(process: psutil.Process, ended: Event) -> float:
    """The kernel keeps the peak of the largest process alone."""
    peak = 0
    while not ended.wait(_SAMPLE_SECONDS):
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(True))))
    return peak / 1e9
