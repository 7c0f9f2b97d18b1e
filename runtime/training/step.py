"""One optimizer step, the same on every device."""

import torch
from torch import Tensor

from studyspec.language.schema.runs import Protocol
from studyspec.runtime.models.checkpoints import State, host_copy
from studyspec.runtime.models.modes import graphs_wanted
from studyspec.runtime.models.plugins import blaming
from studyspec.runtime.models.precision import products
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.device import DeviceSeries
from studyspec.runtime.training.surgery import group
from studyspec.runtime.training.task import Task


class Stepper:
    """Its call has static shapes and never waits for the device, so a CUDA graph can capture it."""

    def __init__(self, task: Task, predictor: Predictor, data: DeviceSeries, protocol: Protocol) -> None:
        self.task, self.predictor, self.data, self.clip = task, predictor, data, protocol.clip
        trainable = {name: p for name, p in predictor.network.named_parameters() if p.requires_grad}
        fresh = [name for name in trainable if name in group(predictor.network, "fresh")]
        reused = [name for name in trainable if name not in fresh]
        self.names, self.parameters = [*fresh, *reused], list(trainable.values())
        self.rates = protocol.lr.fresh, protocol.lr.reused
        self.scheduled = protocol.schedule != "constant"
        groups = [
            # A rate that changes is a tensor, since a captured graph would keep a number as it was.
            {
                "params": [trainable[name] for name in names],
                "lr": torch.tensor(rate, device=predictor.device) if self.scheduled else rate,
            }
            for names, rate in zip((fresh, reused), self.rates, strict=True)
        ]
        capturable = data.coefficients.is_cuda and graphs_wanted()  # AdamW warns if it is never captured
        self.optimizer = torch.optim.AdamW(
            groups, weight_decay=protocol.weight_decay, fused=True, capturable=capturable
        )

    def __call__(self, picks: Tensor) -> Tensor:
        """Learn from (window, 2) picks of series and first month, and return the loss."""
        series, first = picks.unbind(1)
        self.optimizer.zero_grad()
        loss = self.task.loss(self.predictor, self.data.windows(series, first, self.task.length)).mean()
        with products(self.predictor.precision), blaming(self.predictor.model):
            torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.parameters, self.clip, foreach=True)
        self.optimizer.step()
        return loss.detach()

    def scale_rates(self, share: float) -> None:
        """Constant rates stay as they are."""
        if self.scheduled:
            for group_of_tensors, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
                group_of_tensors["lr"].fill_(rate * share)

    def network_tensors(self) -> State:
        network = self.predictor.network
        return dict([*network.named_parameters(), *network.named_buffers()])

    def optimizer_tensors(self) -> State:
        held = self.optimizer.state_dict()["state"]
        return {f"{self.names[at]}/{key}": held[at][key] for at in held for key in held[at]}

    def optimizer_state(self) -> State:
        return host_copy(self.optimizer_tensors())

    def restore_optimizer(self, state: State) -> None:
        held: dict[int, State] = {}
        for path, tensor in state.items():
            name, key = path.split("/")
            held.setdefault(self.names.index(name), {})[key] = tensor.clone()
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": held})
