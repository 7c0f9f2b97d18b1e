"""Several references, rules on some leads and months, `ruled_out`, and too few windows."""

import numpy as np
import pytest

from support.cli import CLEAR_WIN, FROM_FILE, HEADER, ONE_LOOK, RUNS

PRIMARY = "SELECT candidate, reference, level, high - low AS width FROM comparisons WHERE role = 'primary'"


def consult(study, contest, header=HEADER):
    study.write(header, FROM_FILE, RUNS, f"consultations:\n  first: {contest}\n")
    return study.run("execute").out


def test_a_candidate_must_beat_each_reference_with_no_adjustment(study):
    printed = consult(study, "{references: [wild, persistence], candidates: [net]}")
    (decision,) = study.sql("FROM decisions")
    assert decision["reference"] == "persistence" and decision["outcome"] != "adopted"
    assert "Against wild" in printed and "net is better than wild" in study.page_one()
    together = study.sql(PRIMARY)
    study.edit("references: [wild, persistence]", "reference: wild")
    study.run("execute", "--workspace", "alone")
    assert study.sql(PRIMARY, "--workspace", "alone") == together[:1]
    assert together[0]["level"] == pytest.approx(0.9)
    study.run("verify")


def test_only_distinct_candidates_widen_the_interval_and_it_is_labelled_so(study):
    pairs = [("wild", "net"), ("persistence", "net"), ("wild", "lim")]
    listed = ", ".join(f"{{reference: {r}, candidates: [{c}]}}" for r, c in pairs)
    assert "95% calibrated interval" in consult(study, f"{{comparisons: [{listed}]}}")
    assert [row["level"] for row in study.sql(PRIMARY)] == pytest.approx([0.95] * 3)
    assert "95% calibrated" in study.page_one() and "90%" not in study.page_one()


@pytest.mark.parametrize("metric", ["rmse", "nino34_corr"])
def test_a_rule_on_some_leads_and_start_months(study, metric):
    rule = f"metric: {metric}, leads: [1, 2], months: [2, 3, 4, 12]"
    header = HEADER.replace("metric: rmse", rule).replace("metric: window_acc", f"metric: {metric}")
    assert "at leads 1–2, issued in Feb, Mar, Apr, Dec" in consult(
        study, "{reference: persistence, candidates: [lim]}", header
    )
    chosen = "FROM window_stats WHERE run = 'lim' AND split = 'validation' AND lead <= 2"
    chosen += " AND issued[6:]::INT IN (2, 3, 4, 12)"
    correlation = "corr(nino34_forecast, nino34_observed)"
    by_sql = {
        "rmse": f"SELECT sqrt(avg(mse)) {chosen}",
        "nino34_corr": f"SELECT avg(r) FROM (SELECT {correlation} AS r {chosen} GROUP BY lead)",
    }
    primary, guard = study.sql("SELECT candidate_value AS value, leads, months FROM comparisons")
    assert primary == {
        "value": pytest.approx(study.column(by_sql[metric])[0]),
        "leads": [1, 2],
        "months": [2, 3, 4, 12],
    }
    assert guard["leads"] is None and guard["value"] != primary["value"]
    assert f"{primary['value']:.3f}" in study.page_one()
    study.run("verify")


@pytest.mark.parametrize(
    ("branches", "taken"),
    [("unresolved: a, otherwise: b", "a"), ("unresolved: a, ruled_out: b, otherwise: stop", "b")],
)
def test_a_tight_interval_around_zero_rules_a_gain_out(study, branches, taken):
    study.write(
        HEADER.replace("min_effect: 0.001", "min_effect: 0.1"),
        FROM_FILE,
        RUNS,
        f"consultations:\n  first: {{reference: net, candidates: [spare], branches: {{{branches}}}}}\n",
        "  a: {reference: wild, candidates: [lim]}\n  b: {reference: wild, candidates: [persistence]}\n",
    )
    printed = study.run("execute").out
    (row,) = study.sql("FROM comparisons WHERE consultation = 'first' AND role = 'primary'")
    assert -0.1 < row["low"] < 0 < row["high"]
    assert study.column("SELECT consultation FROM decisions") == ["first", taken]
    assert "ruled_out. spare has no gain over net that would matter" in printed
    study.run("verify")


def test_power_is_told_for_each_primary_with_its_own_windows(study):
    header = HEADER.replace("thresholds:", "thresholds:\n  may: {primary: {metric: rmse, months: [4, 5]}}")
    pairs = "[{name: a, thresholds: adoption}, {name: b, thresholds: may}]"
    study.write(
        header,
        FROM_FILE,
        f"consultations:\n  c: {{reference: zero, candidates: [lim], comparisons: {pairs}}}\n",
    )
    first, second = study.run("power").out.splitlines()
    assert first.startswith("c, a: With 41 windows") and second.startswith("c, b: With 8 windows")


def test_too_few_windows_adopt_nothing_and_validate_says_so(study):
    study.write(
        HEADER.replace("validation: 2006..2009", "validation: 2006-01..2007-04"), FROM_FILE, CLEAR_WIN
    )
    study.edit("resamples: 200", "resamples: 200, interval: percentile, block: 2")
    assert "can adopt no candidate" in study.run("validate").out
    assert "too few windows" in study.run("execute").out
    assert study.column("SELECT verdict FROM comparisons WHERE role = 'primary'") == ["better"]
    assert study.outcomes() == {("first", "net"): "unresolved"}


def test_the_final_test_takes_every_seed_and_further_references(study):
    runs = ONE_LOOK.replace("zero_output}", "zero_output, seeds: [0, 1]}\n  other: {like: net, seed: 5}")
    study.write(HEADER, FROM_FILE, runs.replace("model: net,", "model: net, references: [other],"))
    for command in ("execute", "freeze", "final-test", "verify"):
        study.run(command)
    seeds = study.column(
        "SELECT value FROM scores WHERE run LIKE 'net%' AND split = 'test' AND metric = 'rmse'"
    )
    rows = study.sql("SELECT reference, candidate_value FROM comparisons WHERE split = 'test'")
    assert [row["reference"] for row in rows] == ["other", "persistence", "zero", "lim"]
    assert len(set(seeds)) == 2 and rows[0]["candidate_value"] == pytest.approx(np.mean(seeds))


def test_breakdowns_agree_with_the_scores_and_with_a_rule_on_one_lead(study):
    consult(
        study,
        "{reference: persistence, candidates: [lim]}",
        HEADER.replace("metric: rmse", "metric: rmse, leads: [3, 3]"),
    )
    ruled = study.sql("SELECT delta AS value, low, high FROM comparisons WHERE role = 'primary'")
    at_lead = "FROM breakdowns WHERE run = 'lim' AND metric = 'rmse' AND lead = 3"
    assert study.sql(f"SELECT value, low, high {at_lead} AND reference IS NOT NULL") == [
        pytest.approx(ruled[0])
    ]
    (own,) = study.sql(f"{at_lead} AND reference IS NULL")
    scored = "SELECT value FROM lead_scores WHERE run = 'lim' AND metric = 'rmse' AND lead = 3"
    assert own["low"] < own["value"] == pytest.approx(study.column(scored)[0]) and own["value"] < own["high"]
