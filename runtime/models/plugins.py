"""Running a user's own code, once they have allowed it, and telling them where it failed."""

import importlib
import inspect
import pkgutil
import sys
import textwrap
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import cache_from_source
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic_core import ErrorDetails

from studyspec.errors import InputError, StudyError, is_out_of_memory
from studyspec.hashing import Json
from studyspec.language.plugins import Plugin
from studyspec.language.problems import suggest
from studyspec.language.schema.models import ModelBase, ModelSpec, PluginSpec
from studyspec.runtime.stores.arrays import Array

_ROUND_OFF = 1e-5
_LONGEST_CAUSE = 400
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
            _forget_bytecode(plugin.folder / plugin.file_of(name))
            _imported[name] = plugin.folder, source


def _forget_bytecode(file: Path) -> None:
    """Python trusts it by the source's size and second, so it may not be the code that is registered."""
    with suppress(OSError):
        Path(cache_from_source(file)).unlink()


def factory_of(spec: PluginSpec) -> Callable[..., Any]:
    if spec.type not in _allowed:
        raise InputError(f"The model {spec.type} is Python code. If you trust it, pass --allow-code.")
    with blaming(spec):
        factory: Callable[..., Any] = pkgutil.resolve_name(_allowed[spec.type].target)
    return factory


def takes(function: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(function).parameters


def validated(settings: Json, factory: Callable[..., Any], *, skip: int = 0) -> Json:
    """The settings, checked against the annotations of the factory's parameters."""
    parameters = list(inspect.signature(factory).parameters.values())[skip:]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    # A parameter's own name may be one that pydantic keeps for itself.
    fields: dict[str, Any] = {
        f"field{n}": (
            Any if p.annotation is p.empty else p.annotation,
            Field(... if p.default is p.empty else p.default, alias=p.name),
        )
        for n, p in enumerate(named)
    }
    config = ConfigDict(extra="forbid" if named == parameters else "allow", arbitrary_types_allowed=True)
    schema = create_model("Settings", __config__=config, __module__=factory.__module__, **fields)
    try:
        found = schema(**settings)
    except ValidationError as error:
        known = [*(p.name for p in named), *ModelBase.model_fields]
        faults = " ".join(_refusal(fault, known) for fault in error.errors())
        raise InputError(f"The model{place_of(factory)} refuses its settings. {faults}") from None
    return settings | {p.name: getattr(found, f"field{n}") for n, p in enumerate(named) if p.name in settings}


def _refusal(fault: ErrorDetails, known: list[str]) -> str:
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"It has no setting `{name}`. {suggest(name, known)}"
    return f"`{name}`: {fault['msg']}."


def refuse_mixing(
    spec: PluginSpec, forecast: Callable[[Array, Array], Array], shape: tuple[int, ...]
) -> None:
    """Later windows hold the earlier ones' targets, so a forecast must not depend on the other rows.

    `forecast` takes contexts of this shape, and their calendar months.
    """
    random, rows = np.random.default_rng(0), np.arange(shape[0])
    (first, second), months = (
        random.standard_normal((2, *shape), np.float32),
        random.integers(1, 13, (2, shape[0])),
    )
    together = forecast(first.copy(), months[0])
    # Any two rows differ in some bit of their number, so one of these sets keeps the one and not the other.
    for bit, value in product(range((shape[0] - 1).bit_length()), (0, 1)):
        kept, mixed = rows >> bit & 1 == value, second.copy()
        mixed[kept] = first[kept]
        if (
            abs(forecast(mixed, np.where(kept, months[0], months[1])) - together)[kept].max()
            > _ROUND_OFF * abs(together).max()
        ):
            raise InputError(
                f"The model {spec.type} gives a window another forecast when the other windows of its batch "
                "change. Those hold the months that it is to predict. Keep the first axis apart: "
                "no mean, attention, batch statistics or memory across it."
            )


def place_of(function: Callable[..., Any]) -> str:
    """Such as ` at my_model.py:12`."""
    try:
        return f" at {inspect.getsourcefile(function)}:{inspect.getsourcelines(function)[1]}"
    except (OSError, TypeError):
        return ""


@contextmanager
def blaming(spec: ModelSpec, advice: str = "") -> Iterator[None]:
    """Turn a plugged-in model's failure into one short message."""
    try:
        yield
    except Exception as error:
        if isinstance(error, StudyError) or not isinstance(spec, PluginSpec) or is_out_of_memory(error):
            raise
        failure = _failure(error, _allowed[spec.type])
        raise InputError(f"The model {spec.type} {failure} {_fix(error, advice)}".strip()) from error


def _fix(error: Exception, on_shapes: str) -> str:
    if isinstance(error, ModuleNotFoundError):
        return "Install that package."
    if "more than 1 value per channel" in str(error):
        return "Batch normalization needs several windows, so give the run a `batch`, such as `batch: 32`."
    return on_shapes if isinstance(error, RuntimeError | ValueError | IndexError | AssertionError) else ""


def _failure(error: Exception, plugin: Plugin) -> str:
    files = tuple(map(plugin.file_of, plugin.sources))
    theirs = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(files)]
    where = f" at {theirs[-1].filename}:{theirs[-1].lineno}" if theirs else ""
    cause = textwrap.shorten(str(error), _LONGEST_CAUSE).removesuffix(".")
    return f"failed{where}: {type(error).__name__}: {cause}."
