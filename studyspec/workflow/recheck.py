"""`verify --deep`: hash the source values again, and evaluate each checkpoint again.

It repeats only what the ledger already records, so it takes no look, and all that it builds is temporary.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from studyspec.audit.governance.history import History
from studyspec.audit.ledger.events import Tested
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.statistics.records import RECORDS, WindowStats
from studyspec.audit.storage.artifacts import Artifact
from studyspec.audit.storage.code import code_address
from studyspec.audit.storage.workspace import Workspace
from studyspec.audit.verification.index import ArtifactIndex
from studyspec.audit.verification.report import VerificationReport
from studyspec.errors import InputError
from studyspec.language.study import Study
from studyspec.plan.compile import compile_plan
from studyspec.plan.plan import evaluations
from studyspec.plan.settings import PartSettings
from studyspec.plan.steps import Permit, Reading, in_order
from studyspec.plan.summaries import TrainSummary
from studyspec.runtime.execution.code import allow_code
from studyspec.runtime.execution.devices import choose_device
from studyspec.runtime.execution.worker import run_job
from studyspec.runtime.gate import DataGate
from studyspec.runtime.job import Job
from studyspec.workflow.agreement import disagreements


@dataclass(frozen=True)
class Recheck:
    """Without `study`, the sources are unknown, and the workspace's stores stand in for them."""

    study: Study | None = None
    data: Path | None = None
    allow_code: bool = False
    device: str = "auto"

    def __call__(self, index: ArtifactIndex, report: VerificationReport) -> None:
        with TemporaryDirectory() as folder:
            gate, readings = DataGate(Workspace(Path(folder))), self._readings(index)
            repeat = _Repeat(index, gate, readings, self._allowed_code(index), choose_device(self.device))
            for artifact in (artifact for artifact in index.all() if artifact.key in readings):
                faults = list(
                    repeat.source_faults(artifact)
                )  # missing data is the user's mistake, not a fault
                report.collect(artifact.folder, faults)
            report.checked["source readings"] = len(readings)
            scored = [one for one in index.all() if one.manifest.kind == "evaluate" and one.has(RECORDS)]
            possible = list(filter(repeat.can_build, scored))
            for evaluation in possible:
                report.collect(evaluation.folder, repeat.evaluation_faults(evaluation))
        report.checked["repeated evaluations"] = len(possible)
        if skipped := len(scored) - len(possible):
            causes = "withheld files, another release's logic, or Python that needs --spec and --allow-code"
            report.note(f"{skipped} evaluations were not repeated: they rest on {causes}.")
        if not self.study:
            report.note("The source data was not read. To hash it again, pass --spec.")

    def _allowed_code(self, index: ArtifactIndex) -> set[str]:
        """The hashes of the plugged-in models that may run. They come from the spec, never from a bundle."""
        if not (self.study and self.allow_code):
            return set()
        steps = compile_plan(self.study, self.data).steps()
        allow_code(steps, consent=True)
        return {code_address(index, step.plugin) for step in steps if step.plugin}

    def _readings(self, index: ArtifactIndex) -> dict[str, Reading]:
        """What each store artifact of the study read, by its key."""
        if not self.study:
            return {}
        if not (record := StudyRecord.find(index, self.study.name)):
            raise InputError(f"There is no record of `{self.study.name}` in what is being verified.")
        plan = compile_plan(self.study, self.data)
        reads = (step for step in plan.steps() if step.reading and step.kind != "store")
        readings = {pin.key: step.readings[0] for step in reads if (pin := record.steps.get(step.label))}
        tested = in_order(*evaluations(plan.test.runs.values())) if plan.test else []
        later = {step.label: step.readings[0] for step in tested if step.kind == "record"}
        for entry in History(Ledger.read(index.ledger), record.study).find(Tested):
            pinned = map(index.pinned, entry.pins.values())
            readings |= {one.key: later[one.manifest.label] for one in pinned if one.manifest.label in later}
        for artifact in index.all():
            part = artifact.manifest.settings
            if (
                isinstance(part, PartSettings)
                and part.kind == "store"
                and (fit := readings.get(artifact.manifest.inputs["fit"][0].key))
            ):
                readings[artifact.key] = replace(fit, part=part.part, months=part.months)
        return readings


class _Repeat:
    def __init__(
        self, index: ArtifactIndex, gate: DataGate, readings: dict[str, Reading], code: set[str], device: str
    ) -> None:
        self.index, self.gate, self.readings, self.code, self.device = index, gate, readings, code, device
        self.permit = Permit(opened=frozenset(reading.months for reading in readings.values()))
        self._rebuilt: dict[str, Artifact] = {}

    def source_faults(self, artifact: Artifact) -> Iterator[str]:
        reading = self.readings[artifact.key]
        if self.gate.fingerprint(reading, self.permit) != artifact.manifest.data:
            yield f"the source of `{reading.source.name}` now holds other values in {reading.months}"

    def can_build(self, artifact: Artifact) -> bool:
        manifest, needs = artifact.manifest, self.index.needs(artifact)
        return (
            all(made.manifest.version == made.manifest.settings.version for made in [artifact, *needs])
            and manifest.kind != "train"
            and all(
                one.manifest.data in {None, *self.code} for one in [artifact, *needs] if one.manifest.is_model
            )
            and (manifest.data is None or manifest.is_model or artifact.key in self.readings)
            and all(_is_usable(need) or self.can_build(need) for need in needs)
        )

    def evaluation_faults(self, artifact: Artifact) -> Iterator[str]:
        def repeat(nudge: float) -> WindowStats:
            with TemporaryDirectory() as folder:
                self._run(artifact, Path(folder), nudge)
                return WindowStats.read(Path(folder) / RECORDS)

        for fault in disagreements(WindowStats.of_folds([artifact]), repeat):
            yield f"`{artifact.manifest.label}` {fault}"

    def _run(self, artifact: Artifact, out: Path, nudge: float = 0) -> None:
        manifest = artifact.manifest
        inputs = {
            role: tuple(map(self._usable, needs)) for role, needs in self.index.inputs(artifact).items()
        }
        fields = (
            self.gate.fields(self.readings[artifact.key], self.permit, manifest.data)
            if artifact.key in self.readings
            else ()
        )
        given = manifest.label, manifest.settings, out, out / "snapshots", inputs, fields
        run_job(Job(*given, device=self.device, nudge=nudge))

    def _usable(self, artifact: Artifact) -> Artifact:
        """The artifact, or a copy built from the source where a bundle withholds its files."""
        if not _is_usable(artifact) and artifact.key not in self._rebuilt:
            out = self.gate.workspace.scratch / artifact.key
            out.mkdir(parents=True, exist_ok=True)
            self._run(artifact, out)
            self._rebuilt[artifact.key] = Artifact.publish(out, out.with_suffix(".built"), artifact.manifest)
        return artifact if _is_usable(artifact) else self._rebuilt[artifact.key]


def _is_usable(artifact: Artifact) -> bool:
    """Whether the files that an evaluation reads are at hand. A network needs its selected weights alone."""
    summary = artifact.manifest.summary
    return all(
        map(
            artifact.has,
            [summary.best.file] if isinstance(summary, TrainSummary) else artifact.manifest.files,
        )
    )
