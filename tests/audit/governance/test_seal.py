"""The seal and the final test, through the command line."""

import shutil
from unittest import mock

import pytest

from support.cli import FROM_FILE, HEADER, ONE_LOOK, Folder
from support.ocean import write_ocean

pytestmark = pytest.mark.usefixtures("first_page_only")

SPLITS = "train: 1991..2005, validation: 2006..2009, test: 2010..2013"


@pytest.fixture
def study(study):
    study.run("execute")
    return study


def other_study(folder, splits):
    shutil.copy(folder.path / "sst.nc", folder.path / "copy.nc")
    header = HEADER.replace("study: tiny", "study: other").replace(SPLITS, splits)
    look = "consultations:\n  c: {reference: zero, candidates: [lim]}\n"
    folder.write(
        header, "stores:\n  ocean: {path: copy.nc, allowed_use: observed}\n", look, name="other.yaml"
    )
    return "other.yaml"


def rerun(study, name, **ocean):
    again = Folder(study.path / name)
    again.path.mkdir()
    write_ocean(again.path / "sst.nc", **ocean)
    again.write(HEADER, FROM_FILE, ONE_LOOK)
    again.run("execute", "--workspace", "workspace")
    return again


def test_garbage_in_later_months_changes_nothing_that_comes_before_them(study, remembered_steps):
    remembered_steps.stop()
    checkpoints, scores = "SELECT sha256 FROM checkpoints ORDER BY ALL", "FROM scores ORDER BY ALL"
    test, validation = rerun(study, "t", scrambled="2010..2013"), rerun(study, "v", scrambled="2006..2009")
    assert study.sql(checkpoints) == test.sql(checkpoints) == validation.sql(checkpoints)
    assert study.sql(scores) == test.sql(scores) != validation.sql(scores)
    assert study.artifacts() == test.artifacts()


def test_sealed_months_open_to_no_other_name_or_command(study):
    before = study.ledger()
    for splits in ["train: 1991..2007, validation: 2008..2011", "train: 1995..2014, validation: 2015..2018"]:
        assert "which the study `tiny` sealed" in study.run("execute", other_study(study, splits), code=3).err
    study.run("inspect", "copy.nc", "--month", "2011-05", code=3)
    study.run("forecast", "study.yaml", "net", "--issued", "2014-02", code=3)
    study.edit(", test: 2010..2013", "")
    study.edit("final_test: {model: net, expectation: Little skill.}", "")
    study.run("forecast", "study.yaml", "net", "--issued", "2012-02", code=3)
    assert study.ledger() == before


@pytest.mark.parametrize("test", ["2004..2007", "2016..2018"])
def test_months_that_were_seen_cannot_be_sealed(study, test):
    study.run("inspect", "sst.nc", "--month", "2017-05")
    spec = other_study(study, f"train: 1985..1999, validation: 2000..2003, test: {test}")
    assert "cannot seal" in study.run("execute", spec, code=3).err


def test_the_test_is_read_once_under_its_frozen_protocol(study):
    assert "not frozen" in study.run("final-test", code=3).err
    (sha256,) = study.column("SELECT sha256 FROM checkpoints WHERE run = 'net' AND selector = 'best'")
    assert sha256 in study.run("freeze").out
    study.edit("Little skill.", "Great skill.")
    assert "Little skill. → Great skill." in study.run("final-test", code=3).err
    study.run("freeze", code=3)
    study.edit("Great skill.", "Little skill.")
    assert not study.ledger("test_read")
    study.run("final-test")
    assert "its one read" in study.run("final-test", code=3).err
    assert study.column("SELECT DISTINCT tier FROM scores WHERE split = 'test'") == ["E4a-TEST"]
    assert study.column("SELECT DISTINCT consultation FROM decisions") == ["first"]


def test_a_changed_checkpoint_fails_closed(study):
    study.run("freeze")
    (path,) = study.column("SELECT path FROM checkpoints WHERE run = 'net' AND selector = 'best'")
    with (study.path / "workspace" / path).open("ab") as file:
        file.write(b" ")
    assert "was altered" in study.run("final-test", code=1).err
    assert not study.ledger("test_read")


