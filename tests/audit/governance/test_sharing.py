"""What a reviewer receives: plugged-in source, one study's bundle, and exports from a read-only workspace."""

import json
import os
import zipfile
from unittest import mock

import pytest

from support.cli import BRANCHING, FROM_FILE, HEADER, ONE_LOOK

MODEL = """\
from torch import nn


class Net(nn.Module):
    def __init__(self, geometry):
        super().__init__()
        self.months = nn.Linear(geometry.context, geometry.horizon)

    def forward(self, x):
        return self.months(x.movedim(1, -1)).movedim(-1, 1)
"""
OWN = HEADER.replace("models:", 'models:\n  own: {type: "shared_net:Net"}')


@pytest.fixture
def plugged(study):
    study.write(MODEL, name="shared_net.py")
    study.write(OWN, FROM_FILE, ONE_LOOK.replace("small", "own").replace(", head: zero_output", ""))
    study.run("execute", "--allow-code")
    return study


def test_the_source_that_ran_is_kept_and_bundled(plugged):
    plugged.run("bundle")
    with zipfile.ZipFile(plugged.path / "tiny.bundle.zip") as bundle:
        (name,) = (name for name in bundle.namelist() if name.endswith("shared_net.py"))
        assert bundle.read(name).decode() == MODEL
    (plugged.path / "workspace" / name).write_text(MODEL + "import os\n")
    assert "not the source that its hash names" in plugged.run("verify", code=1).out


def test_a_new_comment_blocks_nothing_and_a_new_line_of_code_is_named(plugged):
    before, forecast = (
        plugged.ledger(),
        ["forecast", "study.yaml", "net", "--issued", "2005-12", "--allow-code"],
    )
    plugged.edit(
        "    def forward(self, x):\n",
        '    def forward(self, x):  # mixes months\n        """Go."""\n',
        "shared_net.py",
    )
    plugged.run("execute")
    assert plugged.ledger() == before
    plugged.run(*forecast)
    plugged.edit("self.months(x.", "2 * self.months(x.", "shared_net.py")
    assert "the code in shared_net.py changed" in plugged.run(*forecast, code=2).err
    assert "the code in shared_net.py changed" in plugged.run("execute", code=3).err


def test_a_finished_study_asks_for_no_consent_for_an_untaken_branch(study):
    study.write(MODEL, name="shared_net.py")
    study.write(OWN, FROM_FILE, BRANCHING.replace("{like: net, seed: 1}", "{model: own, protocol: quick}"))
    assert "--allow-code" in study.run("execute", code=2).err
    study.run("execute", "--allow-code")
    assert list(study.outcomes()) == [("first", "wild")]
    study.run("execute")


def test_a_bundle_shows_only_the_hash_kind_and_months_of_other_studies(study):
    secret = "consultations:\n  unpublished_idea: {reference: zero, candidates: [lim]}\n"
    study.write(HEADER.replace("study: tiny", "study: confidential"), FROM_FILE, secret, name="other.yaml")
    study.run("execute", "other.yaml")
    study.run("execute")
    study.run("bundle")
    with zipfile.ZipFile(study.path / "tiny.bundle.zip") as bundle:
        everything = b"".join(name.encode() + bundle.read(name) for name in bundle.namelist())
        entries = list(map(json.loads, bundle.read("ledger.jsonl").splitlines()))
    assert b"confidential" not in everything and b"unpublished_idea" not in everything
    assert [entry["hash"] for entry in entries] == [entry["hash"] for entry in study.ledger()]
    assert [entry["kind"] for entry in entries].count("look") == 2
    study.run("verify", "tiny.bundle.zip", "--ledger-head", entries[-1]["hash"])


def test_a_read_only_workspace_is_bundled_exported_and_queried(study):
    study.run("execute")
    workspace = study.path / "workspace"
    (workspace / "results.duckdb").unlink()

    def snapshot():
        return {path: path.stat().st_mtime_ns for path in [workspace, *workspace.rglob("*")]}

    before, real = snapshot(), os.access
    # Permissions would not bind a test that runs as root.
    with mock.patch(
        "os.access", lambda path, mode: real(path, mode) and (path, mode) != (workspace, os.W_OK)
    ):
        study.run("bundle")
        study.run("report", "--export", "exported")
        assert study.sql("FROM decisions")
        study.run("verify")
        assert "read-only" in study.run("execute", code=2).err
    assert snapshot() == before and any((study.path / "exported").iterdir())
