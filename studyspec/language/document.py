"""A YAML 1.2 file as plain data that remembers where each value was written."""

import json
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, ComposerError, MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.reader import ReaderError

from studyspec.errors import InputError
from studyspec.language.problems import KeyPath, Place, Problem, Problems, SpecError, Text

MAX_BYTES = 256_000
MAX_VALUES = 20_000
MAX_DEPTH = 20

_TAG = "tag:yaml.org,2002:"
_TYPED = {f"{_TAG}{name}" for name in ("int", "float", "bool", "null")}
_PLAIN = {f"{_TAG}{name}" for name in ("str", "timestamp", "map", "seq", "value", "merge")}


@dataclass(eq=False)
class Document:
    text: Text
    data: Any
    damaged: set[KeyPath] = field(default_factory=set)
    """Values that were dropped after an error. Their absence is not reported again."""

    def at(self, *keys: str | int) -> Place:
        return Place(self.text, keys)

    def is_damaged(self, *keys: str | int) -> bool:
        """Whether anything at, above or below this path was dropped."""
        return any(path[: len(keys)] == keys[: len(path)] for path in self.damaged)


def read_document(path: Path, problems: Problems) -> Document:
    text = Text(path, _read(path))
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer, yaml.max_depth = _CountingComposer, MAX_DEPTH
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text.content)
    except (MarkedYAMLError, ReaderError) as error:
        raise SpecError([*problems, _syntax_problem(text, error)]) from None
    if not isinstance(root, MappingNode):
        fix = "Start with `studyspec: 1` and `study: NAME`, or run `studyspec init`."
        raise SpecError([*problems, Problem(text, (0, 0), "a spec is a mapping of keys to values", fix)])
    return Document(text, _Builder(text, yaml, problems).build(root, ()))


class _CountingComposer(Composer):
    """Stops early, because parsing is what takes the time."""

    count = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        node = super().compose_node(parent, index)
        self.count += 1
        if self.count > MAX_VALUES:
            raise _TooManyValues(problem_mark=node.start_mark)
        return node


class _TooManyValues(ComposerError):
    pass


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        hint = " `studyspec init` starts a study." if isinstance(error, FileNotFoundError) else ""
        raise InputError(f"Cannot read the spec {path}: {error.strerror}.{hint}") from None
    if len(raw) > MAX_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_BYTES:,} bytes. Split it, and join the parts with `uses`."
        )
    try:
        return raw.decode(json.detect_encoding(raw)).replace("\xa0", " ")  # as pasted from a web page
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def _syntax_problem(text: Text, error: MarkedYAMLError | ReaderError) -> Problem:
    if isinstance(error, ReaderError):
        before = text.content[: error.position].split("\n")
        return Problem(text, (len(before) - 1, len(before[-1])), "a control character", "Delete it.")
    position = (error.problem_mark.line, error.problem_mark.column)
    if isinstance(error, MaxDepthExceededError):
        return Problem(text, position, f"nested more than {MAX_DEPTH} levels deep", "Flatten it.")
    if isinstance(error, _TooManyValues):
        return Problem(text, position, f"more than {MAX_VALUES:,} keys and values", "Split it with `uses`.")
    if "\\t" in error.problem:
        return Problem(text, position, "YAML does not allow a tab here", "Use spaces.")
    opened = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    fix = "Check indentation and brackets, and quote text that holds ': ' or starts with one of * & [ {."
    return Problem(text, position, f"not valid YAML: {error.problem}{opened}", fix)


class _Builder:
    """Turns nodes into data itself, to keep positions and to count what aliases expand to."""

    def __init__(self, text: Text, yaml: YAML, problems: Problems) -> None:
        self.text, self.yaml, self.problems = text, yaml, problems
        self.count = 0

    def build(self, node: Node, path: KeyPath) -> Any:
        self.text.values[path] = _start(node)
        self.count += 1
        if self.count > MAX_VALUES or len(path) > MAX_DEPTH:
            cause = f"the spec expands to more than {MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise self._fatal(node, cause, "Use `like` and `uses` instead of aliases.")
        if node.tag not in _TYPED | _PLAIN:
            raise self._fatal(node, f"the tag {node.tag} is not part of the language", "Remove it.")
        if isinstance(node, MappingNode):
            return self._mapping(node, path)
        if isinstance(node, SequenceNode):
            return [self.build(item, (*path, index)) for index, item in enumerate(node.value)]
        try:
            return self.yaml.constructor.construct_object(node) if node.tag in _TYPED else node.value
        except (ValueError, KeyError):
            raise self._fatal(node, "this value cannot be read", "Quote it if it is text.") from None

    def _mapping(self, node: MappingNode, path: KeyPath) -> dict[str, Any]:
        data = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                raise self._fatal(key, "a key must be plain text", "Quote it.")
            here = (*path, key.value)
            if key.value in data:
                fix = f"Keep one; the other is on line {self.text.keys[here][0] + 1}."
                self.problems.append(Problem(self.text, _start(key), f"`{key.value}` is given twice", fix))
                continue
            self.text.keys[here] = _start(key)
            data[key.value] = self.build(value, here)
        return data

    def _fatal(self, node: Node, cause: str, fix: str) -> SpecError:
        return SpecError([*self.problems, Problem(self.text, _start(node), cause, fix)])


def _start(node: Node) -> tuple[int, int]:
    return node.start_mark.line, node.start_mark.column
