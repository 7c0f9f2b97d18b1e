"""Error rates and power of the adoption rule, on a synthetic oscillator where the truth is known.

    python benchmarks/calibration.py [TRIALS]

prints the tables of docs/statistics.md. Every trial goes through `differences` and `decide`.
"""

import sys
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
SIZES = (35, 95, 335)
AUTOCORRELATIONS = (0.0, 0.5, 0.9, 0.95)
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


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def both(found: dict[tuple[str, str], float], event: str) -> str:
    return " / ".join(f"{100 * found[metric, event]:.1f}" for metric in METRICS)


def spread(values: Array, digits: int) -> str:
    low, middle, high = (f"{value:.{digits}f}" for value in np.quantile(values, [0.1, 0.5, 0.9]))
    return f"{middle} ({low}–{high})"


def null_table(trials: int) -> None:
    events = "excludes", "adopts", "percentile excludes", "percentile adopts"
    header("Windows", "Candidates", "Autocorrelation", *(event.capitalize() for event in events))
    for windows in SIZES:
        for candidates in (1, 4):
            for rho in AUTOCORRELATIONS:
                found = rates(null_trials(trials, windows, candidates, rho), resamples=200)
                row(windows, candidates, rho, *(both(found, event) for event in events))


def planted_table(trials: int) -> None:
    header("Windows", "Adopts", "Percentile adopts")
    for windows in SIZES:
        found = rates(planted_trials(trials, windows))
        row(windows, both(found, "adopts"), both(found, "percentile adopts"))


def power_tables(trials: int, pilots: int = 20) -> None:
    """`power` from 335-window pilots, beside the truth that direct simulation gives."""
    header("Windows", "Candidates", "Interval", "True false adoption", "Estimated")
    for windows, candidates in (35, 1), (35, 4), (95, 1):
        truth = rates(null_trials(trials, windows, candidates, 0.9), resamples=200)
        for interval, event in ("calibrated", "adopts"), ("percentile", "percentile adopts"):
            found = 100 * estimates(null_trials(pilots, 335, 1, 0.9), windows, candidates, interval)[:, 0]
            row(windows, candidates, interval, f"{100 * truth['nino34_rmse', event]:.1f}", spread(found, 1))
    header("Windows", "Reference's error", "True gain", "True power", "Estimated detectable effect")
    for windows, error in (35, 2.1), (95, 1.2), (335, 0.88):
        truth = rates(planted_trials(trials, windows, error), resamples=100)["nino34_rmse", "adopts"]
        found = estimates(planted_trials(pilots, 335, error), windows, 1, "calibrated")[:, 1]
        row(windows, error, f"{planted_gain(error):.3f}", f"{100 * truth:.1f}", spread(found, 3))


if __name__ == "__main__":
    for table in (null_table, planted_table, power_tables):
        table(int(sys.argv[1]) if sys.argv[1:] else 4000)
