"""Whatever can fail fails before registration, so a slip costs neither an amendment nor a look."""

import numpy as np
import pytest
import xarray as xr

from support.cli import BRANCHING, FROM_FILE, HEADER, ONE_LOOK
from support.ocean import write_ocean

MODEL = """\
from torch import nn


class Net(nn.Module):
    def __init__(self, geometry):
        super().__init__()
        self.months = nn.Linear(geometry.context, geometry.horizon)

    def forward(self, x):
        return self.months((x + OFFSET).movedim(1, -1)).movedim(-1, 1)
"""


def plug_in(folder, offset, settings=""):
    folder.write(MODEL.replace("OFFSET", offset), name="own.py")
    header = HEADER.replace("{type: earthformer, width: 16, dropout: 0.1}", '{type: "own:Net"}')
    folder.write(header, FROM_FILE, ONE_LOOK.replace(", head: zero_output", settings))


def assert_nothing_spent(folder):
    assert set(folder.kinds()) <= {"sealed", "read"}


@pytest.mark.slow
def test_a_mistyped_pattern_on_an_untaken_branch(study):
    study.write(HEADER, FROM_FILE, BRANCHING.replace("seed: 1", "seed: 1, trainable: [decoder_last_blok]"))
    assert "decoder_last_blok" in study.run("execute", code=2).err
    assert_nothing_spent(study)
    study.edit("_blok", "_block")
    study.run("execute")
    assert not study.ledger("amended")


def test_cells_that_become_land_in_the_validation_years(study):
    record = xr.load_dataset(study.path / "sst.nc")
    record["sst"][record["time"].dt.year >= 2006, 7:9, 10:12] = np.nan
    record.to_netcdf(study.path / "sst.nc")
    study.edit("allowed_use: observed", "allowed_use: observed, missing_as_land: true")
    assert "missing where the train months have ocean" in study.run("execute", code=2).err
    assert_nothing_spent(study)
    write_ocean(study.path / "sst.nc")
    study.run("execute")
    assert len(study.ledger("look")) == 1 and not study.ledger("amended")


def test_a_rate_for_fresh_tensors_where_there_are_none(study):
    plug_in(study, "0", ", lr: {reused: 1e-3, fresh: 1e-2}")
    assert "lr.fresh" in study.run("execute", "--allow-code", code=2).err
    assert_nothing_spent(study)


@pytest.mark.parametrize(
    "offset",
    [
        "x.mean((0, 1))",
        "x.roll(-1, 0)",
        "1e-2 * x.flip(0).cumsum(0).flip(0)",
        "(x.roll(-4, 0) if len(x) > 4 and not self.training else 0)",
    ],
)
def test_a_model_that_sees_other_windows_of_its_batch(study, offset):
    plug_in(study, offset)
    assert "other windows of its batch" in study.run("execute", "--allow-code", code=2).err
    assert_nothing_spent(study)
    plug_in(study, "x.mean(1, keepdim=True)")
    study.run("execute", "--allow-code")


def test_a_model_that_sees_other_windows_only_once_it_is_trained(study):
    plug_in(study, "(self.calls.add_(self.training) > 2) * x.roll(-1, 0)")
    counter = 'super().__init__()\n        self.register_buffer("calls", nn.Linear(1, 1).bias.data * 0)'
    study.edit("super().__init__()", counter, name="own.py")
    assert "other windows of its batch" in study.run("execute", "--allow-code", code=2).err
    assert "registered" in study.kinds() and "look" not in study.kinds()


def test_held_out_members_are_scored_whatever_the_run_selects_on(study):
    sim = "  sim: {simulator: {members: 3}, allowed_use: pretrain_forecast, holdout: [sim3]}\n"
    rung = "rungs:\n  base: {model: small, inputs: [sim], protocol: quick, select: {split: train_tail}}\n"
    study.write(HEADER, FROM_FILE, sim, rung)
    study.run("execute")
    assert study.column(
        "SELECT DISTINCT member FROM window_stats WHERE run = 'base' AND split = 'holdout'"
    ) == ["sim3"]
