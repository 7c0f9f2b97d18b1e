"""The nodes of a plan."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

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
    weights: Path | None = None

    @property
    def kind(self) -> str:
        return self.settings.kind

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
