"""Choosing an executor."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from studyspec.runtime.execution.executors.base import Executor, InProcess
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.stores.door import Door


@dataclass(frozen=True)
class Placement:
    executor: Literal["local", "slurm"] = "local"
    jobs: int | None = None
    site: Path | None = None


def choose_executor(placement: Placement, door: Door, progress: Progress) -> Executor:
    return InProcess(door, progress)
