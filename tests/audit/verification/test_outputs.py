import json
from unittest import mock

from support.tampering import (
    copy_stage,
    edit_database,
    faults,
    names,
    read_entries,
    reissue,
    reseal,
    write_entries,
)


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.path.rglob("*")}


def test_a_sound_workspace_passes_and_is_left_untouched(folder, workspace):
    before = files_of(folder)
    out = folder.run("verify", "--deep", "--spec", "study.yaml").out
    assert out.startswith("No fault found") and folder.ledger()[-1]["hash"] in out
    assert "intervals 5, outcomes 1" in out and "reports 1" in out and "source readings 4" in out
    assert files_of(folder) == before


def test_database_edits_are_named_by_table_and_row(folder, workspace):
    edit_database(
        workspace,
        """UPDATE scores SET value = value * 0.9999 WHERE run = 'net' AND split = 'test' AND metric = 'rmse';
        UPDATE decisions SET outcome = 'adopted';
        DELETE FROM comparisons WHERE role = 'guard';
        INSERT INTO checkpoints FROM checkpoints WHERE run = 'lim' AND selector = 'last';
        UPDATE resample_weights SET weights = list_reverse(weights) WHERE resample = 7;
        UPDATE window_stats SET mse = 0;
        CREATE OR REPLACE VIEW resamples AS SELECT 1 AS weight;
        CREATE MACRO avg(x) AS 0;
        DROP TABLE training;""",
    )
    found = faults(folder)
    assert names(found, "table scores", "run=net, split=test, metric=rmse", "value is")
    assert names(found, "table decisions", "consultation=first", "outcome is adopted")
    assert names(found, "table comparisons", "metric=window_acc", "it is missing")
    assert names(found, "table checkpoints", "run=lim", "no such row")
    assert names(found, "table resample_weights", "resample=7")
    assert names(found, "table window_stats", "more rows")
    assert names(found, "view resamples") and names(found, "macro avg") and names(found, "table training")
    assert sum("table scores" in fault for fault in found) == 1


def test_another_machine_and_release_may_differ_in_last_digits_and_columns(folder, workspace):
    edit_database(
        workspace,
        """UPDATE lead_scores SET value = value * (1 + 1e-12);
        ALTER TABLE scores DROP COLUMN note;
        DELETE FROM scores WHERE metric = 'window_acc';""",
    )
    edit_database(workspace, "UPDATE made_from SET code = 'earlier'")
    folder.run("verify")
    edit_database(workspace, "UPDATE decisions SET outcome = 'adopted'")
    assert names(faults(folder), "table decisions")


def test_an_edited_report_and_record_are_found_even_under_new_hashes(folder, workspace):
    html = workspace / "reports" / "tiny.html"
    html.write_text(html.read_text(encoding="utf-8") + "\nThe network was adopted.", encoding="utf-8")
    reissue(html.with_suffix(".json"), html)
    assert names(
        faults(folder), "reports/tiny.html is not what the evidence gives", "+The network was adopted."
    )
    record = workspace / "studies" / "tiny.jsonl"
    stores, tree = (json.loads(record.read_bytes())[name] for name in ("stores", "consultations"))
    reseal(
        record,
        stores={"sst": stores["sst"] | {"simulated": True}},
        consultations={"first": tree["first"] | {"root": False}},
    )
    found = faults(folder)
    assert names(found, "studies/tiny.jsonl", "its tree is not the registered one")
    assert names(found, "`sst` is simulated")


def test_an_edited_report_cannot_hide_by_losing_its_receipt(folder, workspace):
    (workspace / "reports" / "tiny.html").write_text("The network was adopted.")
    (workspace / "reports" / "tiny.json").unlink()
    assert names(faults(folder), "reports/tiny.html has no receipt")
    folder.run("report")
    assert "reports 1" in folder.run("verify").out


def test_a_crash_while_a_report_is_written_is_no_fault(folder, workspace):
    with mock.patch("studyspec.audit.reports.render.write_report", side_effect=OSError("Power cut")):
        folder.run("report", code=1)
    assert "tiny.html was not finished" in folder.run("verify").out
    folder.run("execute")
    assert "reports 1" in folder.run("verify").out


def test_a_database_shows_the_entries_that_a_ledger_has_lost(folder):
    workspace = copy_stage("executed", folder)
    write_entries(workspace, read_entries(workspace)[:2])
    assert names(faults(folder), "results.duckdb: it saw the entry", "does not hold")


def test_outputs_older_than_the_ledger_are_checked_as_of_their_own_head(folder):
    workspace = copy_stage("frozen", folder)
    out, entry = folder.run("verify").out, len(folder.ledger()) - 1
    assert out.count(f"older than the ledger, and was checked as of entry {entry}") == 2
    edit_database(workspace, "UPDATE decisions SET outcome = 'adopted'; UPDATE window_stats SET mse = 0")
    found = faults(folder)
    assert names(found, "table decisions", "outcome is adopted") and names(found, "table window_stats")
    edit_database(workspace, "DROP TABLE made_from")
    assert names(faults(folder), "table decisions", "outcome is adopted")


def test_renaming_amending_and_crashing_leave_no_fault(folder):
    copy_stage("executed", folder)
    folder.edit("min_effect: 0.001", "min_effect: 0.002")
    folder.run("amend", "--reason", "A stricter bar.")
    with mock.patch("studyspec.audit.governance.judgement.Judge.walk", side_effect=OSError("Power cut")):
        folder.run("execute", code=1)
    for old, new in [("  net:", "  renamed:"), ("[net]", "[renamed]"), ("model: net", "model: renamed")]:
        folder.edit(old, new)
    with mock.patch("studyspec.audit.results.database.fill", side_effect=OSError("Power cut")):
        folder.run("execute", code=1)
    assert "older than the evidence" in folder.run("verify").out
    folder.edit("study: tiny", "study: other")
    folder.edit("  first:", "  again:")
    folder.edit("min_effect: 0.002", "min_effect: 0.003")
    folder.run("execute")
    assert [entry["judgement"]["rulings"][0]["post_hoc"] for entry in folder.ledger("concluded")][::2] == [
        False,
        True,
    ]
    assert "outcomes 3" in folder.run("verify").out
