"""The tables of docs/calibration.md: how often intervals miss, and what the rule and `power` make of them.

python -m benchmarks.calibration --data DIR [TABLE ...]

DIR holds `cmip6/*.nc` and `ersst/*.nc`.
"""

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import skew

from benchmarks.coverage import Starts, dressed, misses
from benchmarks.forecasters import FORECASTERS, Record, hindcast
from benchmarks.oscillator import (
    METRICS,
    estimates,
    null_trials,
    planted_gain,
    planted_trials,
    rates,
    skewed,
    years_needed,
)
from studyspec.audit.statistics.records import Array, WindowStats

# The division was fixed before any interval was tried. No modelling centre and no pair is on both sides.
RECORDS = {"tuning": ("CESM2", "GISS", "MCM"), "held-back": ("E3SM", "GFDL", "MRI", "ersst")}
PAIRS = {
    "tuning": (
        ("LIM", "persistence"),
        ("regression", "LIM"),
        ("analog", "LIM"),
        ("seasonal regression", "regression"),
        ("regression", "damped persistence"),
        ("lagged regression", "small LIM"),
        ("analog", "persistence"),
    ),
    "held-back": (
        ("seasonal LIM", "LIM"),
        ("LIM", "damped persistence"),
        ("analog", "regression"),
        ("autoregression", "persistence"),
        ("lagged regression", "regression"),
        ("seasonal regression", "analog"),
        ("seasonal LIM", "persistence"),
    ),
}
LONG = *map(Starts, (35, 95, 235, 466)), Starts(19, 1), Starts(40, 1), Starts(19, 3)
SHORT = *map(Starts, (7, 12, 18, 24, 30)), *(Starts(years, each) for each in (1, 3) for years in (3, 4, 5, 8))
SIZES, TRIALS = (35, 95, 335), 2000


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


@cache
def hindcasts(data: Path, side: str) -> list[dict[str, WindowStats]]:
    """For each record, the forecasts that its side's pairs need."""
    paths = sorted(path for folder in ("cmip6", "ersst") for path in (data / folder).glob("*.nc"))
    records = [Record.read(path) for path in paths if path.name.startswith(RECORDS[side])]
    if not records:
        raise SystemExit(f"{data} has no {side} records in cmip6/ and ersst/")
    names = {name for pair in PAIRS[side] for name in pair}
    return [{name: dressed(hindcast(record, FORECASTERS[name])) for name in names} for record in records]


def by_pair(data: Path, side: str, metric: str, starts: Starts, versions: Sequence[int]) -> Array:
    """(version, [too high, too low, width], pair), as means over the records."""
    found = [
        [misses(runs[ours], runs[theirs], metric, starts, versions) for ours, theirs in PAIRS[side]]
        for runs in hindcasts(data, side)
    ]
    return np.mean(found, axis=0).transpose(1, 2, 0)


def missed(found: Array) -> str:
    sides = 100 * found[:2]
    return f"{sides.sum(axis=0).mean():.1f} / {sides.sum(axis=0).max():.1f} / {sides.max():.1f}"


def coverage_table(data: Path, side: str, metrics: Sequence[str]) -> None:
    header("Metric", "Windows", "Version 2", "Version 1", "Width")
    for metric in metrics:
        for starts in LONG:
            new, old = by_pair(data, side, metric, starts, (2, 1))
            row(f"`{metric}`", starts, missed(new), missed(old), f"{np.mean(new[2] / old[2]):.2f}")


def short_table(data: Path, side: str) -> None:
    """A miss on one side is what adopts a candidate that is no better."""
    header("Windows", *(f"`{metric}`" for metric in METRICS))
    for starts in SHORT:
        row(starts, *(missed(by_pair(data, side, metric, starts, (2,))[0]) for metric in METRICS))


