"""Writes format1.zip: a workspace and a bundle of format 1, on a synthetic record.

Run it with commit e1f7dbe installed. The archive also holds what that release's `sql` printed, and what it
printed after going on through `final-test`.
"""

import json
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr

MODEL = """\
from torch import nn


class Mix(nn.Module):
    def __init__(self, geometry):
        super().__init__()
        self.months = nn.Linear(geometry.context, geometry.horizon)
        self.tensor_groups = {"output_projection": ("months.weight", "months.bias")}

    def forward(self, x):
        return self.months(x.movedim(1, -1)).movedim(-1, 1)
"""
SPEC = """\
studyspec: 1
study: old
title: Does a mixture of recent months help?
domain: {grid: [8, 8], lat: [-20, 20], context: 3, horizon: 3}
splits: {train: 1998..2005, validation: 2006..2008, test: 2009..2010}
stores:
  sst: {path: sst.nc, allowed_use: observed}
  sim: {simulator: {members: 2}, allowed_use: pretrain_forecast, months: 2000..2001, holdout: [sim2]}
models:
  mix: {type: "mix:Mix"}
protocols:
  quick: {steps: 40, batch: 4, lr: 1e-2, loss: {field: 1}, validate_every: 40}
rungs:
  base: {model: mix, inputs: [sim], protocol: quick, head: zero_output, select: {split: holdout}}
candidates:
  wild: {model: mix, steps: 1, lr: 3}
  net: {from: base, protocol: quick, seeds: [0, 1]}
  spare: {like: net, seed: 5}
thresholds:
  rule: {primary: {metric: rmse, min_effect: 900}}
bootstrap: {resamples: 200}
budget: 3
consultations:
  held_out: {split: holdout, reference: persistence, candidates: [base]}
  first: {reference: persistence, candidates: [wild], branches: {adopted: untaken, otherwise: stop}}
  untaken: {reference: zero, candidates: [spare]}
  second: {reference: wild, candidates: [net, lim], diagnostics: [acc]}
amendments:
  - {after: first, outcome: worse, take: second, reason: The first was a control.}
final_test: {expectation: Some skill.}
"""
QUERIES = {
    "decisions": "SELECT consultation, candidate, outcome, outcome_by_rule, post_hoc, reason FROM decisions",
    "comparisons": "SELECT consultation, candidate, reference, metric, delta, low, high FROM comparisons",
    "checkpoints": "SELECT run, selector, step, sha256 FROM checkpoints",
}


def studyspec(*arguments):
    command = [sys.executable, "-P", "-m", "studyspec", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def tables():
    return {name: json.loads(studyspec("sql", query, "--format", "json")) for name, query in QUERIES.items()}


def write_record():
    random, time = np.random.default_rng(0), np.arange("1998-01", "2011-01", dtype="datetime64[M]")
    lat, lon, state = np.linspace(-21, 21, 8), np.linspace(118, 282, 12), np.zeros(len(time))
    for month in range(1, len(time)):
        state[month] = 0.8 * state[month - 1] + 0.5 * random.normal()
    pattern = np.exp(-((lat[:, None] / 15) ** 2) - ((lon - 215) / 60) ** 2)
    values = 27 + state[:, None, None] * pattern + 0.3 * random.normal(size=(len(time), 8, 12))
    coordinates = {
        "time": time.astype("datetime64[ns]") + np.timedelta64(14, "D"),
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    field = ("time", "lat", "lon"), values.astype("f4"), {"units": "degC"}
    xr.Dataset({"sst": field}, coordinates).to_netcdf("sst.nc")


def main():
    target = Path(__file__).resolve().with_name("format1")
    with TemporaryDirectory() as folder, chdir(folder):
        write_record()
        Path("mix.py").write_text(MODEL)
        Path("study.yaml").write_text(SPEC)
        studyspec("execute", "--allow-code")
        rule = "thresholds: rule, "
        Path("study.yaml").write_text(
            SPEC.replace("reference:", f"{rule}reference:")
            .replace(f"{rule}reference: wild", "thresholds: loose, reference: wild")
            .replace("bootstrap:", "  loose: {primary: {metric: rmse}}\nbootstrap:")
        )
        studyspec("amend", "--reason", "The threshold was a typo.")
        studyspec("execute", "--allow-code")
        studyspec("bundle", "--output", "bundle.zip")
        executed = tables()
        shutil.copytree("workspace", "executed")
        studyspec("freeze")
        studyspec("final-test", "--allow-code")
        Path("printed.json").write_text(json.dumps({"executed": executed, "tested": tables()}))
        shutil.copy("workspace/ledger.jsonl", "tested.jsonl")
        for leftover in ("workspace", "executed/scratch", "executed/cache/data", "__pycache__"):
            shutil.rmtree(leftover, ignore_errors=True)
        Path("executed").rename("workspace")
        shutil.make_archive(str(target), "zip")


if __name__ == "__main__":
    main()
