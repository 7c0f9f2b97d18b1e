"""Mistakes in a spec, each tied to the line that holds it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from studyspec.errors import InputError

KeyPath = tuple[str | int, ...]
Position = tuple[int, int]  # line and column, from 0

_SHOWN_COLUMNS = 160
_SHOWN_PROBLEMS = 100


@dataclass(eq=False)
class Text:
    """A spec file's content, and where each key and value starts."""

    path: Path
    content: str = field(repr=False)
    keys: dict[KeyPath, Position] = field(default_factory=dict, repr=False)
    values: dict[KeyPath, Position] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Place:
    """A path into a spec file. What was not written is located at the nearest key that was."""

    text: Text
    path: KeyPath

    def __truediv__(self, key: str | int) -> "Place":
        return Place(self.text, (*self.path, key))

    def position(self, on_key: bool = False) -> Position:
        if not on_key and self.path in self.text.values:
            return self.text.values[self.path]
        if self.path in self.text.keys:
            return self.text.keys[self.path]
        return self.text.values.get(self.path) or Place(self.text, self.path[:-1]).position(
            len(self.path) > 1
        )

    def __str__(self) -> str:
        return _located(self.text, self.position())


@dataclass(frozen=True)
class Problem:
    text: Text
    position: Position
    cause: str
    fix: str

    def __str__(self) -> str:
        number, column = self.position
        lines = self.text.content.splitlines()
        start = max(0, column - _SHOWN_COLUMNS + 40)
        line = lines[number][start : start + _SHOWN_COLUMNS] if number < len(lines) else ""
        return (
            f"{_located(self.text, self.position)}: error: {self.cause}\n"
            f"{number + 1:>5} | {line}\n"
            f"      | {' ' * (column - start)}^\n"
            f"      {self.fix}"
        )


class Problems(list[Problem]):
    def add(self, place: Place, cause: str, fix: str, *, on_key: bool = False) -> None:
        self.append(Problem(place.text, place.position(on_key), cause, fix))


class SpecError(InputError):
    """Every mistake that one pass found, in reading order."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda p: (str(p.text.path), p.position))
        count = len(self.problems)
        super().__init__(
            "\n\n".join([*map(str, self.problems[:_SHOWN_PROBLEMS]), f"{count} error{'s' * (count != 1)}."])
        )


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """The nearest known word, or else the list of them."""
    options = list(known)
    by_case = {option.lower(): option for option in options}
    if close := get_close_matches(word.strip().lower(), by_case, n=1):
        return f"Did you mean `{by_case[close[0]]}`?"
    return f"Choose from {listed(options[:30])}." if options else otherwise


def listed(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _located(text: Text, position: Position) -> str:
    return f"{text.path}:{position[0] + 1}:{position[1] + 1}"
