"""What of the Slurm executor needs no cluster. `make test-slurm` runs the rest."""

import hashlib
import os
import pickle
import signal
from unittest import mock

import pytest

from studyspec.audit.results.jobs import JobFolder, queue
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import InputError
from studyspec.runtime.execution.executors import node
from studyspec.runtime.execution.executors.choice import Placement
from studyspec.runtime.execution.executors.site import read_site
from studyspec.runtime.training import snapshots
from studyspec.runtime.training.loop import Loop
from support.scaling import results, two_runs

pytestmark = pytest.mark.usefixtures("no_reports")


@pytest.fixture
def site(tmp_path):
    def write(text):
        (tmp_path / "site.yaml").write_text(text)
        return tmp_path / "site.yaml"

    return write


@pytest.fixture
def squeue(tmp_path, monkeypatch):
    def answer(script):
        (tmp_path / "squeue").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "squeue").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return answer


def test_a_site_file_becomes_sbatch_options(site):
    text = (
        "{gpus: 1, gpu_type: a100, cpus: 8, memory_gb: 1.5, minutes: 240, sbatch: {nice: 5, exclusive: true}}"
    )
    parameters = read_site(site(text)).parameters()
    assert (parameters["gres"], parameters["mem"], parameters["time"]) == ("gpu:a100:1", "1536M", 240)
    assert parameters["setup"] == ["export OMP_NUM_THREADS=8"]
    assert parameters["additional_parameters"] == {
        "requeue": True,
        "signal": "B:USR2@90",
        "nice": "5",
        "exclusive": True,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("partiton: gpu", "Did you mean `partition`?"),
        ("gpus: -1", "`gpus` cannot be -1"),
        ("minutes: '4:00:00'", "`minutes` cannot be '4:00:00'"),
        ("minutes: 2", "must exceed `warning_seconds`"),
        ("gpu_type: a100", "needs `gpus: 1`"),
        ('partition: "gpu\\nlong"', "`partition` cannot be"),
        ("sbatch: {job-name: mine}", "cannot set `job-name`"),
        ("[gpu]", "is a mapping"),
        ("gpus: [", "not valid YAML"),
    ],
)
def test_a_wrong_site_file_is_refused_before_any_work(tmp_path, site, text, message):
    folder = two_runs(tmp_path)
    assert message in folder.run("execute", "--executor", "slurm", "--site", site(text), code=2).err
    assert not folder.ledger()


def test_the_device_follows_the_site_and_not_the_login_node(site):
    assert Placement("slurm", site=site("gpus: 1")).device("cuda") == "cuda"
    assert Placement("slurm").device("auto") == "cpu"
    with pytest.raises(InputError, match="Set `gpus` in the site file"):
        Placement("slurm").device("cuda")


def test_the_queue_prefers_a_live_job_and_then_the_latest(squeue):
    rows = ["10|FAILED|x|studyspec-a", "9|TIMEOUT|x|studyspec-a", "3|RUNNING|None|studyspec-b"]
    rows += ["4|CANCELLED|None|studyspec-b", "5|RUNNING|None|another|job"]
    squeue("\n".join(f"echo '{row}'" for row in rows))
    assert {name: job.id for name, job in queue().items()} == {"studyspec-a": "10", "studyspec-b": "3"}


def test_status_shows_jobs_even_when_slurm_is_silent(folder, squeue):
    workspace = Workspace((folder.path / "workspace").resolve())
    workspace.mark_format()
    job = JobFolder.of(workspace, "0" * 64)
    job.write("label", "train net")
    job.write("progress", [1200, 5000])
    squeue(f"echo '7|PENDING|Resources|{job.name}'")
    assert "train net: job 7, pending (Resources), 1,200 of 5,000" in folder.run("status").out
    squeue("echo no controller >&2; exit 1")
    assert "train net: submitted\n  Slurm does not answer: no controller" in folder.run("status").out


def test_a_node_loads_no_request_but_the_one_that_was_submitted(tmp_path):
    job = JobFolder(tmp_path)
    job.request.write_bytes(pickle.dumps("a later request"))
    with mock.patch("pickle.loads", side_effect=AssertionError):
        assert node.main(job, hashlib.sha256(pickle.dumps("the request")).hexdigest()) == 1
    assert "changed after its job was submitted" in job.read("failure")[1]


@pytest.mark.slow
def test_a_signal_stops_training_at_a_snapshot_from_which_it_resumes_exactly(tmp_path):
    whole, broken, taken = two_runs(tmp_path / "whole"), two_runs(tmp_path / "broken"), []
    whole.run("execute")
    advance, before = Loop.advance, signal.getsignal(signal.SIGUSR2)

    def counted(loop, take, step):
        taken.append(step)
        if len(taken) == 4:
            signal.raise_signal(signal.SIGUSR2)
        advance(loop, take, step)

    snapshots.stop_on(signal.SIGUSR2)
    with mock.patch.object(Loop, "advance", counted):
        try:
            with pytest.raises(snapshots.Stopped, match="at step 4"):
                broken.run("execute")
        finally:
            snapshots.stop_signals.clear()
            signal.signal(signal.SIGUSR2, before)
        broken.run("execute")
    assert taken == [1, 2, 3, 4, 5, 6] * 2
    assert results(broken) == results(whole)
