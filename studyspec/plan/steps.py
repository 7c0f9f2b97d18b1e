"""The nodes of a plan."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from studyspec.errors import InputError
from studyspec.hashing import file_digest
from studyspec.language.plugins import Plugin
from studyspec.language.schema.domain import Grid
from studyspec.language.source import Source
from studyspec.months import Months
from studyspec.plan.settings import Part, Settings


@dataclass(frozen=True)
class Reading:
    """Months of a source that a step reads. Only the hash of their values enters its key."""

    source: Source
    grid: Grid
    part: Part
    months: Months


@dataclass(frozen=True, eq=False)
class Step:
    label: str
    settings: Settings
    inputs: Mapping[str, tuple["Step", ...]] = field(default_factory=dict)
    reading: Reading | None = None
    file: Path | None = None
    """Imported weights, whose hash is a setting, or outside forecasts, whose hash is the step's data."""
    plugin: Plugin | None = None

    @property
    def kind(self) -> str:
        return self.settings.kind

    @property
    def readings(self) -> list[Reading]:
        """What the step reads from a source, or from a store's part."""
        return [step.reading for step in (self, *self.needs()) if step.reading]

    @property
    def opens(self) -> bool:
        """Whether it sees validation or test values."""
        return any(reading.part != "train" for reading in self.readings)

    def imported_hash(self) -> str | None:
        """The hash of its plugged-in code or its file of forecasts, as they are now."""
        if self.file and self.kind == "outside":
            if not self.file.is_file():
                raise InputError(f"There is no file {self.file}, which is needed to {self.label}.")
            return file_digest(self.file)
        return self.plugin.digest() if self.plugin else None

    def needs(self) -> Iterator["Step"]:
        for steps in self.inputs.values():
            yield from steps


def in_order(*goals: Step) -> list[Step]:
    """The goals and all that they need, each once and after its inputs."""
    ordered: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step not in ordered:
            for need in step.needs():
                visit(need)
            ordered[step] = None

    for goal in goals:
        visit(goal)
    return list(ordered)


def without_opening(*goals: Step, done: Callable[[Step], bool] = lambda step: False) -> list[Step]:
    """As much of the goals as can be built without opening validation or test months."""
    blocked: set[Step] = set()
    for step in (ordered := in_order(*goals)):
        if (step.opens and not done(step)) or not blocked.isdisjoint(step.needs()):
            blocked.add(step)
    return [step for step in ordered if step not in blocked]
