"""Performing one step, in whichever process it was sent to."""

import pkgutil
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from filelock import FileLock

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.provenance import software
from studyspec.audit.workspace import Workspace
from studyspec.errors import InputError, StudyError
from studyspec.hashing import Json
from studyspec.plan.settings import Settings
from studyspec.plan.steps import Step, in_order
from studyspec.runtime.execution.code import allow_code
from studyspec.runtime.execution.devices import is_out_of_memory
from studyspec.runtime.job import Job
from studyspec.runtime.stores.door import Door

# Named, not imported, so that a plan with nothing to do never loads torch.
LOGIC = {
    "fit": "stores.build:fit_store",
    "store": "stores.build:build_part",
    "train": "training.train:train",
    "lim": "models.lim:fit_lim",
    "outside": "outside.hindcasts:import_hindcasts",
    "evaluate": "evaluation.evaluate:evaluate",
    "band_audit": "evaluation.diagnostics.band_audit:band_audit",
    "distribution_shift": "evaluation.diagnostics.shift:distribution_shift",
    "power": "evaluation.power:estimate_power",
}


@dataclass(frozen=True)
class Order:
    """A step with its addresses bound."""

    workspace: Workspace
    step: Step
    key: str
    identity: str
    data: str | None
    inputs: dict[str, list[str]]
    device: str
    allow_code: bool = False


def perform(
    order: Order, door: Door | None = None, progress: Callable[[int, int], None] = Job.progress
) -> None:
    """Build the step's artifact, unless another process got there first."""
    workspace = order.workspace
    workspace.scratch.mkdir(exist_ok=True)
    with FileLock(workspace.scratch / f"{order.key}.lock"):
        if not workspace.has(order.key):
            _build(order, door or Door(workspace, Ledger(workspace.ledger)), progress)
        shutil.rmtree(workspace.scratch / order.key, ignore_errors=True)


def _build(order: Order, door: Door, progress: Callable[[int, int], None]) -> None:
    step, workspace = order.step, order.workspace
    door.admit(step, order.identity)
    _refuse_edits(order)
    allow_code([step], order.allow_code)
    out = workspace.scratch / order.key / "out"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    job = Job(
        label=step.label,
        settings=step.settings,
        out=out,
        snapshots=out.with_name("snapshots"),
        inputs={role: tuple(map(workspace.artifact, keys)) for role, keys in order.inputs.items()},
        fields=door.fields(step.reading, order.data) if step.reading and order.data else (),
        file=step.file,
        device=order.device,
        progress=progress,
    )
    logic = pkgutil.resolve_name(f"studyspec.runtime.{LOGIC[step.kind]}")
    started, resumed = time.perf_counter(), any(job.snapshots.glob("*"))
    summary = _within_memory(lambda: logic(job), step)
    provenance = _provenance(order, time.perf_counter() - started) | {"resumed": resumed}
    description = _description(order, job) | {"summary": summary, "provenance": provenance}
    Artifact.publish(out, workspace.artifacts / order.key, description)


def _refuse_edits(order: Order) -> None:
    """Code or a file may be edited while a long command runs, after its hash has entered the keys."""
    models = zip(order.step.inputs.get("model", ()), order.inputs.get("model", ()), strict=True)
    hashed = [(step, order.workspace.artifact(key).manifest["data"]) for step, key in models if step.plugin]
    for step, expected in [(order.step, order.data), *hashed]:
        if not step.reading and step.imported_hash() != expected:
            raise InputError(
                f"What is needed to {step.label} was edited after this command began. Execute again."
            )


def _within_memory(run: Callable[[], Json], step: Step) -> Json:
    try:
        return run()
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise StudyError(
            f"Out of memory while trying to {step.label}. Lower `batch` or `width`, use fewer members or "
            "jobs, or take a larger device. `studyspec plan` shows what each step needs."
        ) from None


def _description(order: Order, job: Job[Settings]) -> Json:
    step = order.step
    lineage = in_order(step)
    observed = [s.reading for s in lineage if s.reading and not s.reading.source.spec.simulated]
    return {
        "kind": step.kind,
        "key": order.key,
        "identity": order.identity,
        "version": step.settings.version,
        "label": step.label,
        "settings": step.settings.model_dump(mode="json"),
        "data": order.data,
        "inputs": {
            role: [{"key": artifact.key, "content": artifact.content} for artifact in artifacts]
            for role, artifacts in job.inputs.items()
        },
        "observed_months": {
            part: sorted({str(reading.months) for reading in observed if reading.part == part})
            for part in ("train", "validation", "test")
        },
        "synthetic": _synthetic(step),
        "unknown_lineage": any(s.file for s in lineage),
        "test_data_read": any(s.reading and s.reading.part == "test" for s in lineage),
    }


def _synthetic(step: Step) -> bool:
    """Whether the data that the step itself sees, as opposed to its ancestors, is the simulator's."""
    readings = step.readings or [reading for need in step.needs() for reading in need.readings]
    return any(reading.source.spec.simulator for reading in readings)


def _provenance(order: Order, seconds: float) -> Json:
    import torch

    return software() | {
        "device": "cpu" if order.device == "cpu" else torch.cuda.get_device_name(order.device),
        "threads": torch.get_num_threads(),
        "seconds": round(seconds, 3),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
    }
