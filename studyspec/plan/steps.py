"""The nodes of a plan."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from studyspec.language.plugins import Plugin
from studyspec.language.schema.domain import Grid
from studyspec.language.source import Source
from studyspec.months import Months
from studyspec.plan.settings import AnomalySettings, Part, PartSettings, Settings


@dataclass(frozen=True)
class Reading:
    """Months of a source that a step reads. Only the hash of their values enters its key."""

    source: Source
    grid: Grid
    part: Part
    months: Months
    keeps_gaps: bool = False

    @property
    def observed(self) -> bool:
        return not self.source.spec.simulated


@dataclass(frozen=True)
class Permit:
    """All that the runtime knows of governance: which months it may read."""

    sealed: frozenset[int] = frozenset()
    opened: frozenset[Months] = frozenset()
    """Validation and test months, which are closed unless they are listed here."""


@dataclass(frozen=True)
class RunRef:
    """One replicate of a run, as tables and reports name it."""

    name: str
    replicate: int = 0
    """The position of its seed."""
    mark: str | None = None
    """What tells it from the run that now has its name: a ledger entry's number, or a store."""
    fold: int | None = None

    def __str__(self) -> str:
        replicate, mark = (
            f"#{self.replicate + 1}" if self.replicate else "",
            f"@{self.mark}" if self.mark else "",
        )
        return f"{self.name}{replicate}{mark}"

    @property
    def run(self) -> "RunRef":
        """The run whose replicate it is."""
        return RunRef(self.name, mark=self.mark)


@dataclass(frozen=True)
class Workload:
    """How many windows a step draws from and scores, over all members. It serves estimates alone."""

    training: int = 0
    scored: int = 0


@dataclass(frozen=True, eq=False)
class Step:
    label: str
    settings: Settings
    inputs: Mapping[str, tuple["Step", ...]] = field(default_factory=dict)
    reading: Reading | None = None
    file: Path | None = None
    """Imported weights, whose hash is a setting, or outside forecasts, whose hash is the step's data."""
    plugin: Plugin | None = None
    workload: Workload = Workload()
    one_thread: bool = False
    """For a network that is small, or has siblings in other folds or seeds to run beside it."""

    @property
    def kind(self) -> str:
        return self.settings.kind

    @property
    def months(self) -> Months:
        """Of a step that holds anomalies."""
        assert isinstance(self.settings, PartSettings | AnomalySettings)
        return self.settings.months

    @cached_property
    def sources(self) -> list["Step"]:
        """The steps that read the values that it sees, itself included."""
        behind = (step for need in self.needs() if need.settings.is_data for step in need.sources)
        return list(dict.fromkeys([*([self] if self.reading else []), *behind]))

    @property
    def readings(self) -> list[Reading]:
        return [step.reading for step in self.sources if step.reading]

    @property
    def opens(self) -> bool:
        """Whether it sees validation or test values."""
        return any(reading.part != "train" for reading in self.readings)

    @property
    def runs_network(self) -> bool:
        return any(step.kind == "train" for step in (self, *self.models))

    @property
    def takes_all_cores(self) -> bool:
        """Any other step runs on one thread, so that its result does not depend on the machine's cores."""
        return any(step.kind == "train" and not step.one_thread for step in (self, *self.models))

    @property
    def models(self) -> list["Step"]:
        """Those that it forecasts with, as an ensemble's runs."""
        return [step for role, steps in self.inputs.items() if role.endswith("model") for step in steps]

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
