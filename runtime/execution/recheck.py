"""`verify --deep`: hash the source values again, and evaluate each checkpoint again.

It repeats only what the ledger already records, so it takes no look, and all that it builds is temporary.
"""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.verification.holdings import Holdings
from studyspec.audit.verification.lineage import needs_of, settings_of
from studyspec.audit.verification.tally import Tally
from studyspec.audit.workspace import Workspace
from studyspec.errors import InputError
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.source import Source
from studyspec.language.study import Study
from studyspec.plan.compile import compile_plan
from studyspec.plan.settings import PartSettings
from studyspec.plan.steps import Reading, Step
from studyspec.runtime.execution.code import allow_code
from studyspec.runtime.execution.worker import LOGIC
from studyspec.runtime.job import Job
from studyspec.runtime.stores.door import Door

# Forecasts are float32, whose last digits differ between devices.
RELATIVE, ABSOLUTE = 1e-4, 1e-5


@dataclass(frozen=True)
class Recheck:
    """Without `study`, the sources are unknown, and the workspace's stores stand in for them."""

    study: Study | None = None
    data: Path | None = None
    allow_code: bool = False
    device: str = "cpu"

    def __call__(self, holdings: Holdings, ledger: Ledger, tally: Tally) -> None:
        with TemporaryDirectory() as folder:
            repeat = _Repeat(
                holdings,
                Door(Workspace(Path(folder)), ledger),
                self._readings(holdings),
                self._allowed_code(),
                self.device,
            )
            for key in list(repeat.readings):
                faults = list(repeat.source_faults(key))  # missing data is the user's mistake, not a fault
                tally.collect(holdings.artifact(key).folder, faults)
            tally.checked["source readings"] = len(repeat.readings)
            evaluations = [found for found in holdings.found.values() if found.manifest["kind"] == "evaluate"]
            possible = list(filter(repeat.can_build, evaluations))
            for evaluation in possible:
                tally.collect(evaluation.folder, repeat.evaluation_faults(evaluation))
        tally.checked["repeated evaluations"] = len(possible)
        if skipped := len(evaluations) - len(possible):
            causes = "withheld files, another release's logic, or Python that needs --spec and --allow-code"
            tally.note(f"{skipped} evaluations were not repeated: they rest on {causes}.")
        if not self.study:
            tally.note("The source data was not read. To hash it again, pass --spec.")

    def _allowed_code(self) -> set[str]:
        """The hashes of the plugged-in models that may run. They come from the spec, never from a bundle."""
        if not (self.study and self.allow_code):
            return set()
        steps = compile_plan(self.study, self.data).steps()
        allow_code(steps, consent=True)
        return {step.plugin.digest() for step in steps if step.plugin}

    def _readings(self, holdings: Holdings) -> dict[str, Reading]:
        """What each store artifact of the study read, by its key."""
        if not self.study:
            return {}
        if not (record := StudyRecord.find(holdings, self.study.name)):
            raise InputError(f"There is no record of `{self.study.name}` in what is being verified.")
        fits = (step.reading for step in compile_plan(self.study, self.data).steps() if step.kind == "fit")
        stores = {name: store.artifacts.get("fit") for name, store in record.stores.items()}
        readings = {key: fit for fit in fits if fit and (key := stores.get(fit.source.name))}
        for key, artifact in holdings.found.items():
            part = settings_of(artifact)
            if isinstance(part, PartSettings) and (fit := readings.get(needs_of(artifact, holdings)[0].key)):
                readings[key] = replace(fit, part=part.part, months=part.months)
        return readings


