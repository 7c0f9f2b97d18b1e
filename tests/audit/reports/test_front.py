import re
from unittest import mock

import pytest

from studyspec.audit.reports import cells
from studyspec.audit.reports.compose import study_report
from studyspec.audit.reports.document import Amendment, Facts, Figure, Verdict
from studyspec.audit.reports.render import html_text
from studyspec.audit.reports.sections import front
from support.cli import HEADER, SIMULATED
from support.reports import PLAIN, evidence_of, pages, records, squeezed, tables, visible

BRANCHING = """\
consultations:
  first: {reference: persistence, candidates: [lim], thresholds: adoption, branches: {otherwise: stop}}
  second: {reference: zero, candidates: [lim], thresholds: adoption}
"""


def first_page(folder, kind, study="tiny"):
    summary = study_report(evidence_of(folder, study)).parts[0].summary
    return [block for block in summary if isinstance(block, kind)]


def printed(value):
    return cells.rounded(value, "+")


def test_page_one_of_the_pdf_tells_the_question_verdict_effect_and_tier(plain):
    plain.run("execute")
    (row,) = plain.sql("SELECT * FROM comparisons WHERE role = 'primary'")
    (outcome,) = plain.column("SELECT outcome FROM decisions")
    page = squeezed(pages(plain.path / "workspace/reports/tiny.pdf")[0])
    for expected in [
        "Is the network better?",
        "Is a line enough?",
        outcome.replace("_", " ").capitalize(),
        f"({row['candidate_value']:.3f} against {row['reference_value']:.3f} °C",
        "Field RMSE (°C), over leads of 1–4 months; lower is better.",
        "Validation, 2006-01 to 2009-12: 41 monthly starts.",
        "Figure 1. Skill by lead",
        f"difference {printed(row['delta'])}, 90% interval {printed(row['low'])} to {printed(row['high'])}",
        "E3-VAL: scored on observed validation months",
        "by an estimated 0.001 °C or more",
        "1 of 2 budgeted looks spent",
        "Not read. The months 2010-01 to 2013-12 are set aside and remain sealed.",
        plain.ledger()[-1]["hash"][:12],
    ]:
        assert squeezed(expected) in page


@pytest.mark.usefixtures("no_reports")
def test_an_amendment_shows_the_old_result_and_the_new(plain):
    plain.run("execute")
    plain.edit("reference: persistence", "reference: zero")
    plain.run("amend", "--reason", "Zero is harder to beat.")
    plain.run("execute")
    deltas = {
        row["reference"]: printed(row["delta"])
        for row in plain.sql("SELECT * FROM comparisons WHERE role = 'primary'")
    }
    (amendment,) = first_page(plain, Amendment)
    assert amendment.reason == "Zero is harder to beat."
    old, new = first_page(plain, Verdict)
    assert "`persistence`" in old.answers[0].text and deltas["persistence"] in old.answers[0].text
    assert "`zero`" in new.answers[0].text and deltas["zero"] in new.answers[0].text
    assert "`first@6`" in old.label and "superseded" in old.label and "superseded" not in new.label
    before, after = (entry["outcome"] for entry in plain.ledger("concluded"))
    assert amendment.facts["Before"] == f"`first@6` ended {before}."
    assert amendment.facts["After"] == f"`first` ended {after}."


@pytest.mark.usefixtures("no_reports")
def test_a_branch_against_the_rule_shows_both_results_and_the_path(plain):
    outcomes = ("adopted", "too_small", "unresolved", "guard_failed", "worse")
    overrides = "".join(
        f"  - {{after: first, outcome: {o}, take: second, reason: Curious.}}\n" for o in outcomes
    )
    plain.write(PLAIN[: PLAIN.index("consultations:")], BRANCHING, "amendments:\n", overrides)
    plain.run("execute")
    report = study_report(evidence_of(plain))
    (amendment,) = (block for block in report.blocks() if block.kind == "amendment")
    (tree,) = (block for block in report.blocks() if block.kind == "tree")
    first, second = first_page(plain, Verdict)
    assert "`first` ended" in amendment.facts["Before"] and "`persistence`" in first.answers[0].text
    assert "`second` ended" in amendment.facts["After"] and "`zero`" in second.answers[0].text
    (taken,) = (branch for branch in tree.nodes[0].branches if branch.taken)
    outcome = plain.ledger("concluded")[0]["outcome"].replace("_", " ")
    assert (taken.outcomes, taken.target) == (f"{outcome}, by amendment", "second")


@pytest.mark.usefixtures("no_reports")
def test_looks_of_other_studies_are_counted_and_listed(plain):
    plain.run("execute")
    other = PLAIN.replace("study: tiny", "study: other").replace("horizon: 4", "horizon: 3")
    plain.write(other, name="other.yaml")
    plain.run("execute", "other.yaml")
    text = visible(html_text(evidence_of(plain)))
    assert "1 of 2 budgeted looks spent" in text and "the workspace has taken 2 looks" in text
    assert "other first: 2006-01 to 2009-12 opened" in text


