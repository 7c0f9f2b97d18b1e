"""Choosing a device, without importing torch where no GPU can be."""

import re
import shutil
from pathlib import Path

from studyspec.errors import InputError


def gpu_count() -> int:
    if not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        return 0
    import torch

    return torch.cuda.device_count()


def choose_device(wanted: str) -> str:
    """`auto` takes CUDA when there is one."""
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", wanted)
    if not match:
        raise InputError(f"Unknown device {wanted!r}. Use auto, cpu, cuda or cuda:N.")
    count = 0 if wanted == "cpu" else gpu_count()
    if wanted == "auto":
        return "cuda" if count else "cpu"
    if wanted != "cpu" and int(match[1] or 0) >= count:
        raise InputError(f"There is no device {wanted}: PyTorch sees {count} CUDA devices. Use --device cpu.")
    return wanted
