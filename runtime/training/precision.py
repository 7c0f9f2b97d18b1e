"""Reduced precision, for the network's training passes alone."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from studyspec.language.schema.runs import Precision
from studyspec.runtime.training.modes import resolve_precision

_AMPERE = (8, 0)  # the first GPUs with TF32 and bf16


def precision_on(device: torch.device, declared: Precision) -> Precision:
    accelerated = device.type == "cuda" and torch.cuda.get_device_capability(device) >= _AMPERE
    return resolve_precision(declared, accelerated=accelerated)


@contextmanager
def products(precision: Precision) -> Iterator[None]:
    """Whether CUDA's matrix products and convolutions may round their float32 operands to TF32."""
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    before = matmul.allow_tf32, cudnn.allow_tf32
    matmul.allow_tf32 = cudnn.allow_tf32 = precision == "tf32"
    try:
        yield
    finally:
        matmul.allow_tf32, cudnn.allow_tf32 = before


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
