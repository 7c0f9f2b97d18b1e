"""What the first release stored opens whole. make_format1.py wrote the archive with that release."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from studyspec.audit.ledger import events
from studyspec.audit.verification.replay import replay
from studyspec.audit.verification.report import VerificationReport
from support.git import clone

HERE = Path(__file__).parent
QUERIES = runpy.run_path(str(HERE / "make_format1.py"))["QUERIES"]


@pytest.fixture
def old(folder, first_page_only):
    shutil.unpack_archive(HERE / "format1.zip", folder.path)
    return folder


def assert_as_printed(folder, stage, skip=()):
    """The wording of reasons may change, and the last digits differ between processors."""
    for name, printed in json.loads((folder.path / "printed.json").read_bytes())[stage].items():
        found, printed = (
            sorted(
                ([v for k, v in row.items() if k not in ("reason", *skip)] for row in rows),
                key=lambda row: str(row[:4]),
            )
            for rows in (folder.sql(QUERIES[name]), printed)
        )
        assert found == [pytest.approx(row, abs=1e-5) for row in printed]


def test_a_workspace_and_a_bundle_verify_and_give_the_same_results_unchanged(old):
    ledger = (old.path / "workspace" / "ledger.jsonl").read_bytes()
    for arguments in ([], ["bundle.zip"], ["--deep", "--spec", "study.yaml", "--allow-code"]):
        assert "outcomes 6" in old.run("verify", *arguments).out
    (old.path / "workspace" / "results.duckdb").unlink()
    assert_as_printed(old, "executed")
    assert (old.path / "workspace" / "ledger.jsonl").read_bytes() == ledger


def test_it_goes_on_through_the_final_test_with_no_new_look_or_training(old):
    before = old.ledger()
    assert "✓ train" not in old.run("execute", "--allow-code").err
    assert_as_printed(old, "executed")
    old.run("freeze")
    old.run("final-test", "--allow-code")
    assert_as_printed(old, "tested", skip=("low", "high"))  # a new result uses the present statistics
    assert old.ledger()[: len(before)] == before
    assert not {"look", "amended"} & set(old.kinds()[len(before) :])
    assert "The threshold was a typo." in old.page_one("old")
    old.run("verify")
    old.run("bundle")
    old.run("verify", "old.bundle.zip")


@pytest.mark.parametrize("entries", [1, 2])
def test_a_protocol_that_the_first_release_froze_is_read(old, entries):
    """The second entry is a read that began."""
    lines = (old.path / "tested.jsonl").read_text().splitlines(keepends=True)
    (old.path / "workspace" / "ledger.jsonl").write_text("".join(lines[: len(old.ledger()) + entries]))
    assert old.kinds()[-entries] == "frozen"
    old.run("final-test", "--allow-code")
    assert_as_printed(old, "tested", skip=("low", "high"))
    old.run("verify")


def test_its_tree_binds(old):
    old.edit("adopted: untaken, otherwise: stop", "adopted: stop, otherwise: untaken")
    assert "stop → untaken" in old.run("execute", "--allow-code", code=3).err


def test_after_the_upgrade_a_clone_verifies(old, tmp_path_factory):
    old.run("report")
    assert "outcomes" in clone(old, tmp_path_factory.mktemp("clone"), data=False).run("verify").out


def test_a_ledger_of_a_whole_study_from_the_first_release_obeys_the_rules():
    path = Path(__file__).with_name("format1_ledger.jsonl")
    ledger = replay(path, report := VerificationReport(path.parent))
    assert not report.faults
    rows = ledger.find(events.Tested)[-1].judgement.rows
    assert {round(row.candidate_value, 3) for row in rows if row.metric == "rmse"} == {0.507}
