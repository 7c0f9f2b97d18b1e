"""Entering a model in someone else's study, which may lack some files."""

from unittest import mock

import pandas as pd
import pytest

from support.series import ROLLING, anomalies, record

SHARED = """\
models: {linear: {type: seasonal_lim}}
candidates: {theirs: {model: linear}}
forecasts:
  published: {path: published.csv, init: last_observed, first_lead: 1, base: target, mean: 1, optional: true}
consultations:
  first:
    reference: persistence
    comparisons: [{name: fitted, candidates: [theirs]}, {name: files, candidates: [published]}]
"""
ENTRY = """\
studyspec: 1
study: entry
uses: [study.yaml]
models: {ridge: {type: "sklearn.linear_model:Ridge", alpha: 1000}}
candidates: {mine: {model: ridge}}
consultations:
  first: {references: [theirs, published], candidates: [mine]}
"""


@pytest.fixture
def shared(study):
    study.write(ROLLING, SHARED)
    study.write(ENTRY, name="entry.yaml")
    return study


def compared(folder):
    rows = folder.sql("SELECT DISTINCT candidate, reference FROM comparisons WHERE study = 'entry'")
    return {row["reference"] for row in rows}


def test_an_entry_is_developed_before_any_look_and_judged_without_the_missing_file(shared):
    developed = shared.run("execute", "entry.yaml", "--allow-code", "--no-consult")
    assert "`published` is left out" in developed.err
    assert "mine: " in developed.out and "theirs: " in developed.out
    assert not shared.ledger("look", "registered")
    shared.run("execute", "entry.yaml", "--allow-code")
    assert [look["study"] for look in shared.ledger("look")] == ["tiny", "entry"]
    assert compared(shared) == {"theirs"}
    assert shared.column("SELECT bool_or(post_hoc) FROM decisions") == [False]
    shared.run("verify")


def test_an_optional_file_that_is_there_is_compared(shared):
    last = anomalies(record())["N34"]["1995-12":"2005-12"]
    table = pd.DataFrame({f"lead_{lead}": last * 0.7**lead for lead in range(1, 5)}).rename_axis("init")
    table.to_csv(shared.path / "published.csv")
    shared.run("execute", "entry.yaml", "--allow-code")
    assert compared(shared) == {"theirs", "published"}


def test_a_shipped_study_is_used_by_its_name(folder):
    folder.write("studyspec: 1\nstudy: entry\nuses: [indian_ocean]\n")
    folder.run("validate")
    folder.edit("indian_ocean", "indian_oceans")
    assert "indian_oceans" in folder.run("validate", code=2).err


def test_a_hindcast_with_a_file_of_forecasts_is_rehearsed_to_its_report(folder):
    folder.write(ROLLING, SHARED)
    with mock.patch("studyspec.audit.reports.render.write_pdf"):
        assert "first, files" in folder.run("execute", "--rehearse").out
    assert "stands in for its file" in (folder.path / "workspace/rehearsal/reports/tiny.html").read_text()
