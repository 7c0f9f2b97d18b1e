"""How the commands that read a workspace grow with its runs. The workspaces are kept in build/bench/."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import ROOT
from benchmarks.measuring import Effort, Row, growth, race, speedup
from benchmarks.processes import RELEASE, Program, release, studyspec
from benchmarks.studies import query

RUNS, PER_LOOK = 500, 10
REPORT_TARGETS = {50: 3, 500: 5}
STUDY = """\
studyspec: 1
study: many
title: Which of many small networks beat persistence?
domain: {grid: [8, 16], lat: [-20, 20], context: 4, horizon: 4}
splits: {train: 1997..2005, validation: 2006..2009, test: 2010..2013}
stores:
  sst: {simulator: {}, allowed_use: observed}
models:
  tiny: {type: "small_conv:SmallConv", channels: 1, layers: 1, representation: grid}
protocols:
  quick: {steps: 2, lr: 1e-3, loss: {field: 1}}
thresholds:
  adoption: {primary: {metric: rmse}}
bootstrap: {resamples: 1000}
"""
COMMANDS = {
    "sql": ("SELECT run, avg(mse) FROM window_stats GROUP BY run",),
    "report": (),
    "verify": (),
}


def study(runs: int) -> str:
    """A chain of consultations, each with its own candidates."""
    looks = runs // PER_LOOK
    lines = [f"budget: {looks}", "candidates:"]
    lines += [f"  net{run}: {{model: tiny, protocol: quick, seed: {run}}}" for run in range(runs)]
    lines.append("consultations:")
    for look in range(looks):
        candidates = ", ".join(f"net{look * PER_LOOK + place}" for place in range(PER_LOOK))
        then = f"look{look + 1}" if look + 1 < looks else "stop"
        contest = f"reference: persistence, candidates: [{candidates}]"
        lines.append(f"  look{look}: {{{contest}, branches: {{otherwise: {then}}}}}")
    return STUDY + "\n".join(lines) + "\n"


def executed(runs: int, program: Program = studyspec) -> Path:
    folder = ROOT / "build" / "bench" / f"{runs}-runs{'-release' if program is release else ''}"
    if (done := folder / "executed").exists() and program is release:  # it never changes
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "specs" / "small_conv.py", folder)
    (folder / "study.yaml").write_text(study(runs))
    program(folder, "execute", "--allow-code", "--device", "cpu", OMP_NUM_THREADS="1")
    done.touch()
    return folder


def rows(effort: Effort) -> Iterator[Row]:
    many = RUNS // effort.shrink
    folders = executed(many), executed(many // 10)
    for name, arguments in COMMANDS.items():
        seconds = race(effort, *(partial(studyspec, folder, name, *arguments) for folder in folders))
        yield growth(f"`{name}`, {many} runs", *seconds, f"{many // 10} runs", limit=10)


def reports(effort: Effort) -> Iterator[Row]:
    """Each version reports a workspace that it executed itself, untimed. Ours holds two more baselines."""
    for size, target in REPORT_TARGETS.items():
        runs = size // effort.shrink
        with ThreadPoolExecutor() as pool:
            ours, theirs = pool.map(partial(executed, runs), (studyspec, release))
        values = "SELECT candidate_value, reference_value FROM comparisons ORDER BY candidate, metric"
        np.testing.assert_allclose(query(ours, values), query(theirs, values), rtol=1e-3)
        seconds = studyspec(ours, "report").seconds, release(theirs, "report").seconds
        yield speedup(f"`report`, {runs} runs", *seconds, f"commit {RELEASE}", target)
