"""Rough time and memory of each step, for `plan` and for the time remaining."""

from math import prod

from studyspec.language.schema.models import EarthformerSpec
from studyspec.language.windows import member_count
from studyspec.plan.settings import TrainSettings
from studyspec.plan.steps import Step

# Seconds on two CPU cores for one window of the 24×48 grid, as a polynomial in the width.
_TRAINING = (0.05, 0.0013, 2.1e-5)
_PER_CALL = 0.008
_FORWARD_SHARE = 0.25
_PER_STORED_MONTH = 2e-4
_PER_STEP = 0.1
OVERHEAD = 8.0  # loading the libraries, and writing the database and the report
_PLUGIN_WIDTH = 16
_LIBRARY_BYTES = 500e6
_ACTIVATION_BYTES = 8e6  # per window and unit of width


def seconds(step: Step) -> float:
    """On the reference CPU. `Speeds` scales it to the machine at hand."""
    settings, windows = step.settings, step.workload
    if isinstance(settings, TrainSettings):
        protocol = settings.protocol
        epoch = windows.training / protocol.batch
        cadence = epoch if protocol.validate_every == "epoch" else protocol.validate_every
        scored = windows.scored * (2 + protocol.steps // max(cadence, 1))
        return _PER_STEP + _window_seconds(settings) * (
            protocol.steps * protocol.batch + _FORWARD_SHARE * scored
        )
    if windows.scored:
        networks = [s.settings for s in step.inputs.get("model", ()) if isinstance(s.settings, TrainSettings)]
        forward = _FORWARD_SHARE * sum(map(_window_seconds, networks))
        return _PER_STEP + (forward + 5 * _PER_STORED_MONTH) * windows.scored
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


def _values(step: Step) -> int:
    """Grid values of the parts that a step builds or loads."""
    if step.reading:
        sizes = [(step.reading, step.reading.months)]
    else:
        parts = [one for one in (step, *step.needs()) if one.kind in ("store", "anomalies")]
        sizes = [(part.readings[0], part.months) for part in parts]
    return sum(member_count(r.source.spec) * len(months) * prod(r.grid.grid) for r, months in sizes)


def _size(settings: TrainSettings) -> float:
    domain = settings.domain
    return domain.grid[0] * domain.grid[1] * (domain.context + domain.horizon) / (24 * 48 * 26)


def _window_seconds(settings: TrainSettings) -> float:
    fixed, linear, square = _TRAINING
    return _PER_CALL + _size(settings) * (fixed + linear * _width(settings) + square * _width(settings) ** 2)


def _width(settings: TrainSettings) -> int:
    """A plugged-in model's cost is unknown; the workspace's measured speed soon corrects the guess."""
    return settings.model.width if isinstance(settings.model, EarthformerSpec) else _PLUGIN_WIDTH
