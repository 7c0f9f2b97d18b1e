"""Building a user's own network, and trying it before it is trusted."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from studyspec.errors import InputError
from studyspec.language.schema.models import ModelSpec, PluginSpec
from studyspec.runtime.models.plugins import blaming, factory_of, place_of, refuse_mixing, takes, validated
from studyspec.runtime.representations.geometry import Geometry
from studyspec.runtime.stores.arrays import Array

_SEES = {
    "dtcwt": "These are wavelet coefficients; for plain anomalies, give the model `representation: grid`.",
    "grid": "Channels come last, so a Conv2d needs `x.movedim(-1, 2).flatten(1, 2)`.",
}


def build_plugged_network(spec: PluginSpec, geometry: Geometry) -> nn.Module:
    factory = factory_of(spec)
    with blaming(spec):
        parameters = list(inspect.signature(factory).parameters.values())
        # A network that knows its own shapes needs no geometry.
        first = [geometry] if parameters and _is_geometry(parameters[0], spec) else []
        network = factory(*first, **validated(spec.settings, factory, skip=len(first)))
    if not isinstance(network, nn.Module):
        raise InputError(
            f"The model {spec.type}{place_of(factory)} is neither a torch.nn.Module, nor a class with `fit` "
            "and `predict`. A function that builds an estimator must not import torch."
        )
    _check_shapes(network, geometry, spec)
    return network


def output_of(network: nn.Module, context: Tensor, month: Tensor, geometry: Geometry) -> Tensor:
    """A single index may come without its axis."""
    output: Tensor = (
        network(context, month=month) if _takes_month(type(network).forward) else network(context)
    )
    return output[..., None] if output.ndim == 2 and len(geometry.outputs) == 1 else output


def given_to(spec: ModelSpec, geometry: Geometry) -> str:
    """What to tell an author whose network fails on its input."""
    axes = "month, row, column, channel" if geometry.rows else "month, feature"
    shape = ", ".join(map(str, geometry.input_shape))
    return (
        f"It is given (batch, {axes}) = (batch, {shape}). {_SEES.get(str(spec.representation), '')}".strip()
    )


@torch.no_grad()
def check_independence(
    network: nn.Module, geometry: Geometry, spec: PluginSpec, device: torch.device, size: int
) -> None:
    def forecast(contexts: Array, months: Array) -> Array:
        given = (torch.from_numpy(values).to(device) for values in (contexts, months))
        with (
            torch.random.fork_rng([device] if device.type == "cuda" else []),
            blaming(spec, given_to(spec, geometry)),
        ):
            return output_of(network.eval(), next(given), next(given), geometry).cpu().numpy()

    refuse_mixing(spec, forecast, (size, *geometry.input_shape))


@cache
def _takes_month(forward: Callable[..., Any]) -> bool:
    return takes(forward, "month")


def _is_geometry(parameter: inspect.Parameter, spec: PluginSpec) -> bool:
    is_setting = parameter.name in spec.settings or isinstance(parameter.default, int | float | str)
    return not is_setting and parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)


@torch.no_grad()
def _check_shapes(network: nn.Module, geometry: Geometry, spec: PluginSpec) -> None:
    given, wanted = (2, *geometry.input_shape), (2, *geometry.output_shape)
    with blaming(spec, given_to(spec, geometry)):
        found = tuple(output_of(network.eval(), torch.zeros(given), torch.tensor([1, 7]), geometry).shape)
    network.train()
    if found != wanted:
        axes = "batch, lead, index or mode" if geometry.outputs else "batch, lead, row, column, channel"
        fix = given_to(spec, geometry)
        if len(found) <= 3 and not spec.indices:
            fix = "If it forecasts indices, list them on the model, as in `predicts: [nino34]`."
        elif found[1:2] != wanted[1:2]:
            fix = "It must forecast `geometry.horizon` months."
        raise InputError(
            f"The model {spec.type}{place_of(network.forward)} turns {given} into {found}, and must give "
            f"{wanted}: ({axes}). {fix}"
        )