@pytest.mark.usefixtures("no_reports")
def test_an_unfinished_study_claims_nothing(plain):
    plain.run("execute", "--no-consult")
    report = study_report(evidence_of(plain))
    (verdict,) = (block for block in report.blocks() if isinstance(block, Verdict))
    assert verdict.answers[0].outcome == "The study is unfinished"
    assert [section.title for section in report.parts[0].sections] == [
        "Methods",
        "Study design",
        "Runs and data",
        "Audit trail",
    ]


def test_page_one_names_the_read_the_synthetic_stores_and_a_post_hoc_candidate(rich, rich_report):
    terms, facts = (block.items for block in rich_report.parts[0].summary if isinstance(block, Facts))
    assert f"ledger entry {rich.kinds().index('test_read') + 1}" in facts["Sealed test"]
    assert all(f"`{store}`" in facts["Synthetic data"] for store in ("sim", "sim_heat", "old"))
    assert "`sst`" not in facts["Synthetic data"]
    assert "Post hoc, so not adoptable: `net`" in facts["Cautions"]
    assert "E3-VAL" in terms["Evidence"] and "E4a-TEST" in terms["Evidence"]


def test_page_one_answers_every_question_in_order_and_has_one_figure(rich, rich_report):
    summary = rich_report.parts[0].summary
    verdicts = [block for block in summary if isinstance(block, Verdict)]
    names = [re.split("[`@]", one.label)[1] for one in verdicts]
    assert names == ["first", "aside", "first", "aside", "final_test"]
    assert verdicts[2].question == "Does `net` forecast better than `persistence`?"
    where = "consultation = 'first' AND effect = 'input' AND role = 'primary'"
    (by_input,) = rich.column(f"SELECT delta FROM comparisons WHERE {where}")
    (answer,) = verdicts[2].answers
    assert (
        "post hoc" in answer.outcome and printed(by_input) in answer.text.partition("its twin `net_blind`")[2]
    )
    (figure,) = (block for block in summary if isinstance(block, Figure))
    assert [panel.title for panel in figure.panels] == [
        "Field RMSE (°C), validation",
        "Field RMSE (°C), test",
    ]
    assert {"net", "lim", "zero", "persistence"} <= set(figure.legend)


@pytest.mark.usefixtures("short_reports")
def test_many_results_make_one_table_in_the_order_of_the_ledger(rich):
    with mock.patch.object(front, "_MOST_SENTENCES", 3):
        (table,) = tables(study_report(evidence_of(rich)), "All results")
    rows = records(table)
    assert [re.split("[@, ]", row["Result"])[0] for row in rows[:2]] == ["first", "aside"]
    assert "superseded" in rows[0]["Result"] and "exploratory" in rows[1]["Result"]
    assert "90% calibrated interval. A number after @" in table.caption
    stated = [
        row["delta"]
        for entry in rich.ledger("concluded")
        for row in entry["judgement"]["rows"]
        if (row["role"], row["effect"]) == ("primary", "candidate")
    ]
    assert [row["Difference"] for row in rows[: len(stated)]] == stated
    assert all(row["Result"].startswith("final_test") for row in rows[len(stated) :]) and rows[len(stated) :]


@pytest.mark.parametrize("most_questions", [0, 8])
@pytest.mark.usefixtures("short_reports")
def test_a_long_table_follows_the_counted_outcomes_and_the_limits(rich, most_questions):
    with mock.patch.multiple(front, _MOST_ROWS=3, _MOST_QUESTIONS=most_questions):
        summary = study_report(evidence_of(rich)).parts[0].summary
    *counted, tested = (block for block in summary if isinstance(block, Verdict))
    outcomes = [outcome.replace("_", " ") for outcome in rich.column("SELECT outcome FROM decisions")]
    text = " ".join(block.answers[0].outcome for block in counted)
    assert len(counted) == (len(outcomes) if most_questions else 1)
    assert sum(map(int, re.findall(r"(\d+) comparison", text))) == len(outcomes)
    assert all(outcome in text for outcome in outcomes) and "sealed test" in tested.question
    assert [block.kind for block in summary[-3:]] == ["facts", "figure", "table"]
    assert summary[-1].title == "All results" and summary[-1].printed


def test_every_page_of_a_rehearsal_is_marked(folder):
    folder.write(HEADER, SIMULATED, PLAIN[PLAIN.index("consultations:") :])
    folder.run("execute", "--rehearse")
    found = pages(folder.path / "workspace/rehearsal/reports/tiny.pdf")
    assert len(found) > 2
    assert all(squeezed("Rehearsal on synthetic data") in squeezed(page) for page in found)
