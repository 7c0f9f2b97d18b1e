"""A device that computes on the CPU and enforces CUDA's rules.

A tensor is on it if its memory is marked, so views and parameters follow by themselves. `Placement` makes
such a tensor look like a CUDA one to Python. `Kernels` checks every kernel, the backward pass's too.
It knows nothing of streams, memory pools, or which kernels CUDA has and how they round.
"""

from contextlib import contextmanager, nullcontext

import torch
from torch import Tag, Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

CUDA = torch.device("cuda", 0)

_PROPERTIES = {Tensor.device.__get__: CUDA, Tensor.is_cuda.__get__: True, Tensor.is_cpu.__get__: False}
_FROM_DATA = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_TAKING_HOST_SCALARS = {"fill_", "masked_fill_", "_foreach_mul_", "_fused_adamw_", *_INDEXING}


class BrokenRule(RuntimeError):
    """CUDA's own refusals are RuntimeErrors too."""


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def place(tensor, on_gpu):
    tensor.untyped_storage().on_gpu = on_gpu
    return tensor


def tensors_in(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors_in(value)


class PretendGpu:
    def __init__(self):
        self.generator = torch.Generator()
        self.waits_allowed = True
        self.kernels = 0
        self.recording = None
        """During a capture, the list that takes its kernels."""
        self.allocating = False
        """Whether the Python call in progress puts new tensors on the device."""

    def wait(self, what):
        if not self.waits_allowed or self.recording is not None:
            raise BrokenRule(f"{what} waits for the device")

    @contextmanager
    def having(self, **values):
        before = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        try:
            yield
        finally:
            vars(self).update(before)

    @contextmanager
    def drawing(self):
        """Draw from the device's generator, and leave the host's alone."""
        host = torch.get_rng_state()
        torch.set_rng_state(self.generator.get_state())
        try:
            yield
        finally:
            self.generator.set_state(torch.get_rng_state())
            torch.set_rng_state(host)


class Placement(TorchFunctionMode):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in _PROPERTIES and is_on_gpu(args[0]):
            return _PROPERTIES[function]
        if function in (Tensor.to, Tensor.cpu, Tensor.cuda):
            return self._move(function, *args, **kwargs)
        if function is Tensor.__deepcopy__:
            with torch._C._DisableTorchDispatch():
                return place(function(*args), is_on_gpu(args[0]))
        given = any(map(is_on_gpu, tensors_in([*args, *kwargs.values()])))
        if given and function in (Tensor.numpy, Tensor.__array__):
            raise BrokenRule("NumPy cannot read a tensor on the device")
        if given and function is Tensor.tolist:
            self.gpu.wait("tolist")
        wanted = given if kwargs.get("device") is None else _is_cuda(kwargs["device"])
        if wanted and function is not torch._C._nn._parse_to and "device" in kwargs:
            kwargs = kwargs | {"device": "cpu"}
        if wanted and function in _FROM_DATA:
            data = args[1 if function is Tensor.new_tensor else 0]
            if not (isinstance(data, Tensor) and is_on_gpu(data)):
                return self._transfer(function(*args, **kwargs), True)
        before, self.gpu.allocating = self.gpu.allocating, wanted
        try:
            return function(*args, **kwargs)
        finally:
            self.gpu.allocating = before

    def _move(self, function, tensor, *args, **kwargs):
        source = is_on_gpu(tensor)
        if function is not Tensor.to:
            target, moved = function is Tensor.cuda, tensor
        else:
            named = [one for one in (*args, *kwargs.values()) if isinstance(one, str | torch.device | Tensor)]
            target = _is_cuda(named[0]) if named else source
            moved = tensor.to(*map(_on_cpu, args), **{key: _on_cpu(one) for key, one in kwargs.items()})
        return moved if target == source else self._transfer(moved, target)

    def _transfer(self, tensor, to_gpu):
        self.gpu.wait(f"a copy to the {'device' if to_gpu else 'host'}")
        return place(tensor.clone(), to_gpu)


class Kernels(TorchDispatchMode):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        gpu, kwargs, name = self.gpu, kwargs or {}, operation.overloadpacket.__name__
        given = list(tensors_in([*args, *kwargs.values()]))
        hosted = [tensor for tensor in given if not is_on_gpu(tensor)]
        if not (len(hosted) < len(given) if given else gpu.allocating):
            return operation(*args, **kwargs)
        tags = operation.tags
        if hosted and name == "copy_":
            gpu.wait("a copy between host and device")
            return operation(*args, **kwargs)
        for tensor in hosted:
            self._check_host_operand(name, tags, tensor, args[0])
        if _reads_values(name, tags, args, kwargs):
            gpu.wait(name)
        if kwargs.get("generator") is not None:
            raise BrokenRule(f"{name} is given a generator of the host")
        with gpu.drawing() if Tag.nondeterministic_seeded in tags else nullcontext():
            result = operation(*args, **kwargs)
        for tensor in tensors_in([result]):
            place(tensor, True)
        gpu.kernels += 1
        if gpu.recording is not None and not operation.is_view and Tag.inplace_view not in tags:
            keywords = {key: _as_recorded(one) for key, one in kwargs.items()}
            gpu.recording.append((operation, _as_recorded(args), keywords, _as_recorded(result)))
        return result

    def _check_host_operand(self, name, tags, tensor, first):
        is_target = tensor is first and (name.endswith("_") or name in _INDEXING)
        takes_scalars = Tag.pointwise in tags or name in _TAKING_HOST_SCALARS
        if not is_target and tensor.ndim == 0 and takes_scalars:
            return
        if not is_target and name in _INDEXING and not tensor.is_floating_point():
            self.gpu.wait("an index from the host")
        else:
            raise BrokenRule(f"{name} mixes devices")


def _is_cuda(where):
    return is_on_gpu(where) if isinstance(where, Tensor) else torch.device(where).type == "cuda"


def _on_cpu(argument):
    return "cpu" if isinstance(argument, str | torch.device) else argument


def _reads_values(name, tags, args, kwargs):
    """Whether the host needs values from the device, as a result or to know a shape."""
    if name in _INDEXING:
        fills = name != "index" and not is_on_gpu(args[2])  # CUDA makes that a `masked_fill_`
        return not fills and any(index.dtype == torch.bool for index in tensors_in(args[1]))
    sized = kwargs.get("output_size") is not None
    return Tag.data_dependent_output in tags or (Tag.dynamic_output_shape in tags and not sized)


def _as_recorded(value):
    """A graph holds the address of a tensor on the device, but the value of a scalar from the host."""
    if isinstance(value, Tensor):
        return value.detach() if is_on_gpu(value) else value.clone()
    return [_as_recorded(one) for one in value] if isinstance(value, list | tuple) else value
