"""Performing one step, in whichever process it was sent to."""

import pkgutil
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from filelock import FileLock

from studyspec.audit.storage.artifacts import Artifact, Input, Manifest
from studyspec.audit.storage.provenance import Provenance
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import InputError, StudyError, is_out_of_memory
from studyspec.hashing import file_digest
from studyspec.plan.keys import BoundStep
from studyspec.plan.settings import Settings
from studyspec.plan.steps import Step, in_order
from studyspec.plan.summaries import Summary
from studyspec.runtime.execution.allocator import keeping_freed_memory
from studyspec.runtime.execution.code import allow_code, plugged_in
from studyspec.runtime.gate import DataGate, admit
from studyspec.runtime.job import Job


@dataclass(frozen=True)
class StepRequest:
    workspace: Workspace
    bound: BoundStep
    device: str
    allow_code: bool = False

    @property
    def step(self) -> Step:
        return self.bound.step

    @property
    def key(self) -> str:
        return self.bound.key


def perform(
    request: StepRequest, gate: DataGate | None = None, progress: Callable[[int, int], None] = Job.progress
) -> None:
    """Build the step's artifact, unless another process got there first."""
    workspace = request.workspace
    workspace.scratch.mkdir(exist_ok=True)
    with FileLock(workspace.scratch / f"{request.key}.lock"):
        if not workspace.has(request.key):
            _build(request, gate or DataGate(workspace, reads_again=False), progress)
        shutil.rmtree(workspace.scratch / request.key, ignore_errors=True)


def run_job(job: Job[Settings]) -> Summary:
    function: Callable[[Job[Settings]], Summary] = pkgutil.resolve_name(
        f"studyspec.runtime.{job.settings.function}"
    )
    try:
        return function(job)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise StudyError(
            f"Out of memory while trying to {job.label}. Lower `batch` or `width`, use fewer members or "
            "jobs, or take a larger device. `studyspec plan` shows what each step needs."
        ) from None


def _build(request: StepRequest, gate: DataGate, progress: Callable[[int, int], None]) -> None:
    bound, step, workspace = request.bound, request.step, request.workspace
    for reading in step.readings:
        admit(reading, bound.permit)
    _refuse_edits(bound)
    allow_code([step], request.allow_code)
    out = workspace.scratch / bound.key / "out"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    job = Job(
        label=step.label,
        settings=step.settings,
        out=out,
        snapshots=out.with_name("snapshots"),
        inputs={role: tuple(map(workspace.artifact, keys)) for role, keys in bound.inputs.items()},
        fields=gate.fields(step.reading, bound.permit, bound.data) if step.reading else (),
        units=gate.units(step.reading) if step.reading and step.kind != "store" else "",
        series_units=gate.series_units(step.reading) if step.reading else {},
        file=step.file,
        device=request.device,
        progress=progress,
    )
    started, resumed = time.perf_counter(), any(job.snapshots.glob("*"))
    with _threads_for(step), keeping_freed_memory() if step.runs_network else nullcontext():
        summary = run_job(job)
        provenance = _provenance(request.device, time.perf_counter() - started, resumed)
    Artifact.publish(out, workspace.artifacts / bound.key, _manifest(bound, job, summary, provenance))


@contextmanager
def _threads_for(step: Step) -> Iterator[None]:
    if step.takes_all_cores or not step.runs_network:
        yield
        return
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _refuse_edits(bound: BoundStep) -> None:
    """Code or a file may be edited while a long command runs, after its hash has entered the keys."""
    step = bound.step
    code = any(one.plugin and one.plugin.read() != one.plugin.sources for one in plugged_in([step]))
    if code or (step.file and step.kind == "outside" and file_digest(step.file) != bound.data):
        raise InputError(
            f"What is needed to {step.label} was edited after this command began. Execute again."
        )


def _manifest(bound: BoundStep, job: Job[Settings], summary: Summary, provenance: Provenance) -> Manifest:
    step, lineage = bound.step, in_order(bound.step)
    readings = [one.reading for one in lineage if one.reading]
    return Manifest(
        kind=step.kind,
        key=bound.key,
        identity=bound.identity,
        version=step.settings.version,
        label=step.label,
        settings=step.settings,
        data=bound.data,
        inputs={
            role: tuple(Input(key=a.key, content=a.content) for a in found)
            for role, found in job.inputs.items()
        },
        observed_months={
            part: tuple(sorted({r.months for r in readings if r.observed and r.part == part}))
            for part in ("train", "validation", "test")
        },
        synthetic=_synthetic(step),
        unknown_lineage=any(one.file for one in lineage),
        test_data_read=any(reading.part == "test" for reading in readings),
        summary=summary,
        provenance=provenance,
    )


def _synthetic(step: Step) -> bool:
    """Whether the data that the step itself sees, as opposed to its ancestors, is the simulator's."""
    readings = step.readings or [reading for need in step.needs() for reading in need.readings]
    return any(reading.source.spec.simulator for reading in readings)


def _provenance(device: str, seconds: float, resumed: bool) -> Provenance:
    torch = sys.modules.get("torch")  # a step that has no need of it does not load it
    name = torch.cuda.get_device_name(device) if torch and device != "cpu" else "cpu"
    return Provenance.now(name, torch.get_num_threads() if torch else None, seconds, resumed)
