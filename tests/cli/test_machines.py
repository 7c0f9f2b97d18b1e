"""GPUs that do not work, operations without a deterministic kernel, full memory and other systems."""

import platform

import pytest
import torch

from studyspec.runtime.execution import devices
from studyspec.workflow import recheck
from support import odd_networks
from support.cli import HEADER, ONE_LOOK, SIMULATED

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040)."
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def study(folder, no_reports):
    folder.write(HEADER, SIMULATED, ONE_LOOK)
    return folder


@pytest.fixture
def gpus(monkeypatch):
    """Lists a GPU for each argument: the error that using it gives, or None."""
    ones = torch.ones

    def install(*faults):
        def ones_on_a_gpu(*shape, device=None, **options):
            if not str(device).startswith("cuda"):
                return ones(*shape, device=device, **options)
            if fault := faults[torch.device(device).index]:
                raise RuntimeError(f"{fault}\nMore lines follow.")
            return ones(*shape)

        monkeypatch.setattr(torch, "ones", ones_on_a_gpu)
        monkeypatch.setattr(devices, "gpu_count", lambda: len(faults))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        forget()

    def forget():
        devices.gpu_fault.cache_clear()
        devices._other_than_first.cache_clear()

    yield install
    forget()


@pytest.mark.parametrize("fault", [OLD_DRIVER, NO_KERNEL])
@pytest.mark.slow
def test_a_gpu_that_does_not_work_is_passed_over_or_refused(study, gpus, fault, caplog):
    gpus(fault)
    refusal = study.run("execute", "--device", "cuda", code=2).err
    assert fault in refusal and "--device cpu" in refusal
    study.run("execute")
    study.run("plan")
    assert caplog.text.count(f"using cpu, as PyTorch cannot use cuda:0 ({fault})") == 1


@pytest.mark.parametrize(
    ("faults", "chosen", "shared"),
    [((None, NO_KERNEL), "cuda", ["0"]), ((NO_KERNEL, None), "cuda:1", ["1"])],
)
def test_only_working_gpus_are_used(gpus, faults, chosen, shared):
    gpus(*faults)
    assert (devices.choose_device("auto"), devices.visible_gpus()) == (chosen, shared)


@pytest.mark.slow
def test_deep_verification_runs_on_the_chosen_device(folder, gpus, monkeypatch, first_page_only):
    folder.write(HEADER, SIMULATED, ONE_LOOK)
    folder.run("execute", "--device", "cpu")
    gpus(None)
    used, job = set(), recheck.Job
    monkeypatch.setattr(recheck, "Job", lambda *args, device, nudge: used.add(device) or job(*args))
    folder.run("verify", "--deep", "--device", "cpu")
    assert used == {"cpu"}
    assert "no device cuda:3" in folder.run("verify", "--deep", "--device", "cuda:3", code=2).err


def undetermined_zero(like):
    """`put_` has no deterministic kernel even on a CPU, as adaptive pooling has none on CUDA."""
    return like.new_zeros(1).put_(like.new_zeros(1, dtype=torch.long), like.new_zeros(1))


class UndeterminedForward(odd_networks.Plain):
    def forward(self, x):
        return super().forward(x) + undetermined_zero(x)


class UndeterminedBackward(odd_networks.Plain):
    def habit(self, hidden):
        hidden.register_hook(lambda gradient: gradient + undetermined_zero(gradient))
        return hidden


@pytest.mark.parametrize("network", [odd_networks.Plain, UndeterminedForward, UndeterminedBackward])
def test_a_model_without_deterministic_kernels_trains_and_is_recorded(study, network, monkeypatch, caplog):
    odd_networks.use_network(monkeypatch, network)
    study.run("execute")
    plain = network is odd_networks.Plain
    recorded = study.column("SELECT summary ->> 'bit_reproducible' FROM runs WHERE run = 'net'")
    assert recorded == [str(plain).lower()]
    assert ("no deterministic put_" in caplog.text) != plain
    assert not torch.are_deterministic_algorithms_enabled()


class Greedy(odd_networks.Plain):
    def forward(self, x):
        return torch.empty(2**60, dtype=torch.uint8)


def test_a_full_host_is_named_without_a_traceback(study, monkeypatch):
    odd_networks.use_network(monkeypatch, odd_networks.Plain)
    study.run("execute", "--no-consult")
    odd_networks.use_network(monkeypatch, Greedy)
    assert "Out of memory" in study.run("forecast", "study.yaml", "net", "--issued", "2005-12", code=1).err
    study.edit("steps: 6", "steps: 7")
    assert "Out of memory while trying to train net" in study.run("execute", "--no-consult", code=1).err


def test_windows_is_pointed_to_wsl(study, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    assert "WSL" in study.run("execute", code=2).err
