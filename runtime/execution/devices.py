"""Choosing a device, without importing torch where no GPU can be."""

import logging
import os
import re
import shutil
import sys
import warnings
from functools import cache
from pathlib import Path

from studyspec.errors import InputError

_REPAIR = "Update the NVIDIA driver, or install a PyTorch build for this card."


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def thread_count() -> int:
    """The cores, unless OMP_NUM_THREADS allows fewer."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return min(core_count(), max(1, int(wanted))) if wanted.isdigit() else core_count()


def has_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def gpu_count() -> int:
    """The GPUs that the driver lists. PyTorch may still be unable to use them."""
    if not has_driver():
        return 0
    import torch

    return torch.cuda.device_count()


@cache
def gpu_fault(index: int) -> str | None:
    """Why PyTorch cannot use a GPU. An old driver, or a card that this build lacks, shows only in use."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=f"cuda:{index}").add(1).item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0]
    return None


def why_no_gpu() -> str | None:
    """What keeps PyTorch from the first GPU, and what to do about it."""
    if not has_driver():
        return "This machine has no NVIDIA driver."
    import torch

    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        return f"PyTorch {torch.__version__} was built without CUDA. Install a CUDA build of it."
    if not (fault := gpu_fault(0)):
        return None
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    if named is not None and not gpu_count():
        return f"CUDA_VISIBLE_DEVICES={named!r} leaves PyTorch no GPU ({fault}). Unset it, or name a GPU."
    return f"PyTorch cannot use cuda:0 ({fault}). {_REPAIR}"


def visible_gpus() -> list[str]:
    """This process's usable GPUs, as CUDA_VISIBLE_DEVICES names them."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = named.split(",")[: gpu_count()] if named else list(map(str, range(gpu_count())))
    return [name for index, name in enumerate(names) if not gpu_fault(index)]


def choose_device(wanted: str) -> str:
    """`auto` takes the first GPU that works, or else the CPU."""
    count = 0 if wanted == "cpu" else gpu_count()
    device = _among(wanted, count, f"PyTorch sees {count} CUDA devices. Use --device cpu.")
    if device == "cpu" or not (fault := gpu_fault(int(device.partition(":")[2] or 0))):
        return device
    if wanted != "auto":
        raise InputError(f"PyTorch cannot use {wanted} ({fault}). {_REPAIR} Or use --device cpu.")
    return _other_than_first(count, fault)


@cache  # so that a process says it once
def _other_than_first(count: int, fault: str) -> str:
    device = next((f"cuda:{index}" for index in range(1, count) if not gpu_fault(index)), "cpu")
    logging.getLogger(__name__).warning(
        f"Note: using {device}, as PyTorch cannot use cuda:0 ({fault}). {_REPAIR}"
    )
    return device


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
