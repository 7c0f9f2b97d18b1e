"""The step that trains a network."""

from torch import nn

from studyspec.errors import StudyError
from studyspec.hashing import Json
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.job import Job
from studyspec.runtime.stores.packing import packing_for
from studyspec.runtime.stores.resident import Resident
from studyspec.runtime.stores.series import check_windows
from studyspec.runtime.training import checkpoints, surgery
from studyspec.runtime.training.curve import write_curve
from studyspec.runtime.training.determinism import deterministic, is_bit_reproducible
from studyspec.runtime.training.forecast import ForecastTask
from studyspec.runtime.training.loop import Loop
from studyspec.runtime.training.masked import MaskedTask
from studyspec.runtime.training.predictor import Predictor
from studyspec.runtime.training.selection import Validation
from studyspec.runtime.training.step import Stepper
from studyspec.runtime.training.task import Task


@deterministic()
def train(job: Job[TrainSettings]) -> Json:
    settings = job.settings
    packing = packing_for(settings.model.representation, settings.domain.grid).to(job.device)
    task: Task = (ForecastTask if settings.task == "forecast" else MaskedTask)(job, packing)
    check_windows(task.training, task.length, "left to train on")
    inputs = task.training[0].sides
    predictor = Predictor(settings, packing, inputs)
    tensors = _initialize(predictor.network, job)
    tensors |= surgery.set_boundary(predictor.network, settings.protocol.trainable)
    stepper = Stepper(task, predictor, Resident(task.training, settings.domain, packing), settings.protocol)
    loop = Loop(job, stepper, first=_continue(stepper, job) if settings.continues else 0)
    at_persistence = _check_start(loop.start(), task, job)
    launch = loop.prepare()
    loop.run(launch.step)
    return (
        _finish(loop, job)
        | launch.summary()
        | {
            "inputs": inputs,
            "tensors": tensors,
            "starts_at_persistence": at_persistence,
            "bit_reproducible": is_bit_reproducible(),
        }
    )


def _initialize(network: nn.Module, job: Job[TrainSettings]) -> Json:
    """Give the network its starting weights, and say which of them were loaded."""
    settings, parents = job.settings, job.inputs.get("parent")
    if settings.continues:
        return surgery.transplant(network, checkpoints.read_checkpoint(job.inputs["parent"][0], "last"), ())
    audit: Json = {"loaded": 0, "skipped": []}
    if parents:
        state = checkpoints.read_checkpoint(parents[0], settings.parent_selector)
        audit = surgery.transplant(network, state, settings.reinitialize)
    elif job.file:
        state = checkpoints.read_outside(job.file, settings.weights_sha256)
        audit = surgery.transplant(network, state, settings.reinitialize)
    if settings.head == "zero_output":
        surgery.zero_output(network)
    return audit


def _continue(stepper: Stepper, job: Job[TrainSettings]) -> int:
    """Take over the parent's optimizer, and return the step at which it stopped."""
    (parent,) = job.inputs["parent"]
    stepper.restore_optimizer(checkpoints.read_state(parent, checkpoints.OPTIMIZER))
    return int(parent.summary["steps"][1])


def _check_start(start: Validation, task: Task, job: Job[TrainSettings]) -> bool | None:
    """True once a zeroed head has scored exactly as persistence; None where nothing promises that."""
    if not isinstance(task, ForecastTask) or job.settings.head != "zero_output" or job.settings.continues:
        return None
    if start.pooled != task.persistence:
        raise StudyError(f"{job.label}: the output projection is zero, yet step 0 is not persistence.")
    return True


def _finish(loop: Loop, job: Job[TrainSettings]) -> Json:
    task, selectors, batch = loop.stepper.task, loop.selectors(), job.settings.protocol.batch
    write_curve(job.out / "curve.parquet", loop.first, loop.losses, loop.validations)
    checkpoints.write_state(job.out / checkpoints.OPTIMIZER, loop.stepper.optimizer_state())
    return {
        "steps": [loop.first, loop.last],
        "checkpoints": checkpoints.write_checkpoints(job.out, selectors, loop.kept),
        "selection": {
            "split": task.rule.split,
            "metric": task.rule.primary,
            "guards_passed": any(map(task.rule.admits, loop.validations[1:])),
            "diverged": len({selectors[name] for name in ("best", "loss", "rmse")}) > 1,
        },
        "windows": {"train": loop.windows, "selection": task.selection_windows},
        "sampled": loop.sampler.counts(loop.first * batch, loop.last * batch),
        "precision": loop.stepper.predictor.precision,
    }
