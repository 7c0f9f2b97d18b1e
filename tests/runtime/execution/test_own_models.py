"""Plugged-in models, imported weights and the plain grid, through the command line."""

import hashlib
import os
import re
import shutil
import sys
from importlib import metadata, resources
from unittest import mock

import pytest
import torch
from safetensors.torch import load_file

from studyspec.language.schema.models import EarthformerSpec
from studyspec.runtime.models import plugins
from studyspec.runtime.models.network import Geometry, build_network
from support.cli import HEADER, ONE_LOOK, SIMULATED

pytestmark = pytest.mark.usefixtures("no_reports")

EARTHFORMER = "{type: earthformer, width: 16, dropout: 0.1}"
WRAPPER = "from pathlib import Path\nPath('imported').touch()\nfrom .layers import SmallConv as Net\n"


@pytest.fixture
def study(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(plugins, "_allowed", {})
    (folder.path / "my_lab").mkdir()
    (folder.path / "my_lab" / "__init__.py").touch()
    (folder.path / "my_lab" / "models.py").write_text(WRAPPER)
    shutil.copy(resources.files("studyspec.specs") / "small_conv.py", folder.path / "my_lab" / "layers.py")
    folder.write(HEADER.replace(EARTHFORMER, '{type: "my_lab.models:Net", channels: 4}'), SIMULATED, ONE_LOOK)
    yield folder
    for name in [name for name in sys.modules if name.startswith("my_lab")]:
        del sys.modules[name]


def test_no_code_runs_without_consent(study):
    study.run("validate")
    study.run("plan")
    assert "--allow-code" in study.run("execute", code=2).err
    assert "--allow-code" in study.run("execute", "--rehearse", code=2).err
    assert not (study.path / "imported").exists() and not study.ledger()
    study.run("execute", "--allow-code")
    assert (study.path / "imported").exists()
    assert study.column("SELECT summary ->> 'starts_at_persistence' FROM runs WHERE run = 'net'") == ["true"]


def test_the_source_is_in_the_key_and_an_unrelated_file_or_a_comment_is_not(study):
    study.run("execute", "--allow-code")
    (study.path / "my_lab" / "plots.py").write_text("print('hello')\n")
    study.edit("from .layers", "# The network itself.\nfrom .layers", name="my_lab/models.py")
    before = study.artifacts()
    study.run("execute")
    assert study.artifacts() == before
    study.edit("nn.GELU()", "nn.ReLU()", name="my_lab/layers.py")
    assert re.search(r"the code in .*layers\.py.* changed", study.run("execute", "--allow-code", code=3).err)


@pytest.mark.parametrize(
    ("old", "new", "name", "expected"),
    [
        ("channels: 4", "channels: -4", "study.yaml", "`channels`: Input should be greater than 0"),
        ("channels: 4", "chanels: 4", "study.yaml", "no setting `chanels`. Did you mean `channels`"),
        ("my_lab.models", "my_lab.modles", "study.yaml", "no Python source for `my_lab.modles`"),
        (".movedim(2, -1)", "", "my_lab/layers.py", "must give (2, 4, 8, 16, 37)"),
        ("nn.GELU()", "nn.Gelu()", "my_lab/layers.py", "layers.py:"),
        ("nn.GELU()", "nn.BatchNorm2d(99)", "my_lab/layers.py", "give the model `representation: grid`"),
        (".movedim(2, -1)", ".movedim(2, -1).flip(0)", "my_lab/layers.py", "other windows of its batch"),
        ("head: zero_output", "trainable: [decodr]", "study.yaml", "'decodr', which matches no tensor"),
    ],
)
def test_a_mistake_in_the_model_shows_before_anything_is_registered(study, old, new, name, expected):
    study.edit(old, new, name=name)
    assert expected in study.run("execute", "--allow-code", code=2).err
    assert not study.ledger()


def test_an_edit_takes_effect_within_one_python_process(study, monkeypatch):
    """Even one that leaves the file's size and time as they were, which Python's cache would miss."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    file = study.path / "my_lab/layers.py"
    os.utime(file, (0, 0))
    study.run("execute", "--allow-code", "--until", "net")
    before = study.sql("SELECT sha256 FROM checkpoints WHERE selector = 'last'")
    study.edit("nn.GELU()", "nn.Tanh()", name="my_lab/layers.py")
    os.utime(file, (0, 0))
    study.run("execute", "--allow-code", "--until", "net")
    assert study.sql("SELECT sha256 FROM checkpoints WHERE selector = 'last'") != before


def test_an_entry_point_names_a_model(study):
    study.edit('"my_lab.models:Net"', "lab_net")
    point = metadata.EntryPoint("lab_net", "my_lab.models:Net", "studyspec.models")
    with mock.patch.object(metadata, "entry_points", lambda **_: [point]):
        study.run("execute", "--allow-code", "--until", "net")
    assert study.column("SELECT count(*) FROM checkpoints WHERE run = 'net'") == [4]


def test_the_plain_grid_learns_and_has_no_coefficient_score(study):
    study.edit("channels: 4", "representation: grid")
    study.edit("steps: 6, lr: 1e-3", "steps: 60, lr: 1e-2, batch: 8")
    study.edit("validate_every: 3", "select: {metric: rmse}")
    study.run("execute", "--allow-code")
    rows = study.sql("SELECT run, metric, value FROM scores WHERE split = 'validation'")
    scores = {(row["run"], row["metric"]): row["value"] for row in rows}
    assert scores["net", "rmse"] < 0.97 * scores["persistence", "rmse"]
    assert scores["net", "coefficient_rmse"] is None


def test_a_checkpoint_with_the_public_names_is_imported(folder):
    network = build_network(EarthformerSpec(type="earthformer", width=16), Geometry(4, 4, 8, 16, 37, 37))
    state = network.state_dict()
    torch.save({public: state[ours] for public, ours in network.aliases.items()}, folder.path / "theirs.pt")
    sha256 = hashlib.sha256((folder.path / "theirs.pt").read_bytes()).hexdigest()
    start = f"weights: {{path: theirs.pt, sha256: '{'0' * 64}'}}, trainable: [output_projection], head"
    folder.write(HEADER, SIMULATED, ONE_LOOK.replace("head", start))
    assert sha256 in folder.run("execute", code=2).err
    folder.edit("0" * 64, sha256)
    assert "could not be audited" in folder.run("validate").out
    folder.run("execute", "--until", "net")
    (path,) = folder.column("SELECT path FROM checkpoints WHERE selector = 'last'")
    trained = load_file(folder.path / "workspace" / path)
    assert {name for name in state if not state[name].equal(trained[name])} == set(
        network.tensor_groups["output_projection"]
    )
