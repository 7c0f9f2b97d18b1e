"""Whatever stops a command, the next one loses no finished step and spends no look twice."""

import runpy
import signal
from pathlib import Path
from unittest import mock

import pytest

from studyspec.runtime.training.step import Stepper
from support.cli import Folder
from support.processes import Child
from support.tampering import artifact, copy_stage

APPEND = "studyspec.audit.ledger.ledger.Ledger.append"
SNAPSHOT = "studyspec.runtime.training.snapshots.Snapshot.write"
RECORDS = "studyspec.audit.statistics.records.WindowStats.write"
RESULTS = ("FROM checkpoints ORDER BY ALL", "FROM scores ORDER BY ALL", "FROM decisions")


def results(folder):
    return [folder.sql(query) for query in RESULTS], sorted(entry["kind"] for entry in folder.ledger())


def manifests(folder):
    return {path.read_text() for path in folder.path.glob("workspace/artifacts/*/manifest.json")}


@pytest.fixture
def undisturbed(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("undisturbed"))
    copy_stage("executed", folder)
    return results(folder)


@pytest.fixture
def fresh(folder):
    """The study and its data, with no workspace."""
    copy_stage("trained", folder).rename(folder.path / "aside")
    return folder


@pytest.mark.slow
def test_ctrl_c_then_sigterm_resume_from_the_snapshot(fresh, undisturbed):
    for number in (signal.SIGINT, signal.SIGTERM):
        outcome = Child(fresh, "execute", signal_after=(SNAPSHOT, 2, number)).outcome()
        assert outcome.code > 0 and "Traceback" not in outcome.err
    kept = manifests(fresh)
    with mock.patch.object(Stepper, "__call__", autospec=True, side_effect=Stepper.__call__) as step:
        fresh.run("execute")
    assert step.call_count == 6 - 2 - 2
    assert results(fresh) == undisturbed and kept and kept <= manifests(fresh)


@pytest.mark.slow
def test_a_disk_that_fills_under_each_writer_in_turn(fresh, undisturbed):
    kept = set()
    for writer, size in [
        ("studyspec.runtime.stores.build.write_member", 1000),
        (APPEND, 1000),  # half a ledger line
        ("studyspec.runtime.representations.build.write_member", 1000),
        (SNAPSHOT, 100_000),
        ("studyspec.runtime.models.checkpoints.write_state", 100_000),
        (RECORDS, 10_000),
        ("studyspec.audit.results.database.write_database", 100_000),
        ("studyspec.audit.results.database.write_database", 1000),
    ]:
        outcome = Child(fresh, "execute", disk=(writer, size)).outcome()
        assert outcome.code == 1 and "File too large" in outcome.err, (writer, outcome.err)
        assert "Traceback" not in outcome.err, outcome.err
        if writer == APPEND:
            assert not (fresh.path / "workspace" / "ledger.jsonl").read_text().endswith("\n")
        kept |= manifests(fresh)
    fresh.run("verify")
    fresh.run("execute")
    assert results(fresh) == undisturbed and kept <= manifests(fresh)


@pytest.mark.slow
def test_two_commands_at_once_take_one_look(fresh, undisturbed):
    outcomes = [child.outcome() for child in [Child(fresh, "execute"), Child(fresh, "execute")]]
    assert [outcome.code for outcome in outcomes] == [0, 0] and outcomes[0].out == outcomes[1].out
    assert sum(outcome.err.count("✓ train net") for outcome in outcomes) == 1
    assert results(fresh) == undisturbed


def test_a_crashed_final_test_completes_for_the_same_protocol_only(folder):
    workspace = copy_stage("frozen", folder)
    assert (
        Child(folder, "final-test", signal_after=(RECORDS, 2, signal.SIGKILL)).outcome().code
        == -signal.SIGKILL
    )
    assert artifact(workspace, "score net on sst test") and not folder.ledger("tested")
    folder.run("verify")

    folder.edit("Little skill.", "Great skill.")
    for command in ("final-test", "freeze"):
        assert "a second read" in folder.run(command, code=3).err
    folder.edit("Great skill.", "Little skill.")
    assert "E4a-TEST" in folder.run("final-test").out
    assert len(folder.ledger("test_read")) == len(folder.ledger("tested")) == 1
    folder.run("final-test", code=3)


@pytest.mark.slow
def test_three_random_kills():
    crashes = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "crashes.py")
    assert [differing for _, differing in crashes["trials"](3)] == [[], [], []]
