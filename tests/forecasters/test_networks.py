"""Networks that see modes, series or another region, and predict indices."""

import numpy as np
import pytest
import xarray as xr

from support import series
from support.cli import FROM_FILE, HEADER
from support.ocean import write_ocean
from support.series import column, consult, record, score

GRIDDED = HEADER.replace("models:\n  small: {type: earthformer, width: 16, dropout: 0.1}\n", "").replace(
    "[persistence, zero, lim]", "[persistence]"
)
BY_INDEX = GRIDDED.replace("metric: rmse,", "metric: nino34_rmse,").replace("window_acc", "nino34_corr")
WIDER = "  wide: {like: sst, domain: {lat: [-30, 30], lon: [120, 280], grid: [12, 16]}}\n"
CNN = """\
from torch import nn

class Cnn(nn.Module):
    def __init__(self, geometry):
        super().__init__()
        self.conv = nn.Conv2d(geometry.context * geometry.in_channels, 4, 3)
        self.head = nn.Linear(4 * (geometry.rows - 2) * (geometry.columns - 2), geometry.horizon)

    def forward(self, x):
        return self.head(self.conv(x.movedim(-1, 2).flatten(1, 2)).flatten(1))
"""
MONTHLY = """\
import torch

class Monthly(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(1))

    def forward(self, x, month):
        return (month + 0 * self.unused)[:, None].expand(-1, 4)
"""


@pytest.fixture
def ocean(study):
    write_ocean(study.path / "sst.nc")
    return study


def test_a_cnn_sees_a_wider_ocean_and_a_series_and_predicts_one_index(ocean):
    (ocean.path / "cnn.py").write_text(CNN)
    record().rename(lambda month: f"{int(month[:4]) + 20}{month[4:]}").to_csv(ocean.path / "indices.csv")
    ocean.write(
        BY_INDEX.replace("grid: [8, 16]", "grid: [7, 15]"),
        FROM_FILE
        + WIDER
        + "  extra: {path: indices.csv, series: [other], allowed_use: observed}\ntarget: sst\n",
        "models: {cnn: {type: cnn:Cnn, predicts: [nino34]}}\n",
        "candidates: "
        "{mine: {model: cnn, inputs: [wide, extra], steps: 150, batch: 16, lr: 2e-3, schedule: cosine}}\n",
        consult("mine", reference="zero"),
    )
    assert "`representation: grid`" in ocean.run("validate", code=2).err
    ocean.edit("predicts: [nino34]", "representation: grid")
    message = ocean.run("execute", "--allow-code", code=2).err
    assert "cnn.py:9" in message and "`predicts: [nino34]`" in message
    ocean.edit("representation: grid", "representation: grid, predicts: [nino34]")
    assert "guesses" in ocean.run("plan").out and "guesses" not in ocean.run("plan", "--allow-code").out
    ocean.run("execute", "--allow-code")
    assert score(ocean, "mine", "nino34_rmse") < 0.9 * score(ocean, "zero", "nino34_rmse")
    assert score(ocean, "mine", "rmse") is None
    ocean.run("forecast", "study.yaml", "mine", "--issued", "2007-03", "--allow-code")
    fresh = xr.load_dataset(ocean.path / "forecast.nc", decode_timedelta=False)["nino34"].squeeze()
    np.testing.assert_allclose(fresh, column(ocean, "mine", "nino34_forecast").loc["2007-03"], atol=1e-5)


def test_forward_is_given_the_calendar_month_of_issue(study):
    (study.path / "monthly.py").write_text(MONTHLY)
    runs = (
        "models: {own: {type: monthly:Monthly, predicts: [nino34]}}\ncandidates: "
        "{mine: {model: own, steps: 2}}\n"
    )
    study.write(series.HEADER, runs, consult("mine"))
    study.run("execute", "--allow-code")
    found = column(study, "mine", "nino34_forecast")[1] / series.anomalies(record())[:"1996"]["N34"].std(
        ddof=0
    )
    np.testing.assert_allclose(found, found.index.str[5:].astype(int), rtol=1e-5)


