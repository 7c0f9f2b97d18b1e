"""A stand-in for CUDA graphs on a CPU.

Like a graph, it repeats the recorded kernels on the recorded memory and runs none of the Python again.
It knows nothing of streams, memory pools or CUDA's generator.
"""

import torch
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from studyspec.runtime.models.dropout import Dropout
from studyspec.runtime.training import capture


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.kernels = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if torch.Tag.data_dependent_output in operation.tags:
            raise RuntimeError("a wait for the device\nand further detail")
        result = operation(*args, **kwargs or {})
        if operation.namespace == "aten" and torch.Tag.inplace_view not in operation.tags:
            memory = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs or {}, result))
            self.kernels.append((operation, *memory))
        return result

    @torch.no_grad()
    def play(self):
        for operation, args, kwargs, result in self.kernels:
            for old, new in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs)), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


def record(work):
    work()
    with Tape() as tape:
        output = work()

    def replay():
        tape.play()
        return output

    return replay


def use_stand_in(monkeypatch):
    monkeypatch.setattr(capture, "recorder_for", lambda device: record)


def use_device_dropout(monkeypatch):
    """Masks come from a kernel, as on a GPU."""
    monkeypatch.setattr(Dropout, "forward", lambda self, x: F.dropout(x, self.rate, self.training))
