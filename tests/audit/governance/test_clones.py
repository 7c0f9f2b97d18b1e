"""Co-authors share a workspace through git."""

from unittest import mock

import pytest

from support.cli import FROM_FILE, HEADER, ONE_LOOK
from support.git import clone, commit, git, pull

RESULTS = "FROM comparisons", "FROM decisions", "FROM scores ORDER BY ALL", "FROM checkpoints ORDER BY ALL"


@pytest.fixture
def elsewhere(tmp_path_factory):
    return tmp_path_factory.mktemp("clone")


def ask(folder, name, candidate):
    folder.edit("final_test", f"  {name}: {{reference: zero, candidates: [{candidate}]}}\nfinal_test")
    folder.run("execute")


def test_a_clone_without_data_verifies_queries_and_reports(study, elsewhere):
    study.run("execute")
    theirs = clone(study, elsewhere, data=False)
    kept = [path for path in (elsewhere / "workspace").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in kept) < 1e6
    assert "intervals 2, outcomes 1" in theirs.run("verify").out
    assert list(map(theirs.sql, RESULTS)) == list(map(study.sql, RESULTS))
    theirs.run("report")
    assert theirs.page_one() == study.page_one()
    theirs.run("verify")
    assert not git(theirs, "status", "--porcelain")


def test_a_clone_with_data_rebuilds_and_goes_on_to_the_final_test(study, elsewhere, remembered_steps):
    study.run("execute")
    remembered_steps.stop()
    theirs = clone(study, elsewhere)
    theirs.run("execute")
    assert "every checkpoint came out identical" in theirs.page_one()
    assert theirs.kinds() == [*study.kinds(), "rebuilt"]
    for command in ("execute", "freeze", "final-test", "verify", "bundle"):
        theirs.run(command)
    theirs.run("verify", "tiny.bundle.zip")
    pull(study, theirs)
    study.run("execute")
    study.run("verify")
    assert study.sql("FROM comparisons") == theirs.sql("FROM comparisons")


@pytest.mark.slow
def test_a_rebuild_that_differs_says_by_how_much_and_the_verdict_stands(study, elsewhere, remembered_steps):
    from studyspec.runtime.training import sampling

    study.run("execute")
    remembered_steps.stop()
    theirs, real = clone(study, elsewhere), sampling.generator
    with mock.patch.object(sampling, "generator", lambda seed, *more: real(seed + 1, *more)):
        theirs.run("execute")
    assert "net differs, by at most" in theirs.page_one()
    assert list(map(theirs.sql, RESULTS)) == list(map(study.sql, RESULTS))
    assert len(theirs.ledger("look")) == 1
    for command in ("verify", "freeze", "final-test", "verify"):
        theirs.run(command)


def test_two_authors_looks_merge_and_both_count(study, elsewhere):
    study.run("execute")
    theirs = clone(study, elsewhere)
    ask(study, "ours", "lim")
    ask(theirs, "theirs", "persistence")
    pull(study, theirs, "--strategy-option=ours")
    study.run("verify")
    assert "theirs: removed" in study.run("execute", code=3).err
    study.edit("final_test", "  theirs: {reference: zero, candidates: [persistence]}\nfinal_test")
    study.edit("bootstrap", "budget: 3\nbootstrap")
    assert "budget: 2 → 3" in study.run("execute", code=3).err
    study.run("amend", "--reason", "Each of us took the last look.")
    study.run("execute")
    assert {name for name, _ in study.outcomes()} == {"first", "ours", "theirs"}
    assert "3 of 3 budgeted looks spent" in study.page_one()
    assert "Each of us took the last look." in study.page_one()
    assert len(study.ledger("amended")[0]["parents"]) == 2
    study.run("verify")


def test_the_same_look_in_two_clones_counts_twice_and_the_first_result_stands(study, elsewhere):
    study.edit("bootstrap", "budget: 1\nbootstrap")
    study.run("execute", "--no-consult")
    theirs = clone(study, elsewhere)
    study.run("execute")
    theirs.run("execute")
    pull(study, theirs)
    assert "overspent the budget" in study.run("execute").out
    assert study.column("SELECT superseded FROM decisions") == [False, True]
    study.run("verify")


def test_a_merge_that_breaks_a_seal_shows_on_page_one(study, elsewhere):
    study.write(HEADER.replace(", test: 2010..2013", ""), FROM_FILE, ONE_LOOK.partition("final_test")[0])
    study.run("execute", "--no-consult")
    theirs = clone(study, elsewhere)
    theirs.run("inspect", "sst.nc", "--month", "2011-05")
    study.write(HEADER, FROM_FILE, ONE_LOOK)
    study.run("execute")
    pull(study, theirs)
    study.run("execute")
    assert "The seal is broken" in study.page_one()
    study.run("freeze", code=3)
    study.run("verify")


def test_dropping_one_side_is_found_wherever_its_head_is_known(study, elsewhere):
    study.run("execute")
    theirs = clone(study, elsewhere)
    ask(theirs, "theirs", "persistence")
    ours = (study.path / "workspace/ledger.jsonl").read_bytes()
    commit(study)
    pull(study, theirs)
    (study.path / "workspace/ledger.jsonl").write_bytes(ours)
    assert "truncated or rewritten" in study.run("execute", code=1).err
    assert (
        "does not hold the head"
        in study.run("verify", "--ledger-head", theirs.ledger()[-1]["hash"], code=1).out
    )
