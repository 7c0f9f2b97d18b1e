"""Declarations, looks, budgets, amendments and branches, through the command line."""

from unittest import mock

import pytest

from studyspec.plan.settings import EvaluateSettings, TrainSettings
from support.cli import BRANCHING, CLEAR_WIN, FROM_FILE, HEADER, ONE_LOOK
from support.ocean import write_ocean

pytestmark = pytest.mark.usefixtures("first_page_only")


def test_the_declaration_precedes_training_and_a_second_run_does_nothing(study, remembered_steps):
    from studyspec.runtime.training import train

    remembered_steps.stop()
    seen, real = [], train.train
    with mock.patch.object(train, "train", lambda job: seen.append(study.kinds()) or real(job)):
        study.run("execute")
        before = study.ledger(), study.artifacts()
        assert study.run("execute").err == ""
    assert seen == [["sealed", "read", "registered"]]
    assert study.kinds() == ["sealed", "read", "registered", "look", "scoring", "concluded"]
    assert (study.ledger(), study.artifacts()) == before


def test_cosmetic_edits_rerun_only_the_report(study):
    study.run("execute")
    before = study.ledger(), study.artifacts()
    study.edit("Is the network better?", "Is it?  # reworded")
    assert study.run("execute").err == "Writing the report.\n"
    study.edit("  net:", "  renamed:")
    study.edit("[net]", "[renamed]")
    study.edit("model: net", "model: renamed")
    (study.path / "sst.nc").rename(study.path / "moved.nc")
    study.edit("sst.nc", "moved.nc")
    study.run("execute")
    assert (study.ledger(), study.artifacts()) == before
    assert list(study.outcomes()) == [("first", "renamed")]


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("min_effect: 0.001", "min_effect: 0", "primary.min_effect: 0.001 → 0.0"),
        ("zero_output}", "zero_output, seed: 4}", "train net.seed: 0 → 4"),
        ("[net]", "[net, lim]", "candidates: ['net'] → ['net', 'lim']"),
        ("bootstrap:", "budget: 9\nbootstrap:", "budget: 2 → 9"),
        (None, None, "validation 2006-01..2009-12.data"),
    ],
)
def test_a_change_after_the_declaration_is_refused_with_a_diff(study, old, new, shown):
    study.run("execute")
    before = study.ledger()
    study.edit(old, new) if old else write_ocean(study.path / "sst.nc", scrambled="2007-03..2007-03")
    assert shown in study.run("execute", code=3).err
    assert study.ledger() == before


def test_an_amended_rule_takes_no_look_keeps_the_old_result_and_cannot_adopt(study):
    study.write(HEADER.replace("min_effect: 0.001", "min_effect: 900"), FROM_FILE, CLEAR_WIN)
    study.run("execute")
    study.edit("min_effect: 900", "min_effect: 0")
    study.run("amend", "--reason", "The threshold was a typo.")
    assert "post hoc" in study.run("execute").out
    assert study.outcomes() == {("first@6", "net"): "too_small", ("first", "net"): "unresolved"}
    assert study.column("SELECT outcome_by_rule FROM decisions WHERE post_hoc") == ["adopted"]
    assert len(study.ledger("look")) == 1
    study.run("amend", "--reason", "Again.", code=2)


def test_an_amended_candidate_spends_a_look_until_the_budget_ends(study):
    study.run("execute")
    for seed, code in [(1, 0), (2, 3)]:
        study.write(HEADER, FROM_FILE, ONE_LOOK.replace("zero_output", f"zero_output, seed: {seed}"))
        study.run("amend", "--reason", "Another seed.")
        refusal = study.run("execute", code=code).err
    assert "spent 2 of 2" in refusal
    assert len(study.ledger("look")) == 2
    assert len(study.sql("FROM scores WHERE run LIKE 'net@%' AND metric = 'rmse'")) == 2


def test_a_candidate_that_fails_before_the_look_is_amended_for_free(study):
    study.edit("lr: 1e-3", "lr: 1e30")
    assert "NaN or infinite at step" in study.run("execute", code=1).err
    study.edit("lr: 1e30", "lr: 1e-3")
    study.run("execute", code=3)
    study.run("amend", "--reason", "It diverged.")
    study.run("execute")
    assert len(study.ledger("look")) == 1
    assert study.column("SELECT post_hoc FROM decisions") == [False]


def test_a_renamed_study_shares_the_budget(study):
    study.write(HEADER, FROM_FILE, "budget: 1\n", ONE_LOOK)
    study.run("execute")
    study.edit("study: tiny", "study: fresh_start")
    study.run("execute")
    study.edit("first: {reference: persistence", "other: {reference: zero")
    study.edit("zero_output", "zero_output, seed: 1")
    assert "the same study as `tiny`" in study.run("execute", code=3).err
    study.run("amend", "--reason", "Another question.")
    assert "spent 1 of 1" in study.run("execute", code=3).err


