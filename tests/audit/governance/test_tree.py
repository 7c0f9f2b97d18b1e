"""The whole decision tree is registered by content, and page one shows every result."""

import re

import pytest

from support.cli import FROM_FILE, HEADER, RUNS

FORK = """\
budget: 4
consultations:
  first: {reference: persistence, candidates: [wild], branches: {adopted: a, otherwise: b}}
  a: {reference: zero, candidates: [net]}
  b: {reference: zero, candidates: [lim]}
"""


@pytest.fixture
def forked(study):
    study.write(HEADER, FROM_FILE, RUNS.replace("  spare: {like: net, seed: 1}\n", ""), FORK)
    study.run("execute")
    assert list(study.outcomes()) == [("first", "wild"), ("b", "lim")]
    return study


def swap_names(folder):
    for old, new in [("  a:", "  c:"), ("  b:", "  a:"), ("  c:", "  b:")]:
        folder.edit(old, new)


@pytest.mark.parametrize(
    ("edit", "shown"),
    [
        (lambda f: f.edit("adopted: a, otherwise: b", "adopted: b, otherwise: a"), "b → a"),
        (swap_names, "after adopted"),
        (lambda f: f.edit("a: {reference: zero", "a: {reference: persistence"), "zero → persistence"),
        (lambda f: f.edit("head: zero_output", "head: zero_output, seed: 3"), "seed: 0 → 3"),
        (lambda f: f.edit(", branches: {adopted: a, otherwise: b}", ""), "it now runs whatever happens"),
    ],
)
def test_no_branch_can_be_edited_after_a_look_without_an_amendment(forked, edit, shown):
    before = forked.ledger()
    edit(forked)
    for command in ("execute", "report"):
        assert shown in forked.run(command, code=3).err
    assert forked.ledger() == before
    forked.run("amend", "--reason", "We changed our minds.")
    forked.run("execute")
    assert "We changed our minds." in forked.page_one()
    assert {"wild", "lim"} <= {candidate for _, candidate in forked.outcomes()}
    forked.run("verify")


def test_renaming_and_reordering_change_nothing(forked):
    before = forked.ledger()
    swap_names(forked)
    forked.edit("adopted: a, otherwise: b", "otherwise: a, adopted: b")
    forked.run("execute")
    assert forked.ledger() == before
    assert list(forked.outcomes()) == [("first", "wild"), ("a", "lim")]
    forked.run("verify")


def test_a_renamed_and_loosened_consultation_is_refused_and_then_shown_beside_the_first(study):
    look = "consultations:\n  first: {reference: persistence, candidates: [lim]}\n"
    study.write(HEADER.replace("resamples: 200", "resamples: 200, level: 0.999"), FROM_FILE, look)
    study.run("execute")
    assert study.outcomes() == {("first", "lim"): "unresolved"}
    study.edit("level: 0.999", "level: 0.5")
    study.edit("first:", "again:")
    assert "level: 0.999 → 0.5" in study.run("execute", code=3).err
    study.run("amend", "--reason", "Too strict.")
    printed = study.run("execute").out
    assert study.outcomes() == {("first@6", "lim"): "unresolved", ("again", "lim"): "unresolved"}
    for text in (printed, study.page_one()):
        assert text.index("first@6") < text.index("again")
    study.run("verify")


def test_a_consultation_may_be_added_within_the_budget_and_is_marked(study):
    study.run("execute")
    study.edit("final_test", "  later: {reference: zero, candidates: [spare]}\nfinal_test")
    study.edit("consultations:", "  spare: {like: net, seed: 1}\nconsultations:")
    study.run("execute")
    assert "later was registered after look 1" in study.page_one()
    assert "2 of 2 budgeted looks spent" in study.page_one()
    study.run("verify")


@pytest.mark.parametrize("losers", [["wild"], ["wild", "spare", "lim"]])
def test_one_win_hides_no_other_comparison(study, losers):
    pairs = [("wild", "net"), *(("net", loser) for loser in losers)]
    listed = "".join(f"      - {{name: c{c}, reference: {r}, candidates: [{c}]}}\n" for r, c in pairs)
    study.write(HEADER, FROM_FILE, RUNS, "consultations:\n  all:\n    comparisons:\n", listed)
    printed = [line for line in study.run("execute").out.splitlines() if line.startswith("all")]
    assert len(printed) == len(pairs) and " adopted." in printed[0]
    for line, (reference, candidate) in zip(printed, pairs, strict=True):
        assert candidate in line and reference in line
    assert re.findall(r"(\w+) is [a-z ]+ (?:than|from) (\w+) \(", study.page_one()) == [
        p[::-1] for p in pairs
    ]


def test_the_table_says_why_a_clear_gain_is_not_adopted(study):
    look = "consultations:\n  first: {references: [wild, wilder], candidates: [zero]}\n"
    study.write(HEADER, FROM_FILE, RUNS, look)
    study.edit("  net:", "  wilder: {like: wild, lr: 4}\n  net:")
    assert "`zero` has no `window_acc`" in study.run("validate").out
    study.run("execute")
    assert "Unresolved (a guard is undefined)" in study.page_one()


def test_different_primaries_are_not_ranked_by_their_values(study):
    """A correlation is always greater than a negated error, which must not pick the run to test."""
    header = HEADER.replace("thresholds:", "thresholds:\n  skill: {primary: {metric: nino34_corr}}")
    comparisons = """\
consultations:
  both:
    reference: wild
    comparisons:
      - {name: error, candidates: [net], thresholds: adoption}
      - {name: skill, candidates: [spare], thresholds: skill}
final_test: {expectation: Some skill.}
"""
    study.write(header, FROM_FILE, RUNS, comparisons)
    study.run("execute")
    assert study.outcomes()["both", "net"] == "adopted"
    assert "model        net" in study.run("freeze").out
