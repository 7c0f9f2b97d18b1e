"""How fast this workspace's machine has turned out to be, against the cost model's."""

import json
from collections.abc import Iterable

from studyspec.audit.storage.artifacts import Artifact
from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.workspace import Workspace
from studyspec.language.schema.models import PluginSpec
from studyspec.plan import cost
from studyspec.plan.settings import TrainSettings
from studyspec.plan.steps import Step
from studyspec.runtime.execution.devices import thread_count

_GPU_GUESS = 0.1
_OPTIMIZER_SECONDS = 0.001
_PRIOR_SECONDS = 5.0
_BUILT_IN = "built in"


class Speeds:
    """Built-in networks share one ratio to the cost model. Each plugged-in one has its own."""

    def __init__(self, workspace: Workspace, device: str) -> None:
        self._workspace, kind = workspace, device.partition(":")[0]
        self._path, self._on_cpu = workspace.cache / f"speeds-{kind}.json", kind == "cpu"
        prior = _PRIOR_SECONDS * (1 if self._on_cpu else _GPU_GUESS), _PRIOR_SECONDS
        known = json.loads(self._path.read_bytes()) if self._path.is_file() else {}
        self._totals: dict[str, tuple[float, float]] = {_BUILT_IN: prior} | known
        """The seconds taken, and those modelled."""

    def seconds(self, step: Step) -> float:
        return self._modelled(step, self._step_seconds)

    def times(self, steps: Iterable[Step]) -> cost.Times:
        return {step: self.seconds(step) for step in steps}

    def is_guess(self, step: Step) -> bool:
        settings = step.settings
        return isinstance(settings, TrainSettings) and _kind(settings.options()[0]) not in self._totals

    def note_step(self, settings: TrainSettings, seconds: float) -> None:
        """One optimizer step was timed on the CPU."""
        taken = _OPTIMIZER_SECONDS + seconds * (1 if self._on_cpu else _GPU_GUESS)
        self._totals.setdefault(
            _kind(settings), (taken, cost.step_seconds(settings) * self._slowdown(all_cores=True))
        )
        self._save()

    def learn(self, step: Step, artifact: Artifact) -> None:
        if (
            isinstance(settings := step.settings, TrainSettings)
            and settings.protocol.steps
            and not artifact.manifest.provenance.resumed
        ):
            taken, modelled = self._totals.get(kind := _kind(settings.options()[0]), (0, 0))
            modelled += self._modelled(step, cost.step_seconds)
            self._totals[kind] = taken + artifact.manifest.provenance.seconds, modelled
            self._save()

    def _modelled(self, step: Step, timed: cost.StepTime) -> float:
        slowdown = self._slowdown(all_cores=step.takes_all_cores)
        return cost.seconds(step, lambda settings: timed(settings) * slowdown)

    def _slowdown(self, *, all_cores: bool) -> float:
        """The cost model is for two threads, and a step gains little from more than eight."""
        return float((2 / min(thread_count() if all_cores else 1, 8)) ** 0.6) if self._on_cpu else 1

    def _step_seconds(self, settings: TrainSettings) -> float:
        taken, modelled = self._totals.get(_kind(settings), self._totals[_BUILT_IN])
        return cost.step_seconds(settings) * taken / modelled

    def _save(self) -> None:
        if self._workspace.exists and self._workspace.writable:
            write_text(self._path, json.dumps(self._totals))


def _kind(settings: TrainSettings) -> str:
    return settings.model.model_dump_json() if isinstance(settings.model, PluginSpec) else _BUILT_IN
