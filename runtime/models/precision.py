"""Reduced precision, for the network's training passes alone."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import torch

from studyspec.language.schema.runs import Precision
from studyspec.runtime.models.modes import resolve_precision

_AMPERE = (8, 0)  # the first GPUs with TF32 and bf16


class _Rounding(NamedTuple):
    cuda_matmul: str
    cuda_conv: str
    cuda_rnn: str
    cpu_matmul: str
    cpu_conv: str
    cpu_rnn: str


_backends: Any = torch.backends  # its stubs lack the new switches
_SWITCHES = (
    *(_backends.cuda.matmul, _backends.cudnn.conv, _backends.cudnn.rnn),
    *(_backends.mkldnn.matmul, _backends.mkldnn.conv, _backends.mkldnn.rnn),
)


def precision_on(device: torch.device, declared: Precision) -> Precision:
    accelerated = device.type == "cuda" and torch.cuda.get_device_capability(device) >= _AMPERE
    return resolve_precision(declared, accelerated=accelerated)


@contextmanager
def products(precision: Precision) -> Iterator[None]:
    """Let CUDA's products round their float32 operands to TF32, or not. A CPU's never round.

    PyTorch has old switches and new ones. Reading an old one raises if the two disagree, as they do once
    a user's code has set a new one. So only the new ones are read, and both are written.
    """
    before = _Rounding(*(switch.fp32_precision for switch in _SWITCHES))
    cuda = "tf32" if precision == "tf32" else "ieee"
    _set(_Rounding(cuda, cuda, cuda, "ieee", "ieee", "ieee"))
    try:
        yield
    finally:
        _set(before)


def _set(rounding: _Rounding) -> None:
    matmul = "high" if rounding.cuda_matmul == "tf32" else "highest"
    torch.set_float32_matmul_precision("medium" if rounding.cpu_matmul == "bf16" else matmul)
    torch.backends.cudnn.allow_tf32 = rounding.cuda_conv == "tf32"
    for switch, value in zip(_SWITCHES, rounding, strict=True):
        switch.fp32_precision = value


@contextmanager
def forward_pass(precision: Precision, device: torch.device) -> Iterator[None]:
    # A cached cast of a weight would outlive the captured graph's update of that weight.
    casts = (
        torch.autocast(device.type, torch.bfloat16, cache_enabled=False)
        if precision == "bf16"
        else nullcontext()
    )
    with products(precision), casts:
        yield
