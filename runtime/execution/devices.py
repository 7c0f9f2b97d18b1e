"""Choosing a device, without importing torch where no GPU can be."""

import os
import re
import shutil
import sys
from pathlib import Path

from studyspec.errors import InputError


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def gpu_count() -> int:
    if not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        return 0
    import torch

    return torch.cuda.device_count()


def visible_gpus() -> list[str]:
    """This process's GPUs, as CUDA_VISIBLE_DEVICES names them."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[: gpu_count()] if named else list(map(str, range(gpu_count())))


def choose_device(wanted: str) -> str:
    """`auto` takes CUDA when there is one."""
    count = 0 if wanted == "cpu" else gpu_count()
    return _among(wanted, count, f"PyTorch sees {count} CUDA devices. Use --device cpu.")


def expect_device(wanted: str, gpus: int) -> str:
    """What `choose_device` should say in a job that has this many GPUs."""
    return _among(wanted, gpus, f"jobs ask for {gpus} GPUs. Set `gpus` in the site file.")


def _among(wanted: str, gpus: int, otherwise: str) -> str:
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", wanted)
    if not match:
        raise InputError(f"Unknown device {wanted!r}. Use auto, cpu, cuda or cuda:N.")
    if wanted == "auto":
        return "cuda" if gpus else "cpu"
    if wanted != "cpu" and int(match[1] or 0) >= gpus:
        raise InputError(f"There is no device {wanted}: {otherwise}")
    return wanted
