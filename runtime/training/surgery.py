"""Which tensors a run loads, and which it trains."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import torch
from torch import Tensor, nn

from studyspec.errors import InputError
from studyspec.language.schema.runs import Rates
from studyspec.plan.settings import TrainSettings
from studyspec.plan.summaries import LoadedTensors, TensorCounts
from studyspec.runtime.models.checkpoints import State

_NAMES_SHOWN = 5


def group(network: nn.Module, name: str) -> tuple[str, ...]:
    return _groups(network).get(name, ())


def select(network: nn.Module, patterns: Iterable[str], setting: str) -> set[str]:
    """The state names meant by groups, and by patterns over our names or the public ones."""
    spellings = {name: name for name in network.state_dict()} | _aliases(network)
    chosen: set[str] = set()
    for pattern in patterns:
        found = group(network, pattern) or [
            ours for name, ours in spellings.items() if fnmatchcase(name, pattern)
        ]
        if not found:
            raise InputError(
                f"`{setting}` names {pattern!r}, which matches no tensor. Use a pattern over state names, "
                f"such as '*.bias', or one of the groups {', '.join(_groups(network))}."
            )
        chosen.update(found)
    return chosen


def prepare(network: nn.Module, settings: TrainSettings, start: State | None) -> TensorCounts:
    """Load the starting weights, zero the head and freeze what does not train."""
    loaded = LoadedTensors()
    if start is not None:
        loaded = transplant(network, start, () if settings.continues else settings.reinitialize)
    if settings.head == "zero_output" and not settings.continues:
        zero_output(network)
    counts = set_boundary(network, settings.protocol.trainable)
    _check_rates(network, settings.protocol.lr)
    return TensorCounts(loaded=loaded.loaded, skipped=loaded.skipped, **counts)


def transplant(network: nn.Module, state: State, reinitialize: Sequence[str]) -> LoadedTensors:
    """Load all but the declared tensors and those that a change of horizon reshapes."""
    own, aliases = network.state_dict(), _aliases(network)
    state = {aliases.get(name, name): tensor for name, tensor in state.items()}
    reshaped = {name for name in own if name in state and state[name].shape != own[name].shape}
    skipped = select(network, reinitialize, "reinitialize") | (reshaped & set(group(network, "horizon")))
    faults = [f"{name} is missing" for name in own if name not in state and name not in skipped]
    faults += [
        f"{name} is {_shape(state[name])}, not {_shape(own[name])}" for name in sorted(reshaped - skipped)
    ]
    faults += [f"{name} is not in this network" for name in state if name not in own]
    if faults:
        more = f"; and {len(faults) - _NAMES_SHOWN} more" if len(faults) > _NAMES_SHOWN else ""
        raise InputError(
            f"The checkpoint does not fit this network: {'; '.join(faults[:_NAMES_SHOWN])}{more}. "
            "Match its model and inputs, or list the tensors that change under `reinitialize`."
        )
    network.load_state_dict({name: own[name] if name in skipped else state[name] for name in own})
    return LoadedTensors(loaded=len(own) - len(skipped), skipped=tuple(sorted(skipped)))


@torch.no_grad()
def zero_output(network: nn.Module) -> None:
    if not group(network, "output_projection"):
        raise InputError(
            "`head: zero_output` needs a model with an `output_projection` in its `tensor_groups`."
        )
    for name in group(network, "output_projection"):
        network.get_parameter(name).zero_()


def set_boundary(network: nn.Module, boundary: str | Sequence[str]) -> dict[str, int]:
    """Freeze the parameters outside the boundary, and count both sides."""
    patterns = ["*" if boundary == "all" else boundary] if isinstance(boundary, str) else boundary
    inside = select(network, patterns, "trainable")
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(name in inside)
    counts: dict[str, int] = {}
    for side, trains in (("trainable", True), ("frozen", False)):
        sizes = [parameter.numel() for parameter in network.parameters() if parameter.requires_grad == trains]
        counts |= {side: len(sizes), f"{side}_parameters": sum(sizes)}
    if not counts["trainable"]:
        raise InputError("`trainable` names no parameter. List a group or a pattern, or write `all`.")
    return counts


def _check_rates(network: nn.Module, rates: Rates) -> None:
    are_fresh = {name in group(network, "fresh") for name, p in network.named_parameters() if p.requires_grad}
    if rates.fresh != rates.reused and len(are_fresh) == 1:
        idle, share = ("reused", "every") if True in are_fresh else ("fresh", "no")
        raise InputError(
            f"`lr.{idle}` would have no effect: {share} tensor that trains is in the model's `fresh` group. "
            "Give `lr` one number, or change `trainable` or the model's `tensor_groups`."
        )


def _groups(network: nn.Module) -> dict[str, tuple[str, ...]]:
    return dict(getattr(network, "tensor_groups", {}))


def _aliases(network: nn.Module) -> dict[str, str]:
    return dict(getattr(network, "aliases", {}))


def _shape(tensor: Tensor) -> str:
    return "×".join(map(str, tensor.shape)) or "a scalar"
