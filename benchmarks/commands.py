"""The installed command, beside starting Python and importing torch."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from resource import struct_rusage
from tempfile import TemporaryDirectory, TemporaryFile

from benchmarks import ROOT
from benchmarks.measuring import Effort, Row, race, speedup


def studyspec(folder: Path, *arguments: object) -> struct_rusage:
    """Run a command on that folder's own workspace, and return what it used."""
    command = [Path(sys.executable).with_name("studyspec"), *map(str, arguments)]
    environment = os.environ | {"STUDYSPEC_WORKSPACE": str(folder / "workspace")}
    with TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"`studyspec {arguments[0]}` failed in {folder}:\n{log.read()}")
    return usage


def import_torch() -> None:
    subprocess.run([sys.executable, "-c", "import torch"], check=True)


def rows(effort: Effort) -> Iterator[Row]:
    names, spec = ("validate", "plan"), ROOT / "specs" / "phase_c.yaml"
    with TemporaryDirectory() as folder:
        *own, theirs = race(effort, *(partial(studyspec, Path(folder), n, spec) for n in names), import_torch)
    for name, seconds in zip(names, own, strict=True):
        yield speedup(f"`{name} {spec.name}`", seconds, theirs, "importing torch", target=3)