def skewed_table() -> None:
    header("Skewness", "Windows", *(f"`{metric}`, version {v}" for metric in METRICS for v in (2, 1)))
    for strength in 0.1, 0.2:
        runs = skewed(3000, strength)
        for starts in Starts(35), Starts(95), Starts(466):
            found = 100 * np.vstack([misses(*runs, metric, starts, (2, 1))[:, :2] for metric in METRICS])
            cells = (f"{sides.sum():.1f} / {sides.max():.1f}" for sides in found)
            row(f"{skew(runs[0].column('nino34_observed'), None):.1f}", starts, *cells)


def both(found: dict[tuple[str, str], float], event: str) -> str:
    return " / ".join(f"{100 * found[metric, event]:.1f}" for metric in METRICS)


def spread(values: Array, digits: int) -> str:
    low, middle, high = (f"{value:.{digits}f}" for value in np.quantile(values, [0.1, 0.5, 0.9]))
    return f"{middle} ({low}–{high})"


def null_table(trials: int) -> None:
    events = "excludes", "adopts", "percentile excludes", "percentile adopts"
    header("Windows", "Candidates", "Autocorrelation", *(event.capitalize() for event in events))
    for windows in SIZES:
        for candidates, rho in (1, 0.0), (1, 0.95), (4, 0.95):
            found = rates(null_trials(trials, windows, candidates, rho), resamples=200)
            row(windows, candidates, rho, *(both(found, event) for event in events))


def planted_table(trials: int) -> None:
    header("Windows", "Adopts", "Percentile adopts")
    for windows in SIZES:
        found = rates(planted_trials(trials, windows), resamples=200)
        row(windows, both(found, "adopts"), both(found, "percentile adopts"))


def power_tables(trials: int, pilots: int = 20) -> None:
    """`power` from 335-window pilots, beside the truth that direct simulation gives."""
    header("Windows", "Candidates", "Interval", "True false adoption", "Estimated")
    for windows, candidates in (35, 1), (35, 4), (95, 1):
        truth = rates(null_trials(trials, windows, candidates, 0.9), resamples=200)
        for interval, event in ("calibrated", "adopts"), ("percentile", "percentile adopts"):
            found = 100 * estimates(null_trials(pilots, 335, 1, 0.9), windows, candidates, interval)[:, 0]
            row(windows, candidates, interval, f"{100 * truth['nino34_rmse', event]:.1f}", spread(found, 1))
    header("Windows", "Reference's error", "True gain", "True power", "Detectable effect", "Years needed")
    for windows, error in (35, 2.55), (95, 1.31), (335, 0.895):
        truth = rates(planted_trials(trials, windows, error), resamples=100)["nino34_rmse", "adopts"]
        found = estimates(planted_trials(pilots, 335, error), windows, 1, "calibrated")[:, 1]
        gain = planted_gain(error)
        years = years_needed(planted_trials(pilots, 335, error), gain)
        row(windows, error, f"{gain:.3f}", f"{100 * truth:.1f}", spread(found, 3), spread(years, 0))


def main() -> None:
    tables = {
        "index": lambda: coverage_table(chosen.data, chosen.side, METRICS),
        "crps": lambda: coverage_table(chosen.data, chosen.side, ("nino34_crps",)),
        "field": lambda: coverage_table(chosen.data, chosen.side, ("rmse", "acc")),
        "short": lambda: short_table(chosen.data, chosen.side),
        "skewed": skewed_table,
        "null": lambda: null_table(TRIALS),
        "planted": lambda: planted_table(TRIALS),
        "power": lambda: power_tables(TRIALS),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"{', '.join(tables)}; default: all")
    parser.add_argument("--data", type=Path, default=Path("data"), metavar="DIR")
    parser.add_argument("--side", choices=list(RECORDS), default="held-back")
    chosen = parser.parse_args()
    if unknown := set(chosen.tables) - set(tables):
        parser.error(f"there is no table {min(unknown)}")
    for name in chosen.tables or tables:
        tables[name]()


if __name__ == "__main__":
    main()
