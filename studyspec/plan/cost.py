"""Rough time and memory of each step, for `plan` and for the time remaining."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import prod

from studyspec.language.schema.domain import Domain
from studyspec.language.schema.models import EarthformerSpec, MlpSpec
from studyspec.language.windows import member_count
from studyspec.plan.settings import (
    BaselineSettings,
    EstimatorSettings,
    EvaluateSettings,
    ModelSettings,
    ModeSettings,
    TrainSettings,
)
from studyspec.plan.steps import Step, Workload

# Seconds on two CPU cores for one window of the 24×48 grid, as a polynomial in the Earthformer's width.
_TRAINING = (0.05, 0.0013, 2.1e-5)
_PER_CALL = 0.008
_PER_SMALL_STEP = 0.002
_PER_PARAMETER = 2e-10
_PER_PLUGIN_VALUE = 5e-8  # a guess, until the model has been timed
_FORWARD_SHARE = 0.25
_PER_STORED_VALUE = 3e-8
_PER_TRANSFORMED_VALUE = 1e-7
_PER_SCORED_VALUE = 1.2e-8
_PER_SORTED_VALUE = 2e-8  # of each realization, for the field's CRPS
_PER_INDEX_VALUE = {False: 4e-7, True: 2.4e-6}  # without spread, and with it
_PER_OUTSIDE_BYTE = 8e-9  # to import a file of forecasts, and again to score it
_PER_STEP = 0.02
_PER_NETWORK, _PER_SMALL_NETWORK = 0.1, 0.01
_PER_ESTIMATOR = 0.3
_REPORTING = 2.0
_WAVELET_CHANNELS = 37
# Of a process without torch, and of one with it.
_START_SECONDS = {False: 1.0, True: 3.0}
_LIBRARY_BYTES = {False: 250e6, True: 500e6}
_BYTES_PER_VALUE = {False: 12, True: 20}
_ACTIVATION_BYTES = 8e6  # per window and unit of width

StepTime = Callable[[TrainSettings], float]
Times = Mapping[Step, float]
"""Each step's seconds, with a step after those that it needs."""


@dataclass(frozen=True)
class Estimate:
    seconds: float
    memory: float


def of_command(times: Times, workers: int = 1) -> Estimate:
    """From start-up to the report. `workers` processes share the steps that can leave the coordinator."""
    total, peak = _REPORTING + start_seconds(times) + sum(times.values()), max(map(memory, times), default=0)
    if workers == 1:
        return Estimate(total, peak)
    saved = min(spare_seconds(times), sum(times[step] for step in shared(times)) * (1 - 1 / workers))
    each, own = max(map(memory, shared(times))), _LIBRARY_BYTES[any(map(_loads_torch, times))]
    return Estimate(total + start_seconds(times) - saved, max(peak, own + workers * each))


def shared(steps: Iterable[Step]) -> list[Step]:
    """The others stay with the coordinator, which has all the threads, and the values that it has hashed."""
    return [step for step in steps if not step.takes_all_cores and step.reading is None]


def spare_seconds(times: Times) -> float:
    """What any number of workers would save: all their steps' time but the longest chain's."""
    own, ends = {step: times[step] for step in shared(times)}, dict[Step, float]()
    for step in times:
        ends[step] = own.get(step, 0) + max((ends.get(need, 0) for need in step.needs()), default=0)
    return sum(own.values()) - max(ends.values(), default=0)


def start_seconds(steps: Iterable[Step]) -> float:
    return _START_SECONDS[any(map(_loads_torch, steps))]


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
    fixed = _PER_STEP + _PER_OUTSIDE_BYTE * _outside_bytes(step)
    if windows.scored:
        return fixed + _scoring_seconds(step, timed)
    return fixed + (_PER_TRANSFORMED_VALUE if _loads_torch(step) else _PER_STORED_VALUE) * _values(step)


