"""Forgeries of the entries that follow a conclusion: `described` and `rebuilt`."""

import copy

import pytest

from support.tampering import as_cloned, copy_stage, entry_of, faults, names, read_entries, rechain


@pytest.fixture
def described(folder):
    workspace = copy_stage("executed", folder)
    folder.edit("thresholds: adoption}", "thresholds: adoption, diagnostics: [mae]}")
    folder.run("execute")
    assert "No fault" in folder.run("verify").out
    return workspace


@pytest.fixture
def rebuilt(folder):
    as_cloned(workspace := copy_stage("executed", folder))
    folder.run("execute")
    assert "No fault" in folder.run("verify").out
    return workspace


def forged(folder, workspace, entries):
    rechain(workspace, entries)
    return faults(folder)


def test_a_description_is_recomputed_and_cannot_carry_a_ruling(folder, described):
    entries = read_entries(described)
    judgement, ended = (
        entry_of(entries, "described")["judgement"],
        entry_of(entries, "concluded")["judgement"],
    )
    judgement["rows"][0]["delta"] = -0.5
    judgement["rows"].append(ended["rows"][0] | {"high": -0.5})
    judgement["rulings"] = [ended["rulings"][0] | {"outcome": "adopted"}]
    found = forged(folder, described, entries)
    assert names(found, "(described)", "mae", "delta is -0.5")
    assert names(found, "(described)", "rmse", "the declaration gives it 0")
    assert names(found, "(described)", "the ruling", "the declaration gives it 0")


def test_a_description_cannot_change_the_rule_or_come_before_the_conclusion(folder, described):
    entries = read_entries(described)
    found = forged(folder, described, [entry for entry in entries if entry["kind"] != "concluded"])
    assert names(found, "(described)", "no `concluded` entry")
    entry_of(entries, "described")["declaration"]["bootstrap"]["level"] = 0.5
    assert names(forged(folder, described, entries), "(described)", "something else than was declared")


def test_a_description_cannot_score_a_new_candidate_without_a_look(folder, described):
    entries = read_entries(described)
    description, identity = entry_of(entries, "described"), "f" * 64
    description["declaration"]["runs"]["later"] = {"role": "candidate", "models": [identity]}
    description["evaluations"]["later"] = description["evaluations"]["net"]
    opening = entry_of(entries, "scoring") | {"models": [identity]}
    found = forged(folder, described, [*entries[:-1], opening, description])
    assert names(found, "(described)", "`later` was scored after the conclusion")


@pytest.mark.slow
def test_a_rebuild_is_compared_again_with_the_original(folder, rebuilt):
    honest = read_entries(rebuilt)
    for edit, named in [
        ({"identical": False}, "identical is False, but the evidence gives True"),
        ({"differences": {"rmse": 0.1}}, "rmse is 0.1"),
        ({"run": "lim"}, "it reports on a run twice"),
    ]:
        entries = copy.deepcopy(honest)
        next(run for run in entry_of(entries, "rebuilt")["runs"] if run["run"] == "net").update(edit)
        assert names(forged(folder, rebuilt, entries), "(rebuilt)", named)


@pytest.mark.slow
def test_a_rebuild_cannot_leave_out_a_run_or_swap_its_scores(folder, rebuilt):
    entries = read_entries(rebuilt)
    entry = entry_of(entries, "rebuilt")
    entry["runs"] = [run for run in entry["runs"] if run["run"] != "net"]
    entry["evaluations"]["net"] = entry["evaluations"]["lim"]
    found = forged(folder, rebuilt, entries)
    assert names(found, "(rebuilt)", "`net` was scored with another model")
    assert names(found, "(rebuilt)", "does not say how `net` came out")
    found = forged(folder, rebuilt, [entry for entry in entries if entry["kind"] != "concluded"])
    assert names(found, "(rebuilt)", "no `concluded` entry")
