"""The pretend GPU refuses what CUDA refuses, and finds faults planted in the product."""

import numpy as np
import pytest
import torch

from studyspec.runtime.evaluation.network import DeviceWindows
from studyspec.runtime.representations.device import Batch
from studyspec.runtime.training import forecast
from studyspec.runtime.training.loop import Loop
from support import odd_networks
from support.pretend_gpu import BrokenRule

NEVER = {
    "sum": lambda x: x + torch.ones(3),
    "product": lambda x: torch.ones(2, 3) @ x,
    "stack": lambda x: torch.stack([x[0], torch.tensor(1.0)]),
    "host scalar written": lambda x: torch.tensor(1.0).add_(x[0]),
    "host tensor indexed": lambda x: torch.ones(3)[x.long()],
    "layer left behind": lambda x: torch.nn.Linear(3, 1)(x),
    "numpy": lambda x: x[1:].numpy(),
    "array": np.asarray,
    "host generator": lambda x: torch.rand(3, device=x.device, generator=torch.Generator()),
}


def reading_a_gradient(x):
    x.requires_grad_().register_hook(lambda gradient: gradient / gradient.max().item())
    x.sum().backward()


NOT_IN_A_STEP = {
    "item": lambda x: x[0].item(),
    "float": lambda x: float(x.sum()),
    "bool": lambda x: bool(x.any()),
    "tolist": lambda x: x.tolist(),
    "cpu": lambda x: x.cpu(),
    "to the host": lambda x: x.to("cpu", torch.float64),
    "to the device": lambda x: torch.ones(3).to(x),
    "copy": lambda x: x.copy_(torch.ones(3)),
    "tensor": lambda x: torch.tensor([1.0], device=x.device),
    "new_tensor": lambda x: x.new_tensor([1.0]),
    "list as index": lambda x: x[[0, 2]],
    "mask": lambda x: x[x > 0],
    "nonzero": lambda x: x.nonzero(),
    "unique": lambda x: x.unique(),
    "synchronize": lambda x: torch.cuda.synchronize(),
    "backward": reading_a_gradient,
}


@pytest.mark.parametrize("fault", NEVER)
def test_devices_never_mix(gpu, fault):
    with pytest.raises(BrokenRule):
        NEVER[fault](torch.ones(3, device="cuda"))


@pytest.mark.parametrize("fault", NOT_IN_A_STEP)
def test_transfers_and_waits_are_refused_only_in_a_step(gpu, fault):
    NOT_IN_A_STEP[fault](torch.ones(3, device="cuda"))
    x = torch.ones(3, device="cuda")
    with gpu.having(waits_allowed=False), pytest.raises(BrokenRule, match="waits for the device"):
        NOT_IN_A_STEP[fault](x)


def test_what_cuda_allows_in_a_step_is_allowed(gpu):
    layer, x = torch.nn.Linear(3, 1).to("cuda"), torch.ones(2, 3, device="cuda")
    with gpu.having(waits_allowed=False):
        x[0] = 2
        x[x > 1] = 3
        layer(x[torch.arange(2, device=x.device)] * torch.tensor(2.0)).sum().backward()
    assert layer.weight.grad.is_cuda and layer.weight.grad.cpu().is_cpu
    assert layer.weight.grad.tolist() == [[8, 8, 8]]


def test_a_graph_holds_addresses_on_the_device_and_values_from_the_host(gpu):
    rate, host_rate, graph = torch.ones((), device="cuda"), torch.ones(()), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=None):
        output = rate * host_rate
    rate.fill_(2)
    host_rate.fill_(3)
    graph.replay()
    assert output.item() == 2


@pytest.mark.parametrize(
    ("owner", "name", "fault", "message"),
    [
        (Batch, "month", lambda self, at: self.first_month + torch.tensor([at]), "add mixes devices"),
        (Batch, "month", lambda self, at: self.first_month.cpu(), "a copy to the host waits"),
        (forecast.Errors, "coefficients", lambda self, _: self.values[self.values > 0][:1], "index waits"),
        (Loop, "_begin", lambda self, step: self.losses.copy_(self.losses.cpu()), "a copy to the host waits"),
    ],
)
def test_a_fault_planted_in_training_ends_the_run(
    train, no_waits_in_steps, monkeypatch, owner, name, fault, message
):
    odd_networks.use_network(monkeypatch, odd_networks.Plain)
    start = Loop.start

    def score_then_plant(loop):
        scores = start(loop)
        monkeypatch.setattr(owner, name, fault)
        return scores

    monkeypatch.setattr(Loop, "start", score_then_plant)
    with pytest.raises(BrokenRule, match=message):
        train()


def test_a_fault_planted_in_scoring_ends_the_run(train, gpu, monkeypatch):
    odd_networks.use_network(monkeypatch, odd_networks.Plain)
    monkeypatch.setattr(
        DeviceWindows, "coefficient_columns", lambda self, error: {"left": error.mean(-1).double().cpu()}
    )
    with pytest.raises(BrokenRule, match="mixes devices"):
        train(steps=0)