def memory(step: Step) -> float:
    """Bytes: the libraries, the stores that stay resident, and a batch's activations."""
    settings, libraries = step.settings, _LIBRARY_BYTES[_loads_torch(step)]
    resident = 0 if step.reading else _BYTES_PER_VALUE[_loads_torch(step)] * _values(step)
    if isinstance(settings, EvaluateSettings) and settings.spread == "field" and step.models:
        # A linear model keeps its error in every fitted window, in pieces and then joined.
        errors = len(step.inputs["fitted"][0].months) * settings.domain.horizon * prod(settings.domain.grid)
        linear = sum(isinstance(one.settings, BaselineSettings | EstimatorSettings) for one in step.models)
        resident += 4 * errors * (1 + linear)
    if not isinstance(settings, TrainSettings) or not settings.model.sees_maps:
        return libraries + (resident / 20 if isinstance(settings, ModelSettings | ModeSettings) else resident)
    width = settings.model.width if isinstance(settings.model, EarthformerSpec) else 1
    return libraries + resident + _ACTIVATION_BYTES * width * settings.protocol.batch * _size(settings)


def _loads_torch(step: Step) -> bool:
    return step.runs_network or any(one.kind == "wavelets" for one in (step, *step.needs()))


def _outside_bytes(step: Step) -> int:
    """The plan does not open a file of forecasts, so its size stands for its members and starts."""
    files = (one.file for one in (step, *step.models) if one.kind == "outside")
    return sum(file.stat().st_size for file in files if file and file.is_file())


def _scoring_seconds(step: Step, timed: StepTime) -> float:
    networks = [one.settings.options()[0] for one in step.models if isinstance(one.settings, TrainSettings)]
    forward = _FORWARD_SHARE * sum(timed(one) / one.protocol.batch for one in networks)
    each = _PER_SCORED_VALUE + _PER_TRANSFORMED_VALUE * (_loads_torch(step) and not networks)
    domain, spread = getattr(step.settings, "domain", Domain()), getattr(step.settings, "spread", None)
    each += _PER_SORTED_VALUE * _realizations(step) if spread == "field" else 0
    maps = domain.horizon if getattr(step.settings, "with_fields", True) else 1
    window = forward + each * maps * prod(domain.grid)
    window += _PER_INDEX_VALUE[bool(spread)] * domain.horizon * len(domain.scored_indices())
    loading = sum(_PER_NETWORK if one.model.sees_maps else _PER_SMALL_NETWORK for one in networks)
    return loading + window * step.workload.scored


def _realizations(step: Step) -> int:
    """Roughly. In an ensemble, a run that is no network has one for each fitted year."""
    years, combined = len(step.inputs["fitted"][0].months) // 12, getattr(step.settings, "realizations", ())
    return sum(1 if one.forecaster == "network" else years for one in combined) or 8 * bool(step.models)


def _training_seconds(settings: TrainSettings, windows: Workload, each: float) -> float:
    protocol = settings.protocol
    cadence = (
        windows.training / protocol.batch if protocol.validate_every == "epoch" else protocol.validate_every
    )
    scored = windows.scored * (2 + protocol.steps // max(cadence, 1))
    return _PER_NETWORK + each * (protocol.steps + _FORWARD_SHARE * scored / protocol.batch)


def _window_values(settings: TrainSettings) -> int:
    domain, model = settings.domain, settings.model
    each = sum(view.size for view in settings.views) or prod(domain.grid)
    return domain.context * each * (_WAVELET_CHANNELS if model.representation == "dtcwt" else 1)


def _values(step: Step) -> int:
    """Grid values of the parts that a step builds or loads."""
    if step.reading:
        sizes = [(step.reading, step.reading.months)]
    else:
        parts = [one for one in {step, *step.needs()} if one.kind in ("store", "anomalies")]
        sizes = [(part.readings[0], part.months) for part in parts]
    return sum(member_count(r.source.spec) * len(months) * prod(r.grid.grid) for r, months in sizes)


def _size(settings: TrainSettings) -> float:
    domain = settings.domain
    return domain.grid[0] * domain.grid[1] * (domain.context + domain.horizon) / (24 * 48 * 26)
