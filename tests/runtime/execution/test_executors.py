"""`--jobs`, with real worker processes."""

import os
import signal
import subprocess
from pathlib import Path
from unittest import mock

import pytest
import torch

from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import StudyError
from studyspec.language.load import load
from studyspec.runtime.execution import devices
from studyspec.runtime.execution.executors import workers
from studyspec.runtime.execution.executors.choice import Placement
from studyspec.runtime.execution.progress import Progress
from studyspec.workflow import commands
from studyspec.workflow.context import Options
from support.scaling import eventually, manifests, results, two_runs

pytestmark = pytest.mark.usefixtures("no_reports")


@pytest.fixture(autouse=True)
def _equal_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(torch.get_num_threads()))


def execute(folder, progress):
    options = Options(Workspace(folder.path / "workspace"), placement=Placement(jobs=2), progress=progress)
    commands.execute(load(folder.path / "study.yaml"), options, commands.Extent())


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


class Watch(Progress):
    def __init__(self):
        self.running, self.most, self.reported = set(), 0, set()

    def started(self, step):
        self.running.add(step)
        self.most = max(self.most, len(self.running))

    def advanced(self, step, done, total):
        assert step in self.running
        self.reported.add((step.label, total))

    def finished(self, step, failed):
        self.running.remove(step)


@pytest.mark.slow
def test_two_workers_give_the_serial_result_and_none_starts_when_it_is_cached(tmp_path):
    serial, parallel, watch = two_runs(tmp_path / "serial"), two_runs(tmp_path / "parallel"), Watch()
    serial.run("execute")
    execute(parallel, watch)
    assert results(parallel) == results(serial)
    assert watch.most == 2
    assert {("train net", 6), ("train other", 6)} <= watch.reported
    with mock.patch.object(workers, "Worker", side_effect=AssertionError):
        parallel.run("execute", "--jobs", 2)


@pytest.mark.slow
def test_a_killed_worker_and_a_failed_step_stop_only_what_depends_on_them(tmp_path):
    folder, pools, started = two_runs(tmp_path), [], []
    runs = "  endless: {like: net, protocol: endless}\n  wild: {like: net, protocol: wild}\n"
    protocols = (
        "  endless: {steps: 1000000, lr: 1e-3, loss: {field: 1}}\n"
        "  wild: {steps: 6, lr: 1e30, loss: {field: 1}}\n"
    )
    folder.edit("  other: {like: net, seed: 1}\n", runs)
    folder.edit("thresholds:\n", f"{protocols}thresholds:\n")
    folder.edit("[net, other]", "[endless, wild, net]")

    class Killer(Progress):
        def advanced(self, step, done, total):
            (pool,) = pools
            started.extend(worker.process for worker in pool._workers.values())
            if step.label == "train endless":
                slot = next(slot for slot, request in pool._requests.items() if request.step is step)
                pool._workers[slot].process.kill()

    def remembered(*arguments):
        pools.append(workers.Workers(*arguments))
        return pools[-1]

    with (
        mock.patch("studyspec.runtime.execution.executors.choice.Workers", remembered),
        pytest.raises(StudyError) as failure,
    ):
        execute(folder, Killer())
    assert "train endless was ended by signal 9" in str(failure.value)
    assert "train wild: the" in str(failure.value) and "NaN or infinite" in str(failure.value)
    assert [manifest["label"] for manifest in manifests(folder, "train")] == ["train net"]
    assert "score net on sst train_tail" in [manifest["label"] for manifest in manifests(folder)]
    assert not folder.ledger("look")
    assert started and all(process.returncode is not None for process in started)


@pytest.mark.slow
def test_workers_end_with_a_killed_coordinator(tmp_path):
    folder = two_runs(tmp_path, steps=1_000_000)
    with folder.spawn(
        "execute", "--jobs", 2, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as command:
        try:
            eventually(lambda: manifests(folder, "fit") or command.poll() is not None)
            assert command.poll() is None
            children = eventually(lambda: len(found := children_of(command.pid)) == 2 and found)
        finally:
            command.kill()
    try:
        eventually(lambda: not any(map(alive, children)), seconds=30)
    finally:
        for child in filter(alive, children):
            os.kill(child, signal.SIGKILL)


def children_of(pid):
    listing = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    return list(map(int, listing.split()))


@pytest.mark.parametrize(("cores", "jobs", "threads"), [(16, 4, "4"), (7, 2, "3"), (2, 8, "1")])
def test_cores_are_divided_unless_threads_are_set(monkeypatch, cores, jobs, threads):
    monkeypatch.setattr(workers, "core_count", lambda: cores)
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert workers.share(0, jobs, "cpu") == {"OMP_NUM_THREADS": "5"}
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert workers.share(0, jobs, "cpu") == {"OMP_NUM_THREADS": threads}


def test_workers_take_the_visible_gpus_in_turn(monkeypatch):
    def gpus(device):
        return [workers.share(slot, 3, device).get("CUDA_VISIBLE_DEVICES") for slot in range(3)]

    monkeypatch.setattr(devices, "gpu_count", lambda: 2)
    monkeypatch.setattr(devices, "gpu_fault", lambda index: None)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert gpus("cuda") == ["0", "1", "0"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    assert gpus("cuda") == ["5", "3", "5"]
    assert gpus("cuda:1") == gpus("cpu") == [None] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--jobs", 0], "Use 1 or more"), (["--site", Path("site.yaml")], "Add --executor slurm")],
)
def test_a_wrong_placement_is_refused_before_a_workspace_is_made(tmp_path, arguments, message):
    assert message in two_runs(tmp_path).run("execute", *arguments, code=2).err
    assert not (tmp_path / "workspace").exists()
