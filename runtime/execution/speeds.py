"""How fast this workspace's machine has turned out to be, against the cost model's."""

import json
import os

from studyspec.audit.storage.artifacts import Artifact
from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.workspace import Workspace
from studyspec.language.schema.models import PluginSpec
from studyspec.plan import cost
from studyspec.plan.settings import TrainSettings
from studyspec.plan.steps import Step

_GPU_GUESS = 0.1
_OPTIMIZER_SECONDS = 0.001
_PRIOR_SECONDS = 5.0
_BUILT_IN = "built in"


class Speeds:
    """Built-in networks share one ratio to the cost model. Each plugged-in one has its own."""

    def __init__(self, workspace: Workspace, device: str) -> None:
        self._workspace, kind = workspace, device.partition(":")[0]
        self._path, self._on_cpu = workspace.cache / f"speeds-{kind}.json", kind == "cpu"
        prior = _PRIOR_SECONDS * (_cpu_guess() if self._on_cpu else _GPU_GUESS), _PRIOR_SECONDS
        known = json.loads(self._path.read_bytes()) if self._path.is_file() else {}
        self._totals: dict[str, tuple[float, float]] = {_BUILT_IN: prior} | known
        """The seconds taken, and those modelled."""

    def seconds(self, step: Step) -> float:
        return cost.seconds(step, self._step_seconds)

    def is_guess(self, step: Step) -> bool:
        settings = step.settings
        return isinstance(settings, TrainSettings) and _kind(settings.options()[0]) not in self._totals

    def note_step(self, settings: TrainSettings, seconds: float) -> None:
        """One optimizer step was timed on the CPU."""
        taken = _OPTIMIZER_SECONDS + seconds * (1 if self._on_cpu else _GPU_GUESS)
        self._totals.setdefault(_kind(settings), (taken, cost.step_seconds(settings)))
        self._save()

    def learn(self, step: Step, artifact: Artifact) -> None:
        if (
            isinstance(settings := step.settings, TrainSettings)
            and settings.protocol.steps
            and not artifact.manifest.provenance.resumed
        ):
            taken, modelled = self._totals.get(kind := _kind(settings.options()[0]), (0, 0))
            self._totals[kind] = taken + artifact.manifest.provenance.seconds, modelled + cost.seconds(step)
            self._save()

    def _step_seconds(self, settings: TrainSettings) -> float:
        taken, modelled = self._totals.get(_kind(settings), self._totals[_BUILT_IN])
        return cost.step_seconds(settings) * taken / modelled

    def _save(self) -> None:
        if self._workspace.exists and self._workspace.writable:
            write_text(self._path, json.dumps(self._totals))


def _kind(settings: TrainSettings) -> str:
    return settings.model.model_dump_json() if isinstance(settings.model, PluginSpec) else _BUILT_IN


def _cpu_guess() -> float:
    """The cost model is for two threads, and a step gains little from more than eight."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(wanted) if wanted.isdigit() else os.cpu_count() or 2
    return float((2 / min(max(threads, 1), 8)) ** 0.6)
