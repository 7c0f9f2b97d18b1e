"""Running a user's own network, once they have allowed it."""

import importlib
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import torch
from pydantic import ConfigDict, ValidationError, create_model
from torch import Tensor, nn

from studyspec.errors import InputError
from studyspec.hashing import Json
from studyspec.language.plugins import Plugin
from studyspec.language.schema.models import PluginSpec
from studyspec.runtime.models.geometry import Geometry

_ROUND_OFF = 1e-5

_allowed: dict[str, Plugin] = {}
_imported: dict[str, tuple[Path, str]] = {}


def allow(plugin: Plugin) -> None:
    """Nothing imports a plugin that has not passed here, whatever an artifact or a bundle says."""
    _allowed[plugin.type] = plugin
    if str(plugin.folder) not in sys.path:
        sys.path.insert(0, str(plugin.folder))
    sources = plugin.sources
    if any(_imported.get(name) != (plugin.folder, source) for name, source in sources.items()):
        importlib.invalidate_caches()
        for name, source in sources.items():  # a notebook would otherwise train the code from before an edit
            sys.modules.pop(name, None)
            _imported[name] = plugin.folder, source


def build_plugin(spec: PluginSpec, geometry: Geometry) -> nn.Module:
    if spec.type not in _allowed:
        raise InputError(f"The model {spec.type} is Python code. If you trust it, pass --allow-code.")
    with _blaming(spec):
        factory = pkgutil.resolve_name(_allowed[spec.type].target)
        network = factory(geometry, **_validated(spec.settings, factory))
        if not isinstance(network, nn.Module):
            raise InputError(f"The model {spec.type} is not a torch.nn.Module.")
        _probe(network, geometry, spec)
    return network


def _validated(settings: Json, factory: Callable[..., Any]) -> Json:
    """The settings, checked against the annotations of the parameters after the geometry."""
    _, *parameters = inspect.signature(factory).parameters.values()
    fields: dict[str, Any] = {
        p.name: (Any if p.annotation is p.empty else p.annotation, ... if p.default is p.empty else p.default)
        for p in parameters
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }
    config = ConfigDict(
        extra="forbid" if len(fields) == len(parameters) else "allow", arbitrary_types_allowed=True
    )
    return dict(
        create_model("Settings", __config__=config, __module__=factory.__module__, **fields)(**settings)
    )


@torch.no_grad()
def _probe(network: nn.Module, geometry: Geometry, spec: PluginSpec) -> None:
    space = (geometry.rows, geometry.columns)
    given = (2, geometry.context, *space, geometry.in_channels)
    wanted = (2, geometry.horizon, *space, geometry.out_channels)
    found = tuple(network.eval()(torch.zeros(given)).shape)
    network.train()
    if found != wanted:
        raise InputError(
            f"The model {spec.type} turns {given} into {found}, and must give {wanted}: "
            "(batch, month, row, column, channel)."
        )


@torch.no_grad()
def refuse_mixing(
    network: nn.Module, geometry: Geometry, spec: PluginSpec, device: torch.device, size: int
) -> None:
    """Later windows hold the earlier ones' targets, so a forecast must not depend on the other rows."""
    shape = (size, geometry.context, geometry.rows, geometry.columns, geometry.in_channels)
    first, second = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0)).to(device)

    def forecast(batch: Tensor) -> Tensor:
        with torch.random.fork_rng([device] if device.type == "cuda" else []), _blaming(spec):
            found: Tensor = network.eval()(batch.clone())
        return found

    together, rows = forecast(first), torch.arange(size, device=device)
    # Any two rows differ in some bit of their number, so one of these sets keeps the one and not the other.
    for bit, value in product(range((size - 1).bit_length()), (0, 1)):
        kept = rows >> bit & 1 == value
        changed = forecast(first.where(kept.view(-1, 1, 1, 1, 1), second))
        if (changed - together)[kept].abs().max() > _ROUND_OFF * together.abs().max():
            raise InputError(
                f"The model {spec.type} gives a window another forecast when the other windows of its batch "
                "change. Those hold the months that it is to predict. Keep the first axis apart in "
                "`forward`: no mean, attention, batch statistics or memory across it."
            )


@contextmanager
def _blaming(spec: PluginSpec) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        faults = "; ".join(f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}" for e in error.errors())
        raise InputError(f"The model {spec.type} refuses its settings: {faults}.") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if frame.filename.startswith(str(_allowed[spec.type].folder))]
        where = f" at {theirs[-1].filename}:{theirs[-1].lineno}" if theirs else ""
        raise InputError(f"The model {spec.type} failed{where}: {type(error).__name__}: {error}") from error
