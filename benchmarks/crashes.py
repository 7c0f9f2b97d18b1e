"""Kill a study at random moments, and compare each rerun with a run that was left alone.

    OMP_NUM_THREADS=1 .venv/bin/python benchmarks/crashes.py --trials 100

The study is tiny and its data synthetic. It has two consultations, dropout, and a snapshot at every step.
A page of the verdict stands in for the typeset report.
"""

import argparse
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.cli import HEADER, SIMULATED, Folder
from support.processes import Child, plain_reports

TWO_LOOKS = """\
budget: 2
candidates:
  net: {model: small, protocol: quick, head: zero_output}
  tuned: {from: net, protocol: quick, lr: 3e-4}
consultations:
  first: {reference: persistence, candidates: [net], thresholds: adoption, branches: {otherwise: second}}
  second: {reference: net, candidates: [tuned], thresholds: adoption}
"""
COMPARED = ("checkpoints", "training", "scores", "comparisons", "decisions")


def study_in(path: str) -> Folder:
    folder = Folder(Path(path))
    folder.write(HEADER, SIMULATED, TWO_LOOKS)
    return folder


def results(folder: Folder) -> dict[str, list]:
    tables = {table: folder.sql(f"FROM {table} ORDER BY ALL") for table in COMPARED}
    return tables | {"ledger": [(entry["kind"], entry.get("digest")) for entry in folder.ledger()]}


def finish(folder: Folder) -> float:
    """Execute to the end, and return the seconds that it took."""
    child = Child(folder, "execute")
    began, outcome = time.monotonic(), child.outcome()
    assert outcome.code == 0, outcome.err
    return time.monotonic() - began


def killed(folder: Folder, delay: float) -> bool:
    child = Child(folder, "execute")
    child.process.join(delay)
    child.process.kill()
    return child.outcome().code == -signal.SIGKILL


def moment(folder: Folder) -> str:
    """Where a kill landed, as far as the workspace shows."""
    workspace = folder.path / "workspace"
    if any(workspace.glob("scratch/*/snapshots/snapshot")):
        return "in training, after a snapshot"
    kinds = Counter(entry["kind"] for entry in folder.ledger())
    if kinds["look"] > kinds["concluded"]:
        return "between a look and its conclusion"
    return "while writing the outputs" if kinds["concluded"] == 2 else "before a look, outside training"


def trial(seed: int, seconds: float, expected: dict[str, list]) -> tuple[str, list[str]]:
    """Where the kill landed, and what then differed. A run that ends before its kill is drawn again."""
    draw = random.Random(seed)
    while True:
        with TemporaryDirectory() as path:
            folder = study_in(path)
            if not killed(folder, draw.uniform(0, seconds)):
                continue
            landed, kept = moment(folder), manifests(folder)
            if (folder.path / "workspace" / "workspace.json").exists():
                folder.run("verify")
            finish(folder)
            differing = [name for name, rows in results(folder).items() if rows != expected[name]]
            return landed, differing if kept <= manifests(folder) else [*differing, "a finished step"]


def manifests(folder: Folder) -> set[str]:
    """A manifest holds the time that its step took, so a step that ran again would have another."""
    return {path.read_text() for path in folder.path.glob("workspace/artifacts/*/manifest.json")}


def trials(count: int, first_seed: int = 0) -> list[tuple[str, list[str]]]:
    with plain_reports(), TemporaryDirectory() as path:
        folder = study_in(path)
        seconds, expected = finish(folder), results(folder)
        assert [kind for kind, _ in expected["ledger"]].count("look") == 2
        return [trial(seed, seconds, expected) for seed in range(first_seed, first_seed + count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    found = trials(arguments.trials, arguments.seed)
    for landed, count in Counter(landed for landed, _ in found).most_common():
        print(f"{count:4} killed {landed}")
    failed = {seed: differing for seed, (_, differing) in enumerate(found, arguments.seed) if differing}
    print(f"{len(found) - len(failed)} of {len(found)} reruns equal the uninterrupted run.")
    sys.exit(f"These seeds differ: {failed}" if failed else 0)


if __name__ == "__main__":
    main()
