"""The step that trains a network."""

from studyspec.errors import StudyError
from studyspec.plan.settings import TrainSettings
from studyspec.plan.summaries import Checkpoint, SelectionSummary, TrainSummary, WindowCounts
from studyspec.runtime.job import Job
from studyspec.runtime.models import checkpoints
from studyspec.runtime.models.determinism import deterministic, is_bit_reproducible
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.choice import representation_for
from studyspec.runtime.representations.device import DeviceSeries
from studyspec.runtime.stores.series import check_windows
from studyspec.runtime.training import surgery
from studyspec.runtime.training.curve import write_curve
from studyspec.runtime.training.forecast import ForecastTask
from studyspec.runtime.training.loop import Loop
from studyspec.runtime.training.masked import MaskedTask
from studyspec.runtime.training.selection import Validation
from studyspec.runtime.training.step import Stepper
from studyspec.runtime.training.task import Task


@deterministic()
def train(job: Job[TrainSettings]) -> TrainSummary:
    settings = job.settings
    representation = representation_for(settings.model.representation, settings.domain.grid).to(job.device)
    task: Task = (ForecastTask if settings.task == "forecast" else MaskedTask)(job, representation)
    check_windows(task.training, task.length, "left to train on")
    inputs = task.training[0].sides
    predictor = Predictor(settings, representation, inputs)
    tensors = surgery.prepare(predictor.network, settings, _starting_weights(job))
    data = DeviceSeries(task.training, settings.domain, representation)
    stepper = Stepper(task, predictor, data, settings.protocol)
    loop = Loop(job, stepper, first=_continue(stepper, job) if settings.continues else 0)
    at_persistence = _check_start(loop.start(), task, job)
    launch = loop.prepare()
    loop.run(launch.step)
    return TrainSummary(
        steps=(loop.first, loop.last),
        checkpoints=_save(loop, job),
        selection=_selection(loop),
        windows=WindowCounts(train=loop.windows, selection=task.selection_windows),
        sampled=loop.sampler.counts(
            loop.first * settings.protocol.batch, loop.last * settings.protocol.batch
        ),
        precision=predictor.precision,
        captured=launch.captured,
        eager_because=launch.because,
        inputs=inputs,
        tensors=tensors,
        starts_at_persistence=at_persistence,
        bit_reproducible=is_bit_reproducible(),
    )


def _starting_weights(job: Job[TrainSettings]) -> checkpoints.State | None:
    if parents := job.inputs.get("parent"):
        selector = "last" if job.settings.continues else job.settings.parent_selector
        return checkpoints.read_checkpoint(parents[0], selector)
    return checkpoints.read_outside(job.file, job.settings.weights_sha256) if job.file else None


def _continue(stepper: Stepper, job: Job[TrainSettings]) -> int:
    """Take over the parent's optimizer, and return the step at which it stopped."""
    (parent,) = job.inputs["parent"]
    stepper.restore_optimizer(checkpoints.read_state(parent, checkpoints.OPTIMIZER))
    return parent.summary(TrainSummary).steps[1]


def _check_start(start: Validation, task: Task, job: Job[TrainSettings]) -> bool | None:
    """True once a zeroed head has scored exactly as persistence; None where nothing promises that."""
    if not isinstance(task, ForecastTask) or job.settings.head != "zero_output" or job.settings.continues:
        return None
    if start.pooled != task.persistence:
        raise StudyError(f"{job.label}: the output projection is zero, yet step 0 is not persistence.")
    return True


def _save(loop: Loop, job: Job[TrainSettings]) -> dict[str, Checkpoint]:
    selectors = loop.selectors()
    loop.network.load_state_dict(loop.kept[selectors["best"]])
    loop.stepper.predictor.check_independence()
    write_curve(job.out / "curve.parquet", loop.first, loop.losses, loop.validations)
    checkpoints.write_state(job.out / checkpoints.OPTIMIZER, loop.stepper.optimizer_state())
    return checkpoints.write_checkpoints(job.out, selectors, loop.kept)


def _selection(loop: Loop) -> SelectionSummary:
    rule, selectors = loop.stepper.task.rule, loop.selectors()
    return SelectionSummary(
        split=rule.split,
        metric=rule.primary,
        guards_passed=any(map(rule.admits, loop.validations[1:])),
        diverged=len({selectors[name] for name in ("best", "loss", "rmse")}) > 1,
    )
