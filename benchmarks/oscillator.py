"""Synthetic oscillators, where the truth is known. Every trial goes through `differences` and `decide`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import expm, solve_discrete_lyapunov

from studyspec.audit.statistics.decisions import decide
from studyspec.audit.statistics.intervals import differences
from studyspec.audit.statistics.power import power
from studyspec.audit.statistics.records import Array, WindowStats
from studyspec.audit.statistics.scores import Scorer
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Bootstrap, Primary, Thresholds
from studyspec.months import month_name

DOMAIN = Domain()
METRICS = ("nino34_corr", "nino34_rmse")
RULES = {metric: Thresholds(primary=Primary(metric=metric)) for metric in METRICS}
ERROR, PLANTED_ERROR, PLANTED_AUTOCORRELATION = 0.6, 1.5, 0.5

OMEGA = 2 * np.pi / 48
STEP = expm(np.array([[-0.15, OMEGA], [-OMEGA, 0.0]]))
NOISE = np.diag([0.25, 0.15])
SPREAD = solve_discrete_lyapunov(STEP, NOISE**2)
PROPAGATOR = np.stack([np.linalg.matrix_power(STEP, lead + 1)[0] for lead in range(DOMAIN.horizon)], axis=1)


def autoregression(step: Array, noise: Array, spread: Array, draws: Array) -> Array:
    """Stationary series of a two-component state, from standard normal draws as (month, trial, 2)."""
    series = draws @ noise
    series[0] = draws[0] @ np.linalg.cholesky(spread).T
    for month in range(1, len(series)):
        series[month] += series[month - 1] @ step.T
    return series


def simulate(
    trials: int, windows: int, errors: Sequence[float], autocorrelation: float, seed: int = 0
) -> Iterator[list[WindowStats]]:
    """Per trial, one run for each forecaster: it propagates the state plus its own AR(1) error."""
    rng, unit = np.random.default_rng([seed, windows]), np.eye(2)
    draws = rng.standard_normal((windows + DOMAIN.horizon, trials, 2))
    state = autoregression(STEP, NOISE, SPREAD, draws) / np.sqrt(SPREAD[0, 0])
    ar1 = autocorrelation * unit, np.sqrt(1 - autocorrelation**2) * unit, unit
    starts = [
        state[:windows] + error * autoregression(*ar1, rng.standard_normal((windows, trials, 2)))
        for error in errors
    ]
    issued = tuple(map(month_name, range(windows)))
    targets = np.add.outer(np.arange(windows), np.arange(DOMAIN.horizon) + 1)
    for trial in range(trials):
        truth = {"nino34_observed": state[targets, trial, 0][None]}
        yield [
            WindowStats(
                ("synthetic",), issued, truth | {"nino34_forecast": start[None, :, trial] @ PROPAGATOR}
            )
            for start in starts
        ]


def rates(trials: Iterator[list[WindowStats]], resamples: int = 500) -> dict[tuple[str, str], float]:
    """By metric and event, its share of trials. The first run is the reference; any other can cause it."""
    events = defaultdict(list)
    for seed, (reference, *candidates) in enumerate(trials):
        bootstrap, rivals = Bootstrap(resamples=resamples, seed=seed), dict.fromkeys(METRICS, len(candidates))
        results = [differences([run], [reference], METRICS, DOMAIN, bootstrap, rivals) for run in candidates]
        for metric in METRICS:
            found = [result[metric] for result in results]
            outcomes = [decide(one, (), RULES[metric], bootstrap.interval, DOMAIN).outcome for one in found]
            events[metric, "excludes"].append(any(one.verdict != "unresolved" for one in found))
            events[metric, "adopts"].append("adopted" in outcomes)
            verdicts = {one.percentile_verdict for one in found}
            events[metric, "percentile excludes"].append(verdicts != {"unresolved"})
            events[metric, "percentile adopts"].append("better" in verdicts)
    return {event: float(np.mean(happened)) for event, happened in events.items()}


def null_trials(trials: int, windows: int, candidates: int, rho: float) -> Iterator[list[WindowStats]]:
    return simulate(trials, windows, [ERROR] * (1 + candidates), rho)


def planted_trials(trials: int, windows: int, error: float = PLANTED_ERROR) -> Iterator[list[WindowStats]]:
    return simulate(trials, windows, [error, ERROR], PLANTED_AUTOCORRELATION)


def planted_gain(error: float) -> float:
    """The true gain in index RMSE over a reference with that error, from one very long record."""
    ((reference, candidate),) = planted_trials(1, 50_000, error)
    rmse = Scorer.of("nino34_rmse", DOMAIN)
    return rmse.value(reference) - rmse.value(candidate)


def estimates(pilots: Iterator[list[WindowStats]], windows: int, candidates: int, interval: str) -> Array:
    """What `power` says from each pilot, as (pilot, [false adoption, detectable effect]) in index RMSE."""
    design = windows, candidates, RULES["nino34_rmse"], Bootstrap(interval=interval), DOMAIN
    found = [power(pilot, other, *design) for other, pilot in pilots]
    return np.array([(one.false_adoption, one.detectable_effect) for one in found])


def years_needed(pilots: Iterator[list[WindowStats]], gain: float) -> Array:
    """What `power` says from each pilot, for that gain in index RMSE."""
    rule = Thresholds(primary=Primary(metric="nino34_rmse", min_effect=gain))
    return np.array([power(*runs, 35, 1, rule, Bootstrap(), DOMAIN).years_needed for runs in pilots])


def skewed(years: int, strength: float, seed: int = 0) -> list[WindowStats]:
    """A damped linear forecast and persistence, of an oscillator like ENSO.

    It grows in one season, and its noise gains `strength` when it is warm, so warm events are larger.
    """
    months = 12 * years + DOMAIN.horizon
    state, draws = np.zeros((months, 2)), np.random.default_rng(seed).standard_normal((months, 2))
    for month in range(1, months):
        index = state[month - 1, 0]
        state[month] = STEP @ state[month - 1] + NOISE @ draws[month]
        growth = 0.15 * np.sin(2 * np.pi * month / 12) * index
        state[month, 0] += growth + strength * np.clip(index, 0, 3) * draws[month, 0]
    starts, issued = state[: 12 * years], tuple(map(month_name, range(12 * years)))
    observed = state[np.add.outer(np.arange(12 * years), np.arange(DOMAIN.horizon) + 1), 0]
    return [
        WindowStats(("synthetic",), issued, {"nino34_observed": observed[None], "nino34_forecast": f[None]})
        for f in (starts @ PROPAGATOR, np.repeat(starts[:, :1], DOMAIN.horizon, axis=1))
    ]
