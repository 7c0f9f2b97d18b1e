"""Telling an estimator from a network by its source, so that planning need not import it."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import resolve_name

_MOST_HOPS = 12


@dataclass(frozen=True)
class Module:
    package: str
    tree: ast.Module

    def imports(self, library: str) -> bool:
        return any(origin.partition(".")[0] == library for _, origin in self.origins())

    def origins(self) -> Iterator[tuple[str, str]]:
        """Each imported name, with its dotted path."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and (self.package or not node.level):
                base = resolve_name("." * node.level + (node.module or ""), self.package)
                yield from ((alias.asname or alias.name, f"{base}.{alias.name}") for alias in node.names)


Parse = Callable[[str], Module | None]
Definition = ast.ClassDef | ast.FunctionDef


def looks_like_estimator(parse: Parse, module: str, name: str) -> bool:
    """A class that has `fit` and no `forward`, or a function that needs neither PyTorch nor a geometry."""
    for home, definition in _definitions(parse, parse(module), name):
        if isinstance(definition, ast.FunctionDef):
            required = definition.args.args[: len(definition.args.args) - len(definition.args.defaults)]
            return not required and not home.imports("torch")
        methods = (name for name in _methods(parse, home, definition) if name in ("forward", "fit"))
        return next(methods, None) == "fit"
    return False


def _methods(parse: Parse, home: Module, definition: Definition, hops: int = 0) -> Iterator[str]:
    """Its own, with `forward` first, and then its bases'."""
    own = [node.name for node in definition.body if isinstance(node, ast.FunctionDef)]
    yield from sorted(own, key=lambda name: name != "forward")
    for base in definition.bases if isinstance(definition, ast.ClassDef) and hops < _MOST_HOPS else ():
        for found in _definitions(parse, home, ast.unparse(base)):
            yield from _methods(parse, *found, hops + 1)


def _definitions(parse: Parse, home: Module | None, name: str) -> Iterator[tuple[Module, Definition]]:
    """What a name means in a module, following imports. There is at most one."""
    for _ in range(_MOST_HOPS):
        if home is None:
            return
        if own := [node for node in home.tree.body if isinstance(node, Definition) and node.name == name]:
            yield home, own[-1]
            return
        origins, (qualifier, _, bare) = dict(home.origins()), name.rpartition(".")
        path = f"{origins.get(qualifier, qualifier)}.{bare}" if qualifier else origins.get(name, "")
        module, _, name = path.rpartition(".")
        home = parse(module) if module and module.partition(".")[0] != "torch" else None
