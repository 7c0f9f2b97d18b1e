"""A simulation is one by its values, whatever the spec calls it."""

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

from studyspec.runtime.stores.tracking import closest_series
from support import series
from support.cli import FROM_FILE, HEADER
from support.ocean import write_ocean

PRETRAINED = """\
rungs:
  base: {model: small, inputs: [copy], protocol: quick}
candidates:
  net: {from: base, protocol: quick}
consultations:
  first: {reference: persistence, candidates: [net]}
"""


def declare(folder, where, months="1985..2018"):
    store = (
        f"  copy: {{{where}, simulation_calendar: true, allowed_use: pretrain_forecast, months: {months}}}\n"
    )
    folder.write(HEADER, FROM_FILE, store, PRETRAINED)


@pytest.mark.parametrize(
    ("where", "months"),
    [
        ("path: sst.nc", "1985..2018"),
        ("path: coarse.nc", "1985..2018"),
        ("members: {run1: {path: other.nc}, run2: {path: coarse.nc}}", "1985..2018"),
        ("path: late.nc", "2006..2018"),
    ],
)
def test_observed_values_cannot_pose_as_a_simulation(study, where, months):
    write_ocean(study.path / "other.nc", seed=1)
    with xr.open_dataset(study.path / "sst.nc") as record:
        coarse = (record.coarsen(lat=2, lon=2).mean() * 0.9 + 2).round(1)
        coarse["sst"].attrs = record["sst"].attrs
        coarse.to_netcdf(study.path / "coarse.nc")
        coarse.sel(time=slice("2006", None)).to_netcdf(study.path / "late.nc")
    declare(study, where, months)
    for options in (["--no-consult"], []):
        assert "`copy` is not a simulation" in study.run("execute", *options, code=3).err
    assert not study.artifacts()


def test_a_true_simulation_passes_and_is_named_on_page_one(study):
    write_ocean(study.path / "other.nc", seed=1)
    declare(study, "path: other.nc")
    study.run("execute")
    assert "Exempt from the seal copy" in study.page_one()


def test_another_studys_observations_cannot_pose_as_a_simulation(study):
    study.run("execute")
    header = HEADER.replace("study: tiny", "study: other").replace(
        "validation: 2006..2009, test: 2010..2013", "validation: 2010..2013"
    )
    stores = "stores:\n  sst: {path: sst.nc, simulation_calendar: true, allowed_use: observed}\n"
    study.write(header, stores, "consultations:\n  c: {reference: zero, candidates: [lim]}\n")
    assert "follows the observed store `tiny.sst`" in study.run("execute", code=3).err
    write_ocean(study.path / "sst.nc", seed=1)
    assert "E2-SIM" in study.run("execute").out


def test_validate_does_not_offer_the_flag_as_a_way_past_the_seal(study):
    declare(study, "path: sst.nc")
    study.edit("simulation_calendar: true, ", "")
    advice = study.run("validate", code=2).err
    assert "simulation_calendar" not in advice or "climate model" in advice


def test_smooth_simulated_series_pass_and_another_record_of_the_same_years_does_not():
    random = np.random.default_rng(0)
    smooth = lfilter([1], [1, -1.55, 0.62], random.standard_normal((120, 1001)), axis=0)
    observed, simulated = smooth[:, :1], smooth[:, 1:]
    correlation, limit = closest_series(simulated, observed)
    assert correlation < limit
    remeasured = 2 * observed + random.standard_normal((120, 1))
    correlation, limit = closest_series(np.hstack([simulated, remeasured]), observed)
    assert correlation > limit


def test_observed_series_cannot_pose_as_a_simulation(folder):
    series.record().to_csv(folder.path / "indices.csv")
    (series.record() + 1).to_csv(folder.path / "copy.csv")
    claim = "simulation_calendar: true, allowed_use: pretrain_forecast, months: 1961..2010"
    store = f"  copy: {{like: indices, path: copy.csv, {claim}}}\n"
    runs = "models: {analogs: {type: analog, library: copy}}\ncandidates: {mine: {model: analogs}}\n"
    folder.write(series.HEADER, store, runs, series.consult("mine"))
    assert "`copy` is not a simulation" in folder.run("execute", code=3).err
