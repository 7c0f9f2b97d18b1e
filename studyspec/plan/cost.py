"""Rough time and memory of each step, for `plan` and for the time remaining."""

from dataclasses import dataclass

from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS
from studyspec.language.schema.runs import EarthformerSpec
from studyspec.plan.settings import BandAuditSettings, EvaluateSettings, TrainSettings
from studyspec.plan.steps import Step

# Seconds on two CPU cores for one window of the 24×48 grid, as a polynomial in the width.
_TRAINING = (0.05, 0.0013, 2.1e-5)
_PER_CALL = 0.008
_FORWARD_SHARE = 0.25
_PER_STORED_MONTH = 2e-4
_PER_STEP = 0.1
OVERHEAD = 8.0  # loading the libraries, and writing the database and the report
_UNKNOWN_MEMBERS = 12
_PLUGIN_WIDTH = 16
_LIBRARY_BYTES = 500e6
_ACTIVATION_BYTES = 8e6  # per window and unit of width


@dataclass(frozen=True)
class Windows:
    train: int
    selection: int
    selection_name: str = ""


def members(step: Step) -> int:
    """How many members a store's part has. A glob's are guessed."""
    assert step.reading
    names = step.reading.source.spec.member_names()
    return len(names) if names else _UNKNOWN_MEMBERS


def windows(step: Step) -> Windows:
    """The windows that a training step draws from, and those that it selects on."""
    settings = step.settings
    assert isinstance(settings, TrainSettings)
    counts = [_store_windows(step, part) for part in step.inputs["train"][: None if settings.pooled else 1]]
    split = "holdout" if settings.task == "masked" else settings.protocol.select.split
    name = {"holdout": "held-out", "train_tail": "train-tail"}.get(split, split)
    return Windows(sum(count.train for count in counts), sum(count.selection for count in counts), name)


def seconds(step: Step) -> float:
    """On the reference CPU. `Speeds` scales it to the machine at hand."""
    settings = step.settings
    if isinstance(settings, TrainSettings):
        protocol, count = settings.protocol, windows(step)
        cadence = (
            count.train / protocol.batch if protocol.validate_every == "epoch" else protocol.validate_every
        )
        scored = count.selection * (2 + protocol.steps // max(cadence, 1))
        return _PER_STEP + _window_seconds(settings) * (
            protocol.steps * protocol.batch + _FORWARD_SHARE * scored
        )
    networks = [s.settings for s in step.inputs.get("model", ()) if isinstance(s.settings, TrainSettings)]
    forward = _FORWARD_SHARE * sum(map(_window_seconds, networks))
    if isinstance(settings, EvaluateSettings | BandAuditSettings):
        return _PER_STEP + (forward + 5 * _PER_STORED_MONTH) * _scored_windows(step, settings)
    return _PER_STEP + _PER_STORED_MONTH * _values(step) / (24 * 48)


def memory(step: Step) -> float:
    """Bytes: the libraries, the stores that stay resident, and a batch's activations."""
    settings = step.settings
    resident = 0 if step.reading else 5 * 4 * _values(step)
    if isinstance(settings, TrainSettings):
        return (
            _LIBRARY_BYTES
            + resident
            + _ACTIVATION_BYTES * _width(settings) * settings.protocol.batch * _size(settings)
        )
    return _LIBRARY_BYTES + resident


def _store_windows(step: Step, part: Step) -> Windows:
    settings = step.settings
    assert isinstance(settings, TrainSettings) and part.reading
    domain, months = settings.domain, len(part.reading.months)
    held = len(set(settings.holdout) & set(part.reading.source.spec.holdout))
    training = members(part) - held
    if settings.task == "masked":
        tail = domain.masked_tail(part.reading.months)
        return Windows(
            training * (months - tail - domain.context + 1), training * (tail - domain.context + 1)
        )
    whole, split = domain.windows(part.reading.months), settings.protocol.select.split
    if split == "train_tail":
        tail_windows = domain.windows(part.reading.months.tail(TRAIN_TAIL_MONTHS))
        return Windows(training * (whole - TRAIN_TAIL_MONTHS), training * tail_windows)
    if split == "holdout":
        return Windows(training * whole, held * whole)
    return Windows(whole, domain.windows(step.inputs["validation"][0].readings[0].months))


def _scored_windows(step: Step, settings: EvaluateSettings | BandAuditSettings) -> int:
    part = (step.inputs.get("scored") or step.inputs["train"])[0]
    split = settings.split if isinstance(settings, EvaluateSettings) else "train"
    months = part.readings[0].months
    count = len(settings.holdout) if split == "holdout" else members(part) - len(settings.holdout)
    return count * settings.domain.windows(
        months.tail(TRAIN_TAIL_MONTHS) if split == "train_tail" else months
    )


def _values(step: Step) -> int:
    """Grid values of the parts that a step builds or loads."""
    parts = [step] if step.reading else [need for need in step.needs() if need.kind == "store"]
    readings = [(part, part.readings[0]) for part in parts]
    return sum(members(part) * len(r.months) * r.grid.grid[0] * r.grid.grid[1] for part, r in readings)


def _size(settings: TrainSettings) -> float:
    domain = settings.domain
    return domain.grid[0] * domain.grid[1] * (domain.context + domain.horizon) / (24 * 48 * 26)


def _window_seconds(settings: TrainSettings) -> float:
    fixed, linear, square = _TRAINING
    return _PER_CALL + _size(settings) * (fixed + linear * _width(settings) + square * _width(settings) ** 2)


def _width(settings: TrainSettings) -> int:
    """A plugged-in model's cost is unknown; the workspace's measured speed soon corrects the guess."""
    return settings.model.width if isinstance(settings.model, EarthformerSpec) else _PLUGIN_WIDTH
