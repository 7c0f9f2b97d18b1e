"""Rough time and memory of each step, for `plan` and for the time remaining."""

from collections.abc import Callable
from math import prod

from studyspec.language.schema.domain import Domain
from studyspec.language.schema.models import EarthformerSpec, MlpSpec
from studyspec.language.windows import member_count
from studyspec.plan.settings import EstimatorSettings, ModelSettings, ModeSettings, TrainSettings
from studyspec.plan.steps import Step, Workload

# Seconds on two CPU cores for one window of the 24×48 grid, as a polynomial in the Earthformer's width.
_TRAINING = (0.05, 0.0013, 2.1e-5)
_PER_CALL = 0.008
_PER_SMALL_STEP = 0.002
_PER_PARAMETER = 2e-10
_PER_PLUGIN_VALUE = 5e-8  # a guess, until the model has been timed
_FORWARD_SHARE = 0.25
_PER_STORED_VALUE = 1.7e-7
_PER_SCORED_VALUE = 6e-8
_PER_STEP = 0.1
_PER_ESTIMATOR = 0.3
OVERHEAD = 8.0  # loading the libraries, and writing the database and the report
_WAVELET_CHANNELS = 37
_LIBRARY_BYTES = 500e6
_ACTIVATION_BYTES = 8e6  # per window and unit of width

StepTime = Callable[[TrainSettings], float]


def step_seconds(settings: TrainSettings) -> float:
    """Of one optimizer step on the reference CPU."""
    model, batch = settings.model, settings.protocol.batch
    if isinstance(model, EarthformerSpec):
        fixed, linear, square = _TRAINING
        return batch * (
            _PER_CALL + _size(settings) * (fixed + linear * model.width + square * model.width**2)
        )
    values = _window_values(settings)
    if isinstance(model, MlpSpec):
        parameters = model.width * (values + model.width * (model.layers - 1))
        return _PER_SMALL_STEP + _PER_PARAMETER * parameters * (batch + 16)
    return _PER_SMALL_STEP + _PER_PLUGIN_VALUE * values * batch


def seconds(step: Step, timed: StepTime = step_seconds) -> float:
    """`Speeds` passes the time that an optimizer step takes on the machine at hand."""
    settings, windows = step.settings, step.workload
    if isinstance(settings, TrainSettings):
        return sum(_training_seconds(option, windows, timed(option)) for option in settings.options())
    if isinstance(settings, EstimatorSettings):
        return _PER_ESTIMATOR * len(settings.options())
    if windows.scored:
        networks = (
            model.settings.options()[0] for model in step.models if isinstance(model.settings, TrainSettings)
        )
        forward = _FORWARD_SHARE * sum(timed(one) / one.protocol.batch for one in networks)
        domain = getattr(settings, "domain", Domain())
        return _PER_STEP + (forward + _PER_SCORED_VALUE * domain.horizon * prod(domain.grid)) * windows.scored
    return _PER_STEP + _PER_STORED_VALUE * _values(step)


def memory(step: Step) -> float:
    """Bytes: the libraries, the stores that stay resident, and a batch's activations."""
    settings = step.settings
    resident = 0 if step.reading else 5 * 4 * _values(step)
    if not isinstance(settings, TrainSettings) or not settings.model.sees_maps:
        return _LIBRARY_BYTES + (
            resident / 20 if isinstance(settings, ModelSettings | ModeSettings) else resident
        )
    width = settings.model.width if isinstance(settings.model, EarthformerSpec) else 1
    return _LIBRARY_BYTES + resident + _ACTIVATION_BYTES * width * settings.protocol.batch * _size(settings)


def _training_seconds(settings: TrainSettings, windows: Workload, each: float) -> float:
    protocol = settings.protocol
    cadence = (
        windows.training / protocol.batch if protocol.validate_every == "epoch" else protocol.validate_every
    )
    scored = windows.scored * (2 + protocol.steps // max(cadence, 1))
    return _PER_STEP + each * (protocol.steps + _FORWARD_SHARE * scored / protocol.batch)


def _window_values(settings: TrainSettings) -> int:
    domain, model = settings.domain, settings.model
    each = sum(view.size for view in settings.views) or prod(domain.grid)
    return domain.context * each * (_WAVELET_CHANNELS if model.representation == "dtcwt" else 1)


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
