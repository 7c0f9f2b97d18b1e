"""One study on a real Slurm cluster, undisturbed and disturbed, against the same study run serially."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.scaling import eventually, manifests, results, two_runs

STEPS = 160
ON_SLURM = ("execute", "--executor", "slurm", "--site", "site.yaml")

pytestmark = pytest.mark.usefixtures("no_reports")


def slurm(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout.strip()


def field(job, name):
    return slurm("squeue", "--noheader", "--states=all", "--jobs", job, "--Format", f"{name}:100")


def names(folder):
    """Of every job that was ever submitted from the folder."""
    listing = slurm("squeue", "--noheader", "--states=all", "--format=%Z %j").splitlines()
    return [line.split()[-1] for line in listing if line.startswith(f"{folder.path} ")]


def log(folder, job):
    return next(folder.path.glob(f"workspace/scratch/jobs/*/{job}_0_log.out")).read_text()


def training(folder, run="net"):
    """The run's job, once `status` shows that it has taken a step."""
    eventually(lambda: names(folder))
    line = rf"train {run}: job (\d+), running, \d+ of {STEPS}"
    return eventually(lambda: re.search(line, folder.run("status").out))[1]


def release(job):
    """Slurm holds a requeued job back for two minutes."""
    eventually(lambda: field(job, "State") == "PENDING")
    slurm("scontrol", "update", f"jobid={job}", "StartTime=now")


def assert_stopped_midway(folder, job):
    assert 0 < int(re.search(r"stopped with a snapshot at step (\d+)", log(folder, job))[1]) < STEPS


def preempt():
    slurm(
        "sbatch", "--partition=urgent", "--cpus-per-task=2", "--chdir=/", "--output=/dev/null", "--wrap=true"
    )


@contextmanager
def coordinator(folder, *more, **options):
    with folder.spawn(*ON_SLURM, *more, **options) as command:
        try:
            yield command
        finally:
            command.kill()


def finish(command, code=0):
    _, err = command.communicate(timeout=600)
    assert command.returncode == code, err
    return err


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = two_runs(tmp_path_factory.mktemp("serial"), STEPS)
    finish(folder.spawn("execute"))
    return results(folder)


@pytest.fixture
def study(tmp_path):
    folder = two_runs(tmp_path / "a user's study", STEPS)
    folder.write("gpus: 1\nmemory_gb: 2\npoll_seconds: 0.5\n", name="site.yaml")
    yield folder
    slurm("scancel", "--me")
    eventually(lambda: not slurm("squeue", "--noheader"))


def test_the_cluster_listens_on_loopback_alone():
    ports = re.findall(r"Slurm(?:ctl)?dPort=(\d+)", Path(os.environ["SLURM_CONF"]).read_text())
    sockets = [line.split()[3] for line in slurm("ss", "-Hltn").splitlines()]
    bound = {address for address in sockets if address.rpartition(":")[2] in ports}
    assert bound == {f"127.0.0.1:{port}" for port in ports} and len(bound) == 2


def test_serial_workers_and_slurm_agree(study, serial, tmp_path):
    parallel = two_runs(tmp_path / "parallel", STEPS)
    parallel.run("execute", "--jobs", 2)
    study.edit("gpus: 1", "gpus: 1\nsetup: ['echo GPU $CUDA_VISIBLE_DEVICES']", name="site.yaml")
    jobs = re.findall(r"Submitted job (\d+): train", study.run(*ON_SLURM).err)
    assert results(study) == results(parallel) == serial
    assert {log(study, job).splitlines()[0] for job in jobs} == {"GPU 0", "GPU 1"}
    assert "Submitted" not in study.run(*ON_SLURM).err


def test_a_preempted_job_is_requeued_and_resumes(study, serial):
    with coordinator(study) as command:
        job = training(study)
        running = slurm("squeue", "--noheader", "--states=running", "--format=%i").split()
        preempt()
        for preempted in running:
            release(preempted)
        finish(command)
    assert_stopped_midway(study, job)
    assert field(job, "RestartCnt") == "1"
    assert len(names(study)) == len(set(names(study)))
    assert results(study) == serial


def test_a_job_that_preemption_cancels_is_submitted_again(study, serial):
    study.edit("gpus: 1", "partition: cancelling", name="site.yaml")
    with coordinator(study, "--until", "net") as command:
        job = training(study)
        preempt()
        assert finish(command).count(": train net") == 2
    assert_stopped_midway(study, job)
    (trained,) = manifests(study, "train")
    assert trained["files"] == serial["files"][trained["key"]]


def test_a_job_near_its_time_limit_requeues_itself(study, serial):
    with coordinator(study, "--until", "net") as command:
        job = training(study)
        # Slurm looks at time limits twice a minute, and the run is shorter. Its warning also wakes the job.
        slurm("scancel", "--batch", "--signal=STOP", job)
        slurm("scontrol", "update", f"jobid={job}", "TimeLimit=2")
        eventually(lambda: field(job, "State") == "PENDING")
        slurm("scontrol", "update", f"jobid={job}", "TimeLimit=60")
        release(job)
        finish(command)
    assert_stopped_midway(study, job)
    assert field(job, "RestartCnt") == "1"
    (trained,) = manifests(study, "train")
    assert trained["files"] == serial["files"][trained["key"]]


def test_a_killed_coordinator_picks_its_jobs_up(study, serial, tmp_path):
    """It dies first as sbatch returns, before it can learn the job's id, and then while both runs train."""
    (tmp_path / "bin").mkdir()
    sbatch, pid = tmp_path / "bin" / "sbatch", tmp_path / "pid"
    sbatch.write_text(f'#!/bin/sh\n{shutil.which("sbatch")} "$@" >/dev/null\nkill -9 $(cat {pid})\n')
    sbatch.chmod(0o755)
    slurm("scontrol", "update", "partition=main", "State=DOWN")  # jobs queue, and none starts
    try:
        with coordinator(
            study, env=os.environ | {"PATH": f"{sbatch.parent}:{os.environ['PATH']}"}
        ) as command:
            pid.write_text(str(command.pid))
            finish(command, code=-signal.SIGKILL)
        assert len(names(study)) == 1
        with coordinator(study):
            eventually(lambda: len(names(study)) == 2)
            slurm("scontrol", "update", "partition=main", "State=UP")
            training(study)
    finally:
        slurm("scontrol", "update", "partition=main", "State=UP")
    assert "Picked up job" in study.run(*ON_SLURM).err
    assert len(names(study)) == len(set(names(study)))
    assert results(study) == serial


def test_a_cancelled_job_stops_only_what_depends_on_it(study):
    with coordinator(study) as command:
        job = training(study)
        slurm("scancel", job)
        assert f"Slurm did not train net: job {job}, cancelled" in finish(command, code=1)
    assert [manifest["label"] for manifest in manifests(study, "train")] == ["train other"]
    assert f"train net: job {job}, cancelled" in study.run("status").out
    assert not study.ledger("look")


def test_a_failure_on_the_node_reaches_the_user(study):
    study.edit("gpus: 1", "gpus: 1\nsetup: [export CUDA_VISIBLE_DEVICES=]", name="site.yaml")
    err = study.run(*ON_SLURM, "--device", "cuda", "--until", "net", code=2).err
    assert re.search(r"On the node \S+: There is no device cuda", err)


def test_a_job_that_slurm_refuses_is_explained(study):
    study.edit("gpus: 1", "partition: nowhere", name="site.yaml")
    err = study.run(*ON_SLURM, code=2).err
    assert "Check the site file" in err and "invalid partition specified: nowhere" in err
