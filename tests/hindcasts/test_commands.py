"""A hindcast through every command."""

import numpy as np
import pytest
import xarray as xr

from support.git import clone
from support.hindcasts import BLOCKED, LINEAR, NETWORK, ROLLING, hindcast

PRETRAINED = """\
  sim: {simulator: {}, allowed_use: pretrain_forecast, months: 2000..2003}
rungs:
  base: {model: small, inputs: [sim], protocol: quick, steps: 3, select: {months: 12, metric: rmse}}
""" + NETWORK.replace("model: small", "from: base, seeds: [0, 1]").replace(
    "{model: net", "{references: [lim], model: net"
)


@pytest.mark.slow
def test_from_plan_to_bundle(study, tmp_path_factory):
    hindcast(study, ROLLING, PRETRAINED)
    assert "fold 3  1996-01..2008-08  2008-08..2009-08" in study.run("plan").out
    assert "With 45 windows" in study.run("power").out
    assert "Development folds" in study.run("execute", "--no-consult").out
    assert study.kinds() == ["read", "sealed", "developed"]
    assert study.column("SELECT DISTINCT fold FROM checkpoints WHERE run = 'net'") == [1]
    assert study.column("SELECT max(issued) FROM window_stats WHERE split = 'development'") == ["2005-08"]
    log = study.run("execute").err
    assert "train base" not in log and "fold 1" not in log and "train net#2 (fold 3)" in log
    assert len(study.ledger("look")) == 1
    assert (
        len(study.sql("SELECT DISTINCT sha256 FROM checkpoints WHERE run LIKE 'net%' AND selector = 'last'"))
        == 6
    )

    study.run("forecast", "study.yaml", "net", "--split", "validation", "--output", "scored.nc")
    study.run("forecast", "study.yaml", "net", "--issued", "2007-06")
    scored, fresh = (
        xr.load_dataset(study.path / f, decode_timedelta=False) for f in ("scored.nc", "forecast.nc")
    )
    np.testing.assert_allclose(fresh["nino34"], scored["nino34"].sel(init=fresh["init"]), atol=1e-5)

    frozen = study.run("freeze").out
    assert "fitted on    1996-01..2009-12" in frozen and "(net#2)" in frozen
    study.run("final-test")
    assert "has taken 1 look at" in study.page_one() and "outside any look" not in study.page_one()
    tested = "SELECT [count(DISTINCT run), count(DISTINCT issued)] FROM window_stats WHERE split = 'test'"
    assert study.column(tested) == [[5, 45]]
    study.run("forecast", "study.yaml", "net", "--issued", "2018-12")
    hashes = xr.load_dataset(study.path / "forecast.nc", decode_timedelta=False).attrs["checkpoint_sha256"]
    assert all(sha256 in frozen for sha256 in hashes.split())
    assert "repeated evaluations 40" in study.run("verify", "--deep", "--spec", "study.yaml").out
    study.run("bundle")
    study.run("verify", "tiny.bundle.zip", "--deep", "--spec", "study.yaml")
    clone(study, tmp_path_factory.mktemp("clone"), data=False).run("verify")


def test_no_run_trains_on_validation_months_without_a_look(study):
    hindcast(study, BLOCKED).run("execute", "--no-consult")
    assert not study.sql("FROM checkpoints") and not study.sql("FROM scores")
    study.run("execute")
    assert (
        "reaches past fold 1"
        in study.run("forecast", "study.yaml", "net", "--issued", "1999..2003", code=2).err
    )
    assert "synthetic train months" in study.run("power").out
    study.edit("consultations:", "  other: {like: net, seed: 1}\nconsultations:")
    for options in ([], ["--no-consult"], ["--until", "other"]):
        study.run("execute", *options)
    assert not study.sql("FROM checkpoints WHERE run = 'other'")
    study.run("verify")


