"""Running the command line as a user would, and small studies to run it on."""

import html
import io
import json
import re
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from studyspec.cli import main

# An 8×16 grid and short windows keep a whole study to a second or two.
HEADER = """\
studyspec: 1
study: tiny
title: Is the network better?
domain: {grid: [8, 16], lat: [-20, 20], context: 4, horizon: 4}
splits: {train: 1991..2005, validation: 2006..2009, test: 2010..2013}
models:
  small: {type: earthformer, width: 16, dropout: 0.1}
protocols:
  quick: {steps: 6, lr: 1e-3, loss: {field: 1}, validate_every: 3}
thresholds:
  adoption:
    primary: {metric: rmse, min_effect: 0.001}
    guards: [{metric: window_acc, max_regression: 0.5}]
bootstrap: {resamples: 200}
baselines: [persistence, zero, lim]
"""
SIMULATED = "stores:\n  sst: {simulator: {}, allowed_use: observed}\n"
FROM_FILE = "stores:\n  sst: {path: sst.nc, allowed_use: observed}\n"
ONE_LOOK = """\
candidates:
  net: {model: small, protocol: quick, head: zero_output}
consultations:
  first: {reference: persistence, candidates: [net], thresholds: adoption}
final_test: {model: net, expectation: Little skill.}
"""
# One huge step leaves `wild` far worse than any other run.
RUNS = """\
candidates:
  wild: {model: small, steps: 1, lr: 3}
  net: {model: small, protocol: quick, head: zero_output}
  spare: {like: net, seed: 1}
"""
BRANCHING = (
    RUNS
    + """\
consultations:
  first: {reference: persistence, candidates: [wild], branches: {unresolved: second, otherwise: stop}}
  second: {reference: persistence, candidates: [spare]}
"""
)
CLEAR_WIN = RUNS.replace("  spare: {like: net, seed: 1}\n", "") + (
    "consultations:\n  first: {reference: wild, candidates: [net]}\n"
)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@dataclass
class Folder:
    """A user's folder, with its own workspace."""

    path: Path

    def write(self, *parts, name="study.yaml"):
        (self.path / name).write_text("".join(parts), encoding="utf-8")

    def edit(self, old, new, name="study.yaml"):
        text = (self.path / name).read_text(encoding="utf-8")
        assert old in text
        self.write(text.replace(old, new), name=name)

    def run(self, *arguments, code=0):
        """Run a command in this process, which saves loading torch again, and check any `code`."""
        out, err = io.StringIO(), io.StringIO()
        with (
            chdir(self.path),
            redirect_stdout(out),
            redirect_stderr(err),
            mock.patch.object(sys, "argv", ["studyspec", *map(str, arguments)]),
            mock.patch("signal.signal"),
        ):
            try:
                main()
            except SystemExit as end:
                outcome = Outcome(end.code or 0, out.getvalue(), err.getvalue())
        assert code in (None, outcome.code), outcome.out + outcome.err
        return outcome

    def spawn(self, *arguments, **options):
        command = [sys.executable, "-m", "studyspec", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.path, **pipes | options)

    def sql(self, query, *options):
        return json.loads(self.run("sql", query, "--format", "json", *options).out)

    def column(self, query, *options):
        return [next(iter(row.values())) for row in self.sql(query, *options)]

    def ledger(self, *kinds):
        path = self.path / "workspace" / "ledger.jsonl"
        entries = map(json.loads, path.read_text().splitlines() if path.exists() else [])
        return [entry for entry in entries if not kinds or entry["kind"] in kinds]

    def kinds(self):
        return [entry["kind"] for entry in self.ledger()]

    def outcomes(self):
        return {(row["consultation"], row["candidate"]): row["outcome"] for row in self.sql("FROM decisions")}

    def page_one(self, study="tiny"):
        """The text of the report's first page."""
        page = (self.path / "workspace" / "reports" / f"{study}.html").read_text(encoding="utf-8")
        summary = page.partition('<div class="summary">')[2].partition("<section>")[0]
        return " ".join(html.unescape(re.sub("<[^>]+>", " ", re.sub("</?code>", "", summary))).split())

    def artifacts(self):
        return {path.name for path in (self.path / "workspace" / "artifacts").glob("*")}
