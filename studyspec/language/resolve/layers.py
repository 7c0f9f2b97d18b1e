"""Settings that `like`, `after` and protocols stack, each remembering where it was written."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from studyspec.language.problems import Place, Problems
from studyspec.language.scope import Definition, Scope

MAX_CHAIN = 100


@dataclass(frozen=True)
class Written:
    """A value, with the spec whose names it uses."""

    value: Any
    place: Place
    scope: Scope


Layer = dict[str, Written]


def layer_of(definition: Definition) -> Layer:
    return {
        key: Written(value, definition.place / key.rstrip("_"), definition.scope)
        for key, value in definition.value.given().items()
        if value is not None
    }


def stack(base: Layer, top: Layer, alternatives: Iterable[set[str]]) -> Layer:
    """`top` over `base`. A key in `top` also displaces the keys that are alternatives to it."""
    displaced = {key for group in alternatives if group & top.keys() for key in group}
    return without(base, displaced) | top


def without(layer: Layer, keys: set[str]) -> Layer:
    return {key: written for key, written in layer.items() if key not in keys}


def values(layer: Layer) -> dict[str, Any]:
    return {key: written.value for key, written in layer.items()}


def places(layer: Layer) -> dict[str, Place]:
    return {key.rstrip("_"): written.place for key, written in layer.items()}


class Trail:
    """The definitions being resolved, outermost first, to catch cycles."""

    def __init__(self, problems: Problems) -> None:
        self.problems = problems
        self.open: list[Definition] = []

    def blocks(self, definition: Definition, place: Place) -> bool:
        """Whether following the name at `place` to `definition` would never end."""
        if definition in self.open:
            cycle = sorted(d.name for d in self.open[self.open.index(definition) :])
            cause = (
                f"a cycle: {' and '.join(cycle)} {'depend on each other' if cycle[1:] else 'names itself'}"
            )
            if not any(problem.cause == cause for problem in self.problems):
                self.problems.add(place, cause, "Let one of them stand on its own.")
        elif len(self.open) > MAX_CHAIN:
            self.problems.add(place, f"a chain of more than {MAX_CHAIN} definitions", "Shorten it.")
        return definition in self.open or len(self.open) > MAX_CHAIN

    @contextmanager
    def through(self, definition: Definition) -> Iterator[None]:
        self.open.append(definition)
        yield
        self.open.pop()