@pytest.mark.parametrize("candidate", ["lim", "net"])
@pytest.mark.slow
def test_a_run_that_development_folds_scored_is_post_hoc_on_those_months(study, candidate):
    runs, folds = (
        NETWORK.replace("[net]", f"[{candidate}]").partition("final_test")[0],
        "folds: {scheme: fixed}",
    )
    hindcast(study, f"{{train: 1996..2009, development: 2006..2009, validation: 2010..2013, {folds}}}", runs)
    study.run("execute", "--no-consult")
    hindcast(study, f"{{train: 1996..2005, validation: 2006..2009, {folds}}}", runs)
    study.run("execute")
    assert study.column("SELECT post_hoc FROM decisions") == [True]
    assert "had used some of those months before, outside any look" in study.page_one()
    study.run("bundle")
    study.run("verify", "tiny.bundle.zip")


def test_a_change_of_folds_needs_an_amendment_and_is_told_once(study):
    hindcast(study, ROLLING, LINEAR).run("execute")
    study.edit("months: 16", "months: 12")
    assert study.run("execute", code=3).err.splitlines()[1:-1] == ["  first: scheme.months: 16 → 12"]


@pytest.mark.slow
def test_a_rehearsal_and_two_jobs(study):
    hindcast(study, BLOCKED)
    assert "final_test (E2-SIM, synthetic)" in study.run("execute", "--rehearse").out
    hindcast(study, ROLLING, LINEAR).run("execute", "--jobs", "2")
    study.run("execute", "--workspace", "alone")
    assert study.sql("FROM comparisons") == study.sql("FROM comparisons", "--workspace", "alone")


def test_a_simulated_hindcast_records_no_observed_month(study):
    hindcast(study, ROLLING, LINEAR + "final_test: {expectation: Some skill.}\n")
    study.edit("path: sst.nc", "simulator: {}")
    for command in ("execute", "freeze", "final-test", "verify"):
        study.run(command)
    assert {entry["months"] for entry in study.ledger()} == {None}


def test_cells_that_become_land_cost_no_look(study):
    record = xr.load_dataset(study.path / "sst.nc")
    record["sst"][record["time"].dt.year >= 2006, 7:9, 10:12] = np.nan
    record.to_netcdf(study.path / "sst.nc")
    assert "where earlier months have ocean" in hindcast(study, ROLLING, LINEAR).run("execute", code=2).err
    assert set(study.kinds()) <= {"sealed", "read"}


@pytest.mark.slow
def test_a_pretraining_record_stops_where_a_development_fold_begins(study):
    observed = "{path: sst.nc, allowed_use: pretrain_forecast, months: 1985..2005}"
    hindcast(
        study,
        ROLLING,
        PRETRAINED.replace("{simulator: {}, allowed_use: pretrain_forecast, months: 2000..2003}", observed),
    )
    study.edit("seeds: [0, 1]", "seed: 0")
    log = study.run("execute", "--no-consult").err
    assert "train base (development fold 1)" in log and "train base (fold" not in log
    manifests = "".join(path.read_text() for path in study.path.glob("workspace/artifacts/*/manifest.json"))
    assert "1985-01..2002-12" in manifests


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("train: 1996..2005, ", "", "`train` is missing"),
        (", months: 16", "", "`months` is missing"),
        ("rolling", "fixed", "`fixed` has one fold"),
        ("months: 16", "months: 16, gap: 6", "only `blocked` folds have one"),
        ("train: 1996", "train: 2005", "fitted on only 12 months"),
        ("months: 12, metric", "months: 116, metric", "too few unbroken months"),
        ("months: 12, metric", "split: validation, because: x, metric", "its own checkpoint"),
        ("folds:", "development: 1990..2000, folds:", "not inside `train`"),
    ],
)
def test_mistakes(study, old, new, message):
    hindcast(study, ROLLING).edit(old, new)
    assert message in study.run("validate", code=2).err


def test_init_writes_a_hindcast_for_a_long_record_and_suggests_no_look(study):
    assert "--no-consult" in study.run("init", "long.yaml", "--from", "sst.nc").out
    assert "scheme: rolling" in (study.path / "long.yaml").read_text()
    assert "fold 4" in study.run("plan", "long.yaml").out
