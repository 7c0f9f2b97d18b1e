"""`torch.cuda` for the pretend GPU, so that the product runs unchanged with `--device cuda`."""

from contextlib import contextmanager, nullcontext
from unittest import mock

import torch

from studyspec.runtime.execution import devices
from support.graphs import Tape
from support.pretend_gpu import CUDA, Kernels, Placement, PretendGpu, is_on_gpu

NAME = "Pretend GPU"


class Graph:
    """Repeats the device's recorded kernels on the recorded memory. Nothing of the host's runs again."""

    def __init__(self, gpu):
        self.gpu, self.tape = gpu, Tape()

    def replay(self):
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), self.gpu.drawing():
            self.tape.play()


@contextmanager
def pretend_cuda():
    gpu = PretendGpu()
    with (
        mock.patch.multiple(torch.cuda, **_functions(gpu)),
        mock.patch.multiple(devices, gpu_count=lambda: 1, gpu_fault=devices.gpu_fault.__wrapped__),
        mock.patch.object(torch._C, "_group_tensors_by_device_and_dtype", _grouping()),
        Placement(gpu),
        Kernels(gpu),
    ):
        yield gpu


def _functions(gpu):
    return {
        "CUDAGraph": lambda: Graph(gpu),
        "graph": lambda graph, stream: gpu.having(recording=graph.tape.kernels),
        "Stream": lambda device: None,
        "stream": nullcontext,
        "device": nullcontext,
        "current_device": lambda: 0,
        "synchronize": lambda device=None: gpu.wait("synchronize"),
        "get_sync_debug_mode": lambda: 0 if gpu.waits_allowed else "error",
        "set_sync_debug_mode": lambda mode: setattr(gpu, "waits_allowed", mode != "error"),
        "default_generators": (mock.Mock(spec=torch.Generator),),
        "manual_seed_all": gpu.generator.manual_seed,
        "get_rng_state": lambda device=None: gpu.generator.get_state(),
        "set_rng_state": lambda state, device=None: gpu.generator.set_state(state),
        "get_device_capability": lambda device=None: (9, 0),
        "get_device_name": lambda device=None: NAME,
    }


def _grouping():
    """The optimizer and the clipping learn their tensors' device from C++, which sees only the CPU."""
    group = torch._C._group_tensors_by_device_and_dtype

    def grouped(lists, *options):
        return {
            (CUDA if is_on_gpu(found[0][0][0]) else device, dtype): found
            for (device, dtype), found in group(lists, *options).items()
        }

    return grouped
