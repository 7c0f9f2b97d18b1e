"""The step that trains a network, or each option of its sweep."""

import shutil
from dataclasses import replace

from studyspec.audit.storage.files import write_text
from studyspec.errors import StudyError
from studyspec.hashing import Json
from studyspec.language import sweeps
from studyspec.plan.settings import TrainSettings
from studyspec.plan.summaries import Checkpoint, SelectionSummary, TrainSummary, Trial, WindowCounts
from studyspec.runtime.job import Job
from studyspec.runtime.models import checkpoints
from studyspec.runtime.models.determinism import deterministic, is_bit_reproducible
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.representations.device import DeviceSeries
from studyspec.runtime.stores.series import check_windows
from studyspec.runtime.training import surgery
from studyspec.runtime.training.curve import write_curve
from studyspec.runtime.training.data import inherited_option
from studyspec.runtime.training.forecast import ForecastTask
from studyspec.runtime.training.loop import Loop
from studyspec.runtime.training.masked import MaskedTask
from studyspec.runtime.training.selection import Rule, Validation
from studyspec.runtime.training.step import Stepper
from studyspec.runtime.training.task import Task


def train(job: Job[TrainSettings]) -> TrainSummary:
    inherited = inherited_option(job)
    if job.settings.vary:
        return _sweep(job, inherited)
    summary = _train(replace(job, settings=job.settings.with_option(inherited)))
    return summary.model_copy(update={"chosen": inherited})


def _sweep(job: Job[TrainSettings], inherited: Json) -> TrainSummary:
    """Each option trains in a folder that outlives a crash, and the winner's files become the artifact."""
    options = [inherited | option for option in sweeps.options(job.settings.vary)]
    found = [_train_option(job, option, n, len(options)) for n, option in enumerate(options)]
    rule = Rule.of(job.settings, found[0].selection.persistence)
    winner = rule.winner([summary.selection.scores for summary in found])
    shutil.copytree(job.snapshots / f"option{winner}" / "out", job.out, dirs_exist_ok=True)
    scores = (summary.selection.scores[rule.primary] for summary in found)
    trials = tuple(Trial(option=option, score=score) for option, score in zip(options, scores, strict=True))
    return found[winner].model_copy(update={"chosen": options[winner], "trials": trials})


def _train_option(job: Job[TrainSettings], option: Json, number: int, count: int) -> TrainSummary:
    folder = job.snapshots / f"option{number}"
    if not (finished := folder / "summary.json").is_file():
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir(parents=True)
        own = replace(
            job,
            label=f"{job.label} with {sweeps.in_words(option)}",
            settings=job.settings.with_option(option),
            out=folder / "out",
            snapshots=folder,
            progress=lambda done, total: job.progress(number * total + done, count * total),
        )
        write_text(finished, _train(own).model_dump_json())
    return TrainSummary.model_validate_json(finished.read_bytes())


@deterministic()
def _train(job: Job[TrainSettings]) -> TrainSummary:
    settings, codec = job.settings, Codec.of(job.settings, job.inputs, job.device)
    task: Task = (ForecastTask if settings.task == "forecast" else MaskedTask)(job, codec)
    check_windows(task.training, task.length, "left to train on")
    inputs, predictor = task.training[0].sides, Predictor(settings, codec)
    tensors = surgery.prepare(predictor.network, settings, _starting_weights(job))
    data = DeviceSeries(task.training, settings.domain, codec)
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
    if not task.codec.predicts_change:  # it starts at zero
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
        guards_passed=any(map(rule.admits, loop.validations[1:] or loop.validations)),
        diverged=len({selectors[name] for name in ("best", "loss", "rmse")}) > 1,
        scores=next(one.pooled for one in loop.validations if one.step == selectors["best"]),
        persistence=rule.guards,
    )
