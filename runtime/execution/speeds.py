"""How fast this workspace's machine has turned out to be, against the cost model's."""

import json
import os

from studyspec.audit.storage.artifacts import Artifact
from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.workspace import Workspace
from studyspec.plan import cost
from studyspec.plan.steps import Step

_GPU_GUESS = 0.1
_PRIOR_SECONDS = 5.0


class Speeds:
    def __init__(self, workspace: Workspace, device: str) -> None:
        kind = device.partition(":")[0]
        self._path = workspace.cache / f"speed-{kind}.json"
        prior = [_PRIOR_SECONDS * (_cpu_guess() if kind == "cpu" else _GPU_GUESS), _PRIOR_SECONDS]
        totals: list[float] = json.loads(self._path.read_bytes()) if self._path.is_file() else prior
        self._taken, self._modelled = totals

    def seconds(self, step: Step) -> float:
        return cost.seconds(step) * self._taken / self._modelled

    def learn(self, step: Step, artifact: Artifact) -> None:
        if step.kind == "train" and not artifact.manifest.provenance.resumed:
            self._taken += artifact.manifest.provenance.seconds
            self._modelled += cost.seconds(step)
            write_text(self._path, json.dumps([self._taken, self._modelled]))


def _cpu_guess() -> float:
    """The cost model is for two threads, and a step gains little from more than eight."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(wanted) if wanted.isdigit() else os.cpu_count() or 2
    return float((2 / min(max(threads, 1), 8)) ** 0.6)
