"""`make test-gpu` on machines whose GPU cannot be used."""

import runpy
from pathlib import Path

import pytest
import torch

from studyspec.runtime.execution import devices

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040)."
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def device_on(monkeypatch):
    """What the GPU tests' `device` fixture does on such a machine."""

    def run(*, driver=True, built=True, fault=None, visible=None, required="1"):
        monkeypatch.setattr(devices, "has_driver", lambda: driver)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: int(visible in (None, "0")))
        monkeypatch.setattr(devices, "gpu_fault", lambda index: fault)
        monkeypatch.setenv("STUDYSPEC_GPU_REQUIRED", required)
        monkeypatch.delenv("STUDYSPEC_GPU_DRY_RUN", raising=False)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        fixture = runpy.run_path(str(Path(__file__).parents[1] / "gpu/conftest.py"))["device"]
        try:
            return fixture.__wrapped__()
        except pytest.exit.Exception as end:
            return f"exit {end.returncode}: {end.msg}"
        except pytest.skip.Exception as skip:
            return f"skip: {skip.msg}"

    return run


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        ({"built": False}, "built without CUDA"),
        ({"fault": OLD_DRIVER}, OLD_DRIVER),
        ({"fault": NO_KERNEL, "visible": "0"}, f"{NO_KERNEL}). Update"),
        ({"fault": "No CUDA GPUs are available", "visible": ""}, "CUDA_VISIBLE_DEVICES=''"),
        ({"fault": "No CUDA GPUs are available", "visible": "-1"}, "CUDA_VISIBLE_DEVICES='-1'"),
    ],
)
def test_it_fails_and_says_why_while_the_whole_suite_skips(device_on, machine, reason):
    outcome = device_on(**machine)
    assert outcome.startswith("exit 1: ") and reason in outcome
    assert device_on(**machine, required="") == outcome.replace("exit 1", "skip")


def test_it_skips_without_a_driver_and_runs_on_a_working_gpu(device_on):
    assert device_on(driver=False, built=False) == "skip: This machine has no NVIDIA driver."
    assert device_on() == "cuda"
