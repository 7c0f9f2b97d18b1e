"""Whatever no rule uses can be added after a result, at no cost."""

import pytest

from support.cli import CLEAR_WIN, FROM_FILE, HEADER

EAST = "horizon: 4, indices: {east: {lat: [-10, 10], lon: [220, 270]}}}"
RULED = "SELECT delta, low, high FROM comparisons WHERE role != 'diagnostic'"


@pytest.fixture
def adopted(study):
    study.write(HEADER.replace("[persistence, zero, lim]", "[persistence]"), FROM_FILE, CLEAR_WIN)
    study.run("execute")
    assert study.outcomes() == {("first", "net"): "adopted"}
    return study


@pytest.mark.parametrize(
    ("old", "new", "added", "query"),
    [
        (
            "horizon: 4}",
            EAST,
            "the index east",
            "FROM scores WHERE metric = 'east_corr' AND note IS NOT NULL",
        ),
        ("[net]", "[net], diagnostics: [mae]", "the metric mae", "FROM comparisons WHERE added_afterwards"),
        ("[persistence]", "[persistence, lim]", "the baseline lim", "FROM scores WHERE run = 'lim'"),
        ("baselines", "case_studies: {e: 2008..2008}\nbaselines", "a case study", "FROM case_scores"),
    ],
)
@pytest.mark.slow
def test_an_addition_changes_no_verdict_and_costs_no_look(adopted, old, new, added, query):
    before = adopted.sql(RULED), adopted.sql("FROM decisions")
    assert not adopted.sql(query)
    adopted.edit(old, new)
    assert "✓ train" not in adopted.run("execute").err
    assert (adopted.sql(RULED), adopted.sql("FROM decisions")) == before
    assert len(adopted.ledger("look")) == 1 and not adopted.ledger("amended")
    assert adopted.sql(query)
    assert f"Added after the result, and used by no rule: {added}" in adopted.page_one()
    entries = adopted.ledger()
    adopted.run("execute")
    assert adopted.ledger() == entries
    adopted.run("verify")


def test_a_study_with_an_added_index_goes_on_to_its_final_test(adopted):
    adopted.edit("horizon: 4}", EAST)
    adopted.edit("baselines", "final_test: {expectation: Some skill.}\nbaselines")
    for command in ("execute", "freeze", "final-test", "verify"):
        adopted.run(command)
    assert adopted.sql("FROM scores WHERE run = 'net' AND split = 'test' AND metric = 'east_corr'")


def test_amend_shows_its_cost_before_it_writes(adopted):
    before = adopted.ledger()
    adopted.edit("head: zero_output", "head: zero_output, seed: 2")
    assert "takes a look if it is reached; 1 of 2" in adopted.run("amend", "--reason", "x", "--dry-run").out
    adopted.edit(", seed: 2", "")
    adopted.edit("min_effect: 0.001", "min_effect: 0")
    shown = adopted.run("amend", "--reason", "x", "--dry-run").out
    assert "takes no further look" in shown and "post hoc and cannot be adopted: net" in shown
    assert adopted.ledger() == before
