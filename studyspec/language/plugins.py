"""Finding a plugged-in model's source, without running any of it."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import machinery, util
from pathlib import Path

from studyspec.errors import InputError
from studyspec.hashing import digest
from studyspec.language.definitions import Module, looks_like_estimator

ENTRY_POINTS = "studyspec.models"


def registered() -> dict[str, str]:
    """The installed entry points, as `module:Class` by name."""
    from importlib import metadata

    return {point.name: point.value for point in metadata.entry_points(group=ENTRY_POINTS)}


@dataclass(frozen=True)
class Plugin:
    """A model's `type`, and the folder of its spec, which is searched before the installed packages."""

    type: str
    folder: Path

    @property
    def target(self) -> str:
        return self.type if ":" in self.type else registered()[self.type]

    @cached_property
    def is_estimator(self) -> bool:
        """Whether it has `fit` and `predict` in place of `forward`, as far as its source tells."""
        try:
            module, _, name = self.target.partition(":")
            return looks_like_estimator(self._parsed, module, name.partition(".")[0])
        except (KeyError, InputError):  # it is reported when its source is needed
            return False

    @cached_property
    def sources(self) -> dict[str, str]:
        """As they were when this command first needed them."""
        return self.read()

    def file_of(self, module: str) -> str:
        """As its author knows it, such as `my_lab/layers.py`."""
        root = self._root(self.target.partition(":")[0].partition(".")[0])
        return str((_file(root, module) or root).relative_to(root))

    @property
    def file_hashes(self) -> dict[str, str]:
        return {
            self.file_of(module): digest(without_prose(source)) for module, source in self.sources.items()
        }

    def read(self) -> dict[str, str]:
        """By name, the module and all that it imports from its own package or folder."""
        module = self.target.partition(":")[0]
        top = module.partition(".")[0]
        root = self._root(top)
        if root.name.endswith("-packages") and self.is_estimator:  # a library, such as scikit-learn
            return {module: f"INSTALLED = {self.target!r}\n"}
        sources: dict[str, str] = {}
        waiting = [module]
        while waiting:
            name = waiting.pop()
            if name not in sources and (file := _file(root, name)):
                sources[name] = util.decode_source(file.read_bytes())
                names = [name.rpartition(".")[0], *_imports(sources[name], name, file)]
                waiting += [n for n in names if n and (root == self.folder or n.partition(".")[0] == top)]
        if module not in sources:
            raise self._missing(module)
        return sources

    def _parsed(self, module: str) -> Module | None:
        with suppress(InputError, SyntaxError, ValueError):
            if file := _file(self._root(module.partition(".")[0]), module):
                return Module(_package(module, file), ast.parse(file.read_bytes()))
        return None

    def _root(self, top: str) -> Path:
        found = machinery.PathFinder.find_spec(top, [str(self.folder), *sys.path]) or util.find_spec(top)
        if found is None:
            raise self._missing(top)
        return Path(next(iter(found.submodule_search_locations or [str(found.origin)]))).parent

    def _missing(self, module: str) -> InputError:
        return InputError(
            f"The model {self.type}: there is no Python source for `{module}`. "
            f"Put it in {self.folder}, or install its package."
        )


def without_prose(source: str) -> str:
    """What a module does, whatever its comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(tree)


def _file(root: Path, module: str) -> Path | None:
    path = root.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


def _package(module: str, file: Path) -> str:
    return module if file.name == "__init__.py" else module.rpartition(".")[0]


def _imports(source: str, module: str, file: Path) -> Iterator[str]:
    """Every name that might be a module which this one imports."""
    package = _package(module, file)
    try:
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
    except (SyntaxError, ImportError) as error:
        raise InputError(f"{file} is not valid Python: {error}") from None