@pytest.mark.slow
def test_an_mlp_keeps_the_modes_and_the_width_that_its_parents_sweep_chose(ocean):
    ocean.write(
        GRIDDED,
        FROM_FILE + "  sim: {simulator: {members: 2}, months: 1900..1939, allowed_use: pretrain_forecast}\n",
        "models: {mlp: {type: mlp, representation: {modes: 6}, dropout: 0}}\n",
        "rungs:\n  learnt: "
        "{model: mlp, inputs: [sim], steps: 120, batch: 32, loss: {field: 1}, validate_every: 60,\n",
        "           select: {metric: rmse}, vary: {lr: [1e-7, 5e-3], width: [1, 24]}}\n",
        "candidates: {as_it_is: {from: learnt, steps: 0}}\n",
        consult("as_it_is", reference="zero"),
    )
    assert "find 6 modes of sst" not in ocean.run("plan").out
    ocean.run("execute")
    chosen = ocean.column(
        "SELECT summary -> 'chosen' FROM runs WHERE run IN ('as_it_is', 'learnt') ORDER BY run"
    )
    assert chosen == ['{"width":24}', '{"lr":0.005,"width":24}']
    assert len(set(ocean.column("SELECT sha256 FROM checkpoints WHERE selector = 'best'"))) == 1
    assert score(ocean, "as_it_is", "nino34_rmse") < 0.8 * score(ocean, "zero", "nino34_rmse")
    assert "not repeated" not in ocean.run("verify", "--deep").out


def test_a_field_of_a_wider_ocean_is_judged_on_the_studys_own(ocean):
    """The wider grid shares the study's cells, so damped persistence of it must score as the study's does."""
    (ocean.path / "own.py").write_text(
        "class Last:\n    def fit(self, X, y): pass\n"
        "    def predict(self, X): return X.reshape(len(X), 4, -1)[:, [3, 3, 3, 3]]\n"
    )
    runs = (
        "models: {last: {type: own:Last, representation: grid}}\ncandidates: "
        "{mine: {model: last, inputs: [wide]}}\n"
    )
    ocean.write(GRIDDED, FROM_FILE + WIDER, runs, consult("mine", reference="zero"))
    ocean.run("execute", "--allow-code")
    for metric in ("rmse", "nino34_corr"):
        assert score(ocean, "mine", metric) == pytest.approx(score(ocean, "persistence", metric), abs=1e-6)


def test_boxes_of_a_field_are_inputs_as_series_are(ocean):
    write_ocean(ocean.path / "heat.nc", quantity="heat")
    ocean.write(
        BY_INDEX,
        FROM_FILE,
        "  heat: {path: heat.nc, quantity: heat, allowed_use: observed,\n",
        "         indices: {wwv: {lat: [-5, 5], lon: [120, 280]}}}\n",
        "target: sst\nmodels: {linear: {type: seasonal_lim, representation: indices}}\n",
        "candidates: {mine: {model: linear, inputs: [sst, heat]}}\ntwins: "
        "{blind: {of: mine, zero_inputs: [heat.wwv]}}\n",
        consult("mine"),
    )
    ocean.run("execute")
    assert score(ocean, "mine", "nino34_rmse") < 0.95 * score(ocean, "blind", "nino34_rmse")


NORMED = """\
from torch import nn

class Own(nn.Module):
    def __init__(self, geometry):
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten(), nn.BatchNorm1d(9), nn.Linear(9, 4))

    def forward(self, x):
        return self.layers(x)
"""


def test_a_fix_is_offered_only_for_the_mistake_that_it_fixes(study):
    runs = "models: {own: {type: own:Own, predicts: [nino34]}}\ncandidates: {net: {model: own, steps: 2}}\n"
    study.write(series.HEADER, runs, series.consult("net"))
    study.write(NORMED, name="own.py")
    assert "such as `batch: 32`" in study.run("execute", "--allow-code", code=2).err
    study.edit("steps: 2", "steps: 2, batch: 4")
    assert "  net: nino34_corr " in study.run("execute", "--allow-code", "--no-consult").out
    study.edit("layers(x)", "layers(y)", name="own.py")
    assert study.run("execute", "--allow-code", code=2).err.endswith("name 'y' is not defined.\n")