class _Repeat:
    def __init__(
        self, holdings: Holdings, door: Door, readings: dict[str, Reading], code: set[str], device: str
    ) -> None:
        self.device = device
        self.holdings, self.door, self.readings, self.code = holdings, door, readings, code
        self._rebuilt: dict[str, Artifact] = {}

    def source_faults(self, key: str) -> Iterator[str]:
        reading = self.readings[key]
        if self.door.fingerprint(reading, cached=False) != self.holdings.artifact(key).manifest["data"]:
            yield f"the source of `{reading.source.name}` now holds other values in {reading.months}"

    def can_build(self, artifact: Artifact) -> bool:
        manifest, needs = artifact.manifest, needs_of(artifact, self.holdings)
        return (
            all(made.manifest["version"] == settings_of(made).version for made in [artifact, *needs])
            and manifest["kind"] != "train"
            and all(
                need.manifest["data"] in {None, *self.code}
                for need in needs
                if need.manifest["kind"] == "train"
            )
            and (manifest["data"] is None or artifact.key in self.readings)
            and all(_is_usable(need) or self.can_build(need) for need in needs)
        )

    def evaluation_faults(self, artifact: Artifact) -> Iterator[str]:
        with TemporaryDirectory() as folder:
            self._run(artifact, Path(folder))
            again = WindowStats.read(Path(folder) / "window_stats.parquet")
        stated = WindowStats.read(artifact.path("window_stats.parquet"))
        if (stated.members, stated.issued) != (again.members, again.issued):
            yield f"`{artifact.manifest['label']}` now scores other windows"
            return
        for name, values in stated.columns.items():
            apart = ~np.isclose(values, again.column(name), RELATIVE, ABSOLUTE, equal_nan=True)
            if apart.any():
                _, window, lead = first = tuple(np.argwhere(apart)[0])
                yield (
                    f"`{artifact.manifest['label']}` gives another {name} in {apart.sum()} rows. At "
                    f"{stated.issued[window]}, lead {lead + 1}: {again.column(name)[first]}, "
                    f"not {values[first]}"
                )

    def _run(self, artifact: Artifact, out: Path) -> None:
        manifest, step = artifact.manifest, self._step(artifact)
        self.door.admit(step, manifest["identity"])
        inputs = {
            role: tuple(map(self._usable, needs)) for role, needs in self.holdings.inputs(artifact).items()
        }
        fields = self.door.fields(self.readings[artifact.key], manifest["data"]) if manifest["data"] else ()
        job = Job(step.label, step.settings, out, out / "snapshots", inputs, fields, device=self.device)
        pkgutil.resolve_name(f"studyspec.runtime.{LOGIC[step.kind]}")(job)

    def _usable(self, artifact: Artifact) -> Artifact:
        """The artifact, or a copy built from the source where a bundle withholds its files."""
        if not _is_usable(artifact) and artifact.key not in self._rebuilt:
            out = self.door.workspace.scratch / artifact.key
            out.mkdir(parents=True, exist_ok=True)
            self._run(artifact, out)
            description = {name: value for name, value in artifact.manifest.items() if name != "sha256"}
            self._rebuilt[artifact.key] = Artifact.publish(out, out.with_suffix(".built"), description)
        return self._rebuilt.get(artifact.key, artifact)

    def _step(self, artifact: Artifact, *, with_inputs: bool = True) -> Step:
        """As much of the step as the door asks about: which months it and its inputs read."""
        label, settings = artifact.manifest["label"], settings_of(artifact)
        reading = self.readings.get(artifact.key)
        if not reading and isinstance(settings, PartSettings):
            source = Source(label, StoreSpec.model_construct(simulation_calendar=settings.simulated), Path())
            reading = Reading(source, settings.grid, settings.part, settings.months)
        needs = needs_of(artifact, self.holdings) if with_inputs else []
        return Step(label, settings, {"all": tuple(self._step(n, with_inputs=False) for n in needs)}, reading)


def _is_usable(artifact: Artifact) -> bool:
    """Whether the files that an evaluation reads are at hand. A model needs its selected weights alone."""
    best = artifact.summary.get("checkpoints", {}).get("best")
    return all(
        (artifact.folder / name).is_file()
        for name in ([best["file"]] if best else artifact.manifest["files"])
    )
