"""A report as plain data: what the templates are given, and what an export walks.

In prose, a name between backticks is set in italics.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from string import ascii_uppercase
from typing import ClassVar

from studyspec.audit.reports.cells import UNDEFINED, Cell, Entries, cell

MOST_PRINTED_ROWS = 40
_NARROW_CHARACTERS, _HEADING_WORD, _SHORT_ROWS, _SHORT_CAPTION = 34, 11, 16, 40


@dataclass
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str
    lead: str = ""
    """A heading that runs into it."""


@dataclass
class Heading:
    kind: ClassVar[str] = "heading"
    text: str


@dataclass
class Command:
    kind: ClassVar[str] = "command"
    text: str


@dataclass
class Bullets:
    kind: ClassVar[str] = "bullets"
    items: Sequence[str]


@dataclass
class Facts:
    kind: ClassVar[str] = "facts"
    items: dict[str, str]


@dataclass(frozen=True)
class Answer:
    outcome: str
    text: str


@dataclass
class Verdict:
    kind: ClassVar[str] = "verdict"
    label: str
    question: str
    answers: Sequence[Answer]


@dataclass
class Amendment:
    kind: ClassVar[str] = "amendment"
    label: str
    reason: str
    facts: dict[str, str]


@dataclass(frozen=True)
class Basis:
    """The evidence tiers behind some numbers, and any synthetic data. It prints as text."""

    tiers: tuple[str, ...] = ()
    synthetic: bool = False
    note: str = ""

    def __str__(self) -> str:
        data = ", ".join(filter(None, [" and ".join(self.tiers), "synthetic data" if self.synthetic else ""]))
        return "; ".join(filter(None, [data, self.note]))

    def __bool__(self) -> bool:
        return bool(str(self))


@dataclass
class Captioned:
    title: str
    caption: str
    basis: Basis
    number: int = field(default=0, init=False)
    explained_in: int | None = field(default=None, init=False)
    """The number of an earlier one that has the same caption."""


class Table(Captioned):
    kind: ClassVar[str] = "table"

    def __init__(
        self,
        title: str,
        caption: str,
        basis: Basis,
        headings: Sequence[str],
        rows: Iterable[Entries],
        *,
        grouped: bool = False,
    ) -> None:
        """Empty columns are dropped. With `grouped`, the first is a heading over each run of equal values."""
        super().__init__(title, caption, basis)
        lines = [[cell(value) for value in row] for row in rows]
        kept = [n for n in range(len(headings)) if any(line[n].text != UNDEFINED for line in lines)]
        self.headings, self.grouped = [headings[n] for n in kept], grouped
        self.rows = [[line[n] for n in kept] for line in lines]
        self.printed = len(lines) <= MOST_PRINTED_ROWS
        """Whether the PDF has its rows. Pages of them are better looked up in the HTML or an export."""

    @property
    def columns(self) -> list[Cell]:
        """The printed headings, each aligned like the cells under it."""
        numeric = [any("number" in one.style for one in column) for column in zip(*self.rows, strict=True)]
        return [
            Cell(
                heading,
                ("right" if right else "left") + (" long" if _longest_word(heading) > _HEADING_WORD else ""),
                (),
            )
            for heading, right in zip(self.headings, numeric, strict=True)
        ][self.grouped :]

    @property
    def shape(self) -> str:
        """CSS classes: what is short stays on one page, and a wide table is restacked on a phone."""
        later = list(zip(self.headings, zip(*self.rows, strict=True), strict=True))[self.grouped + 1 :]
        width = sum(
            max(_longest_word(heading), *(len(one.text) for one in rest)) + 2 for heading, rest in later
        )
        classes = {
            "narrow" if width <= _NARROW_CHARACTERS else "wide": True,
            "short": len(self.rows) <= _SHORT_ROWS,
            "short-groups": all(len(rows) <= _SHORT_ROWS for _, rows in self.groups),
        }
        return " ".join(name for name, applies in classes.items() if applies)

    @property
    def groups(self) -> list[tuple[str, list[list[Cell]]]]:
        groups: dict[str, list[list[Cell]]] = {}
        for row in self.rows:
            groups.setdefault(row[0].text if self.grouped else "", []).append(row[self.grouped :])
        return list(groups.items())


@dataclass(frozen=True)
class Panel:
    title: str
    svg: str
    width: float
    height: float


@dataclass(frozen=True)
class Style:
    """How a run is drawn wherever it appears."""

    colour: str
    dashes: tuple[float, ...] = ()


@dataclass
class Figure(Captioned):
    kind: ClassVar[str] = "figure"
    panels: Sequence[Panel]
    legend: dict[str, Style] = field(default_factory=dict)


@dataclass(frozen=True)
class Branch:
    outcomes: str
    target: str
    taken: bool


@dataclass(frozen=True)
class Node:
    name: str
    contest: str
    status: str
    reached: bool
    branches: Sequence[Branch]


@dataclass
class Tree(Captioned):
    kind: ClassVar[str] = "tree"
    nodes: Sequence[Node]


Block = Paragraph | Heading | Command | Bullets | Facts | Verdict | Amendment | Table | Figure | Tree


@dataclass
class ReportSection:
    title: str
    tier: str
    blocks: list[Block]
    appendix: bool = False
    number: str = field(default="", init=False)


@dataclass
class Part:
    """One study: its first page, then its sections."""

    label: str
    title: str
    dateline: str
    summary: list[Block]
    sections: list[ReportSection]


@dataclass
class Report:
    title: str
    ledger_head: str
    rehearsal: bool
    parts: list[Part]

    def __post_init__(self) -> None:
        numbers = count(1)
        for part in self.parts:
            letters = iter(ascii_uppercase)
            for section in part.sections:
                section.number = next(letters) if section.appendix else str(next(numbers))
        captioned = [block for block in self.blocks() if isinstance(block, Captioned)]
        _number([block for block in captioned if isinstance(block, Table)])
        _number([block for block in captioned if not isinstance(block, Table)])

    def blocks(self) -> Iterator[Block]:
        for part in self.parts:
            yield from part.summary
            for section in part.sections:
                yield from section.blocks


def _number(blocks: Sequence[Captioned]) -> None:
    first: dict[str, int] = {}
    for number, block in enumerate(blocks, 1):
        block.number = number
        if len(block.caption) > _SHORT_CAPTION:
            block.explained_in = first.get(block.caption)
            first.setdefault(block.caption, number)


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)