def test_spent_months_serve_later_studies_and_a_second_read_needs_an_amendment(study):
    study.run("freeze")
    study.run("final-test")
    study.run("execute", other_study(study, "train: 1995..2014, validation: 2015..2018"))
    assert "Spent: 2010-01..2013-12" in study.run("status").out
    study.edit("model: net, expectation", "model: lim, expectation")
    assert "The test months are spent" in study.run("freeze", code=3).err
    study.run("amend", "--reason", "A reviewer asked for the linear model.")
    study.run("freeze")
    study.run("final-test")
    tiers = study.column("SELECT DISTINCT tier FROM comparisons WHERE split = 'test' ORDER BY 1")
    assert tiers == ["E4a-TEST", "E4b-TEST"]
    study.edit("model: lim, expectation", "model: zero, expectation")
    study.run("freeze", code=3)


def test_freeze_waits_for_the_studies_that_it_comes_after(study):
    spec = other_study(study, SPLITS)
    study.edit("model: net,", "model: net, after: [other],")
    study.run("execute", spec, "--no-consult")
    assert "`other` has a consultation still to run" in study.run("freeze", code=3).err
    study.run("execute", spec)
    study.run("freeze")


def test_a_rehearsal_takes_every_branch_and_leaves_the_real_ledger_alone(folder):
    branches = "first: {branches: {adopted: second, otherwise: stop}, reference"
    second = "  second: {reference: zero, candidates: [lim]}\nfinal_test"
    folder.write(
        HEADER, FROM_FILE, ONE_LOOK.replace("first: {reference", branches).replace("final_test", second)
    )
    folder.run("execute", "--rehearse")
    folder.edit("min_effect: 0.001", "min_effect: 0.1")
    assert "Rehearsal on synthetic data" in folder.run("execute", "--rehearse").out
    taken = folder.sql("SELECT DISTINCT consultation, tier FROM comparisons ORDER BY 1", "--rehearse")
    assert taken == [{"consultation": name, "tier": "E2-SIM"} for name in ("final_test", "first", "second")]
    folder.edit("steps: 6", "steps: 600")
    folder.run("execute", "--rehearse")
    folder.run("verify", "--workspace", "workspace/rehearsal")
    assert folder.ledger() == [] and folder.artifacts() == set()


def test_a_crashed_read_cannot_be_completed_on_other_values(study):
    study.run("freeze")
    with mock.patch(
        "studyspec.audit.governance.conclusions.BuiltRuns.test", side_effect=OSError("No space left")
    ):
        study.run("final-test", code=1)
    write_ocean(study.path / "sst.nc", scrambled="2011..2011")
    assert "values changed after their read began" in study.run("final-test", code=3).err
    write_ocean(study.path / "sst.nc")
    study.run("final-test")
    assert len(study.ledger("test_read")) == 1


def test_a_test_split_cannot_be_tried_piece_by_piece(study):
    study.edit("2010..2013", "2010..2011")
    study.run("amend", "--reason", "Half will do.")
    study.run("freeze")
    study.run("final-test")
    study.edit("2010..2011", "2012..2013")
    study.edit("study: tiny", "study: again")
    assert "a second read" in study.run("freeze", code=3).err


def test_a_seal_is_announced_and_moves_freely_until_the_first_look(folder):
    write_ocean(folder.path / "sst.nc")
    folder.write(HEADER, FROM_FILE, ONE_LOOK)
    assert "Sealed 2010-01..2013-12" in folder.run("execute", "--no-consult").err
    folder.edit("test: 2010..2013", "test: 2014..2017")
    assert "no longer seals 2010-01..2013-12" in folder.run("execute").err
    folder.run("inspect", "sst.nc", "--month", "2011-05")
    folder.run("inspect", "sst.nc", "--month", "2015-05", code=3)
    assert "Amendment" not in folder.page_one()
    folder.edit("test: 2014..2017", "test: 2015..2018")
    assert "moved after its first look" in folder.run("execute", code=3).err
    folder.run("amend", "--reason", "The record has grown.")
    folder.run("execute")
    assert "the test months moved" in folder.page_one()
    folder.run("verify")


def test_joining_a_workspace_is_announced(study):
    assert "`other` joins the workspace" in study.run("execute", other_study(study, SPLITS)).err


def test_running_from_another_folder_does_not_start_the_study_afresh(study, tmp_path_factory):
    elsewhere = Folder(tmp_path_factory.mktemp("elsewhere"))
    assert f"--workspace {study.path}" in elsewhere.run("execute", study.path / "study.yaml", code=2).err
