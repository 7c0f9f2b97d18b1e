"""Choosing an executor."""

import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from studyspec.errors import InputError
from studyspec.runtime.execution.devices import choose_device, expect_device, thread_count
from studyspec.runtime.execution.executors.automatic import Automatic
from studyspec.runtime.execution.executors.base import Executor, InProcess
from studyspec.runtime.execution.executors.site import Site, read_site
from studyspec.runtime.execution.executors.workers import Workers
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.gate import DataGate


@dataclass(frozen=True)
class Placement:
    executor: Literal["local", "slurm"] = "local"
    jobs: int | None = None
    site: Path | None = None

    def __post_init__(self) -> None:
        if self.executor not in ("local", "slurm"):
            raise InputError(f"Unknown executor {self.executor!r}. Use local or slurm.")
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs cannot be {self.jobs}. Use 1 or more.")
        if self.site and self.executor != "slurm":
            raise InputError("--site describes a Slurm cluster. Add --executor slurm.")

    @cached_property
    def cluster(self) -> Site:
        return read_site(self.site) if self.site else Site()

    def device(self, wanted: str) -> str:
        """On Slurm this is what to expect, since each job chooses on its node."""
        return expect_device(wanted, self.cluster.gpus) if self.executor == "slurm" else choose_device(wanted)


def choose_executor(
    placement: Placement, gate: DataGate, progress: Progress, device: str = "auto"
) -> Executor:
    if placement.executor == "slurm":
        _require_slurm(gate.workspace.root)
        from studyspec.runtime.execution.executors.slurm import Slurm

        site = placement.cluster
        return Slurm(site, placement.jobs or site.jobs, device if site.gpus else "cpu", gate, progress)
    if placement.jobs and placement.jobs > 1:
        return Workers(placement.jobs, progress)
    cores = thread_count()
    if placement.jobs is None and cores > 1 and placement.device(device) == "cpu":
        return Automatic(cores, gate, progress)
    return InProcess(gate, progress)


def _require_slurm(workspace: Path) -> None:
    if not find_spec("submitit"):
        raise InputError("--executor slurm needs submitit. Run `pip install 'submitit<1.6'`.")
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Execute on the cluster's login node, or use --jobs.")
    if special := re.search(r"[%\\\n]", str(workspace)):
        raise InputError(f"Slurm cannot write logs to a path with {special[0]!r}. Move {workspace}.")
