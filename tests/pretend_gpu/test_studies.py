"""Every kind of training and scoring, through the command line."""

import json

import pytest
import xarray as xr

from studyspec.runtime.training import capture
from support import series
from support.cli import HEADER
from support.pretend_cuda import NAME

SHORT = HEADER.replace("[persistence, zero, lim]", "[persistence]").replace("1991..2005", "2000..2005")
SHORT = SHORT.replace("2006..2009", "2006..2007").replace("2010..2013", "2008..2009")
STORES = """\
stores:
  sst: {simulator: {}, allowed_use: observed}
  sim: {simulator: {members: 2}, months: 1900..1905, allowed_use: pretrain_forecast}
"""
EARTHFORMERS = """\
  mapped: {like: sst, quantile_map: sim}
target: sst
rungs:
  masked: {task: masked, model: small, inputs: [sst], protocol: quick,
           masks: [element, month, block, middle_gap, future_gap]}
candidates:
  both: {from: masked, protocol: quick, inputs: [sst, mapped],
         reinitialize: [first_convolution], head: zero_output}
  audited: {from: masked, inputs: [sst], steps: 0}
diagnostics:
  bands: {type: band_audit, runs: [audited]}
"""
TWINS = """\
  heat: {simulator: {}, allowed_use: observed}
target: sst
candidates:
  both: {model: small, protocol: quick, inputs: [sst, heat]}
twins:
  blind: {of: both, zero_inputs: [heat]}
"""
OTHERS = """\
rungs:
  learnt: {model: modes, inputs: [sim], steps: 2, loss: {field: 1}, vary: {width: [2, 4]}}
candidates:
  as_it_is: {from: learnt, steps: 0}
  index: {model: own, steps: 3, batch: 4, schedule: cosine}
"""
OWN = """\
import torch

class Own(torch.nn.Module):
    def __init__(self, geometry):
        super().__init__()
        self.seasons = torch.nn.Embedding(13, geometry.horizon)
        self.head = torch.nn.Linear(geometry.context, geometry.horizon)

    def forward(self, x, month):
        return self.head(x.flatten(2).mean(-1)) + self.seasons(month)
"""
ENSEMBLES = """\
models: {mlp: {type: mlp, width: 4, predicts: [nino34]}}
candidates:
  net: {model: mlp, steps: 2, batch: 4, schedule: cosine, seeds: [0, 1]}
ensembles: {seeds: {of: [net]}, dressed: {of: [net], dress: true}}
"""


@pytest.fixture
def study(folder, no_waits_in_steps, own_code, monkeypatch):
    monkeypatch.setattr(capture, "TRIAL_STEPS", 1)  # the checks make each eager step slow
    return folder


def manifests(study, kind):
    found = (json.loads(path.read_text()) for path in study.path.glob("workspace/artifacts/*/manifest.json"))
    return [manifest for manifest in found if manifest["kind"] == kind]


def launches(study):
    runs = manifests(study, "train")
    assert {run["provenance"]["device"] for run in runs} == {NAME}
    return sorted((run["summary"]["captured"], run["summary"]["eager_because"]) for run in runs)


def assert_forecasts(study, gpu, run, issued):
    before = gpu.kernels
    study.run("forecast", "study.yaml", run, "--issued", issued, "--allow-code")
    assert gpu.kernels > before
    assert xr.load_dataset(study.path / "forecast.nc", decode_timedelta=False)["nino34"].notnull().all()


def test_earthformers_masked_and_forecasting_with_a_quantile_map_and_a_band_audit(study, gpu, no_reports):
    study.write(SHORT, STORES, EARTHFORMERS, series.consult("both"))
    study.edit("steps: 6", "steps: 1")
    study.edit("{field: 1}", "{coefficients: 1, field: 1, nino34: 1, equator: 1, tendency: 1}")
    study.run("execute", "--device", "cuda")
    assert launches(study) == [(False, None), (True, None), (True, None)]
    assert [audit["provenance"]["device"] for audit in manifests(study, "band_audit")] == [NAME]
    assert_forecasts(study, gpu, "both", "2005-12")


def train_twins(study, network):
    study.write(SHORT, STORES, TWINS, series.consult("both"))
    study.edit("earthformer, width: 16", f"{network}, representation: grid")
    study.edit("steps: 6", "steps: 1")
    study.run("execute", "--device", "cuda")


def test_twins_on_the_grid(study, no_reports):
    train_twins(study, "mlp, width: 4")
    assert launches(study) == [(True, None)] * 2


@pytest.mark.slow
def test_earthformers_on_the_grid_verify_on_either_device(study, gpu, first_page_only):
    train_twins(study, "earthformer, width: 16")
    assert launches(study) == [(True, None)] * 2
    for device in ("cuda", "cpu"):
        before = gpu.kernels
        study.run("verify", "--deep", "--device", device)
        assert (gpu.kernels > before) == (device == "cuda")


def test_a_sweep_on_modes_a_run_without_steps_and_a_plugged_in_index_model_that_takes_the_month(
    study, gpu, no_reports
):
    (study.path / "own.py").write_text(OWN)
    study.write(SHORT, STORES, OTHERS, series.consult("as_it_is", "index"))
    study.edit(
        "  small: {type: earthformer, width: 16, dropout: 0.1}\n",
        "  modes: {type: mlp, representation: {modes: 3}}\n"
        "  own: {type: own:Own, representation: grid, predicts: [nino34]}\n",
    )
    study.edit("metric: rmse", "metric: nino34_rmse")
    study.edit("window_acc", "nino34_corr")
    study.run("execute", "--device", "cuda", "--allow-code")
    assert launches(study) == [(False, None), (True, None), (True, None)]
    assert_forecasts(study, gpu, "index", "2005-12")
    assert_forecasts(study, gpu, "as_it_is", "2005-12")


def test_series_in_folds_with_seeds_an_ensemble_and_dressing(study, gpu, no_reports):
    series.record().to_csv(study.path / "indices.csv")
    study.write(series.ROLLING, ENSEMBLES, series.consult("seeds", "dressed"))
    study.run("execute", "--device", "cuda")
    assert launches(study) == [(True, None)] * 8
    assert len(study.outcomes()) == 2
    assert_forecasts(study, gpu, "dressed", "2004-05")
