"""Whole hindcasts of nine rolling folds, from a NetCDF file to intervals, beside scripts of public libraries.

Both sides are timed as processes, with their start-up. `execute` also checks the data, estimates the power,
takes about twenty statistics where the scripts take two, and writes the database, the HTML and the PDF. The
time to the verdict ends with the ledger's last entry, before those three files.
"""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median_low
from string import Template

import numpy as np

from benchmarks import ROOT
from benchmarks.measuring import Effort, Row, apart, race, speedup
from benchmarks.processes import Usage, run
from benchmarks.studies import estimates, execute, query, record
from studyspec.months import Months

STEPS = 100
OPENING = "import sys, scipy.linalg, xarray; xarray.open_dataset(sys.argv[1])"
STUDY = Template("""\
studyspec: 1
study: hindcast
title: Which forecast is better over nineteen years?
splits: {train: 1950..2001, validation: 2002..$last, folds: {scheme: rolling, months: 24}}
stores:
  sst: {path: "$path", allowed_use: observed}
thresholds:
  adoption: {primary: {metric: nino34_corr}, guards: [{metric: rmse}]}
""")
LINEAR = """\
baselines: [persistence, zero, damped_persistence, lim]
consultations:
  look: {reference: damped_persistence, candidates: [lim]}
"""
# Every other setting is the default, so `seasonal_lim` is scored too, which the script leaves out.
NETWORK = Template("""\
models:
  narrow: {type: earthformer, width: 16}
candidates:
  net: {model: narrow, steps: $steps, seeds: [0, 1, 2]}
consultations:
  look: {reference: lim, candidates: [net]}
""")


def study(effort: Effort) -> tuple[str, Path, int]:
    """The spec, the file and the number of folds."""
    folds = 9 // effort.shrink
    last = 2002 + 2 * folds
    path = apart(record, 2, Months.parse(f"1950..{last}"))
    return STUDY.substitute(last=last, path=path), path, folds


def judged(name: str, spec: str) -> tuple[Path, Usage, float]:
    """With the seconds to the verdict."""
    folder, usage = execute(name, spec)
    return folder, usage, (folder / "workspace" / "ledger.jsonl").stat().st_mtime - usage.started


def script(name: str, *arguments: object) -> tuple[Usage, dict]:
    usage = run([sys.executable, "-W", "ignore", "-m", f"benchmarks.{name}", *arguments], ROOT)
    return usage, json.loads(usage.output.splitlines()[-1])


def check_scores(folder: Path, theirs: dict[str, list[float]]) -> None:
    """The networks start from other random weights on each side, so only their mean RMSE is close."""
    for name, (correlation, rmse) in theirs.items():
        where = f"split_part(run, '#', 1) = '{name}' AND split = 'validation'"
        ours = dict(query(folder, f"SELECT metric, avg(value) FROM scores WHERE {where} GROUP BY metric"))
        np.testing.assert_allclose(ours["rmse"], rmse, rtol=0.03 if name == "net" else 1e-4, err_msg=name)
        if name not in ("net", "zero"):
            np.testing.assert_allclose(ours["nino34_corr"], correlation, atol=1e-4, err_msg=name)


def check_intervals(folder: Path, theirs: list[list[float]]) -> None:
    ours = query(folder, "SELECT percentile_low, percentile_high FROM comparisons ORDER BY metric")
    if not (abs(np.subtract(ours, theirs)) < 0.05 * np.diff(theirs)).all():
        raise RuntimeError(f"the intervals disagree: {ours} against {theirs}")


def check_network(folder: Path, path: Path) -> None:
    """Given our first fold's weights, the script must make our forecasts. `training` checks the step."""
    from safetensors.torch import load_file

    from benchmarks import linear_peer, network_peer
    from studyspec.runtime.models.earthformer.model import Earthformer

    where = "run = 'net' AND seed = 0 AND fold = 1"
    ((file,),) = query(folder, f"SELECT path FROM checkpoints WHERE {where} AND selector = 'best'")
    shape, state = (network_peer.MODEL, network_peer.GEOMETRY), load_file(folder / "workspace" / file)
    network, fold = network_peer.build_peer(*shape), next(linear_peer.folds(linear_peer.regridded(path)))
    network.load_state_dict({public: state[name] for public, name in Earthformer(*shape).aliases.items()})
    theirs = np.reshape(network_peer.Maps(fold).scored(network, fold.issued), (2, -1)).T
    ours = query(folder, f"SELECT mse, nino34_forecast FROM window_stats WHERE {where} ORDER BY issued, lead")
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)


def times(name: str, ours: Usage, verdict: float, theirs: float, peer: str, target: float) -> Iterator[Row]:
    yield speedup(f"{name}, with start-up and the PDF", ours.seconds, theirs, peer, target)
    yield speedup(f"{name}, from start-up to the verdict", verdict, theirs, peer, target)


def linear(effort: Effort) -> Iterator[Row]:
    spec, path, folds = study(effort)
    ours, theirs, name = [], [], f"Linear hindcast, {folds} folds"
    for _ in range(effort.rounds):
        ours.append(judged("linear", spec + LINEAR))
        peer, found = script("linear_peer", path)
        theirs.append(peer.seconds)
    folder, usage, verdict = sorted(ours, key=lambda one: one[1].seconds)[len(ours) // 2]
    check_scores(folder, found["scores"])
    check_intervals(folder, found["intervals"])
    yield from times(name, usage, verdict, median_low(theirs), "xarray, NumPy and `arch`", target=5)
    (floor,) = race(effort, partial(run, [sys.executable, "-c", OPENING, path], ROOT))
    yield speedup("Starting Python and opening the file", floor, median_low(theirs), "the whole script", 5)
    yield from estimates(name, spec + LINEAR, usage)


def with_network(effort: Effort) -> Iterator[Row]:
    (spec, path, folds), steps = study(effort), STEPS // effort.shrink
    spec, name = spec + NETWORK.substitute(steps=steps), f"Hindcast, {folds} folds × 3 seeds × {steps} steps"
    folder, usage, verdict = judged("hindcast", spec)
    peer, found = script("network_peer", path, steps)
    check_scores(folder, found["scores"])
    check_network(folder, path)
    yield from times(name, usage, verdict, peer.seconds, "script on the public Earthformer", target=3)
    yield from estimates(name, spec, usage)