def test_an_exploratory_look_is_recorded_outside_the_budget_and_makes_its_candidate_post_hoc(study):
    study.write(HEADER, FROM_FILE, "budget: 0\n", CLEAR_WIN.replace("[net]", "[net], exploratory: true"))
    study.run("execute")
    study.write(HEADER.replace("study: tiny", "study: confirm"), FROM_FILE, CLEAR_WIN)
    study.run("execute")
    rows = study.sql("SELECT outcome, outcome_by_rule, post_hoc FROM decisions ORDER BY study")
    assert [tuple(row.values()) for row in rows] == [
        ("unresolved", "adopted", True),
        ("unresolved", "adopted", False),
    ]
    assert [look["counted"] for look in study.ledger("look")] == [False, True]


def test_a_branch_not_taken_leaves_nothing_until_an_amendment_takes_it(study):
    study.write(HEADER, FROM_FILE, BRANCHING)
    log = study.run("execute").err
    assert study.outcomes() == {("first", "wild"): "worse"}
    manifests = "".join(path.read_text() for path in study.path.glob("workspace/artifacts/*/manifest.json"))
    assert "spare" not in log + manifests + str(study.sql("FROM scores"))
    study.write(
        HEADER,
        FROM_FILE,
        BRANCHING,
        "amendments: [{after: first, outcome: worse, take: second, reason: Why not.}]",
    )
    study.run("execute")
    assert study.kinds()[6:8] == ["amended", "look"]
    assert ("second", "spare") in study.outcomes()


def test_comparisons_share_one_look_and_conditions_decide_which_run(study):
    comparisons = """\
diagnostics:
  bands: {type: band_audit, runs: [net]}
consultations:
  batch:
    reference: persistence
    comparisons:
      - {name: a, candidates: [wild]}
      - {name: b, candidates: [spare], when: {comparison: a, outcome: adopted}}
      - {name: c, candidates: [net], when: {comparison: a, outcome: worse}}
      - {name: d, candidates: [lim], when: {diagnostic: bands, above: 0.1}}
      - {name: e, candidates: [zero], when: {diagnostic: bands, above: 1}}
"""
    study.write(HEADER, FROM_FILE, BRANCHING.split("consultations")[0], comparisons)
    study.run("execute")
    assert study.column("SELECT comparison FROM decisions") == ["a", "c", "d"]
    assert len(study.ledger("look")) == 1
    assert not study.sql("FROM checkpoints WHERE run = 'spare'")


@pytest.mark.parametrize("option", [["--no-consult"], ["--until", "net"]])
def test_training_alone_declares_nothing_and_opens_nothing(study, option):
    assert "Not yet consulted: first" in study.run("execute", *option).out
    assert study.kinds() == ["sealed", "read"]
    assert study.column("SELECT DISTINCT split FROM scores") == ["train_tail"]
    study.run("execute")
    assert study.ledger("registered")[0]["already_trained"] == ["net"]


def test_selection_on_validation_waits_for_the_look(study):
    study.edit("zero_output", "zero_output, select: {split: validation, because: To mirror a paper.}")
    study.run("execute", "--until", "net", code=3)
    study.run("execute", "--no-consult")
    assert not study.sql("FROM checkpoints WHERE run = 'net'")
    study.run("execute")
    assert len(study.ledger("look")) == 1


def test_a_finished_consultation_survives_an_upgrade(study):
    study.run("execute")
    before = study.ledger(), study.sql("FROM checkpoints"), study.sql("FROM comparisons")
    with (
        mock.patch.object(TrainSettings, "revision", 99),
        mock.patch.object(EvaluateSettings, "revision", 99),
    ):
        assert "train net" not in study.run("execute").err
    assert (study.ledger(), study.sql("FROM checkpoints"), study.sql("FROM comparisons")) == before


def test_a_truncated_ledger_does_not_hand_a_look_back(study):
    study.run("execute")
    path = study.path / "workspace" / "ledger.jsonl"
    path.write_text(path.read_text().splitlines(keepends=True)[0])
    assert "truncated or rewritten" in study.run("execute", code=1).err


def test_a_study_waits_for_the_decision_that_it_uses(study):
    study.write(HEADER, FROM_FILE, CLEAR_WIN.replace("[net]", "[lim, net]"), name="tiny.yaml")
    study.write(
        "studyspec: 1\nstudy: later\nuses: [tiny]\nconsultations:\n",
        "  c: {reference: tiny.adopted, candidates: [zero]}\n",
    )
    assert "Study tiny, which runs first" in study.run("plan").out
    study.run("execute")
    assert [look["study"] for look in study.ledger("look")] == ["tiny", "later"]
    best = (
        "SELECT candidate FROM comparisons WHERE study = 'tiny' AND role = 'primary' ORDER BY delta LIMIT 1"
    )
    assert study.column("SELECT reference FROM decisions WHERE study = 'later'") == study.column(best)


def test_seeds_are_replicates_whose_mean_is_compared(study):
    study.edit("zero_output", "zero_output, seeds: [0, 1, 2]")
    study.run("execute")
    scored = "SELECT value FROM scores WHERE run LIKE 'net%' AND split = 'validation' AND metric = 'rmse'"
    values = study.column(scored)
    assert len(set(values)) == 3
    assert study.column("SELECT candidate_value FROM comparisons WHERE metric = 'rmse'") == [
        pytest.approx(sum(values) / 3)
    ]


def test_power_takes_no_look(study):
    assert "with 80% power" in study.run("power").out
    assert study.kinds() == ["read"]
