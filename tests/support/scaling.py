"""A study with independent runs, and what must not depend on where they ran."""

import json
import time

from support.cli import HEADER, SIMULATED, Folder

TWO_RUNS = """\
candidates:
  net: {model: small, protocol: quick, head: zero_output}
  other: {like: net, seed: 1}
consultations:
  first: {reference: persistence, candidates: [net, other], thresholds: adoption}
"""


def two_runs(path, steps=6):
    path.mkdir(exist_ok=True)
    folder = Folder(path)
    folder.write(HEADER, SIMULATED, TWO_RUNS)
    folder.edit("steps: 6,", f"steps: {steps},")
    folder.edit("validate_every: 3", f"validate_every: {steps // 2}")
    return folder


def manifests(folder, kind=None):
    paths = (folder.path / "workspace" / "artifacts").glob("*/manifest.json")
    found = [json.loads(path.read_text()) for path in paths]
    return [manifest for manifest in found if kind in (None, manifest["kind"])]


def results(folder):
    """The hash of every file of every artifact, the checkpoints, and what was decided from them."""
    found = {
        "files": {manifest["key"]: manifest["files"] for manifest in manifests(folder)},
        "checkpoints": folder.sql("select run, selector, step, sha256 from checkpoints order by all"),
        "decisions": folder.sql("select candidate, outcome from decisions order by all"),
        "comparisons": folder.sql("select candidate, metric, delta, low, high from comparisons order by all"),
        "ledger": [entry["kind"] for entry in folder.ledger("registered", "look", "concluded")],
    }
    last = {row["run"]: row["sha256"] for row in found["checkpoints"] if row["selector"] == "last"}
    assert last["net"] != last["other"]
    assert len(found["decisions"]) == 2
    assert found["ledger"] == ["registered", "look", "concluded"]
    return found


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
