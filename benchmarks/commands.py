"""The installed command, beside starting Python and importing torch."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import ROOT
from benchmarks.measuring import Effort, Row, race, speedup
from benchmarks.processes import studyspec


def import_torch() -> None:
    subprocess.run([sys.executable, "-c", "import torch"], check=True)


def rows(effort: Effort) -> Iterator[Row]:
    names, spec = ("validate", "plan"), ROOT / "specs" / "phase_c.yaml"
    with TemporaryDirectory() as folder:
        *own, theirs = race(effort, *(partial(studyspec, Path(folder), n, spec) for n in names), import_torch)
    for name, seconds in zip(names, own, strict=True):
        yield speedup(f"`{name} {spec.name}`", seconds, theirs, "importing torch", target=3)
