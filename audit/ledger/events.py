"""Everything that a ledger entry can say."""

from typing import Annotated, Literal

from pydantic import Field

from studyspec.audit.ledger.results import Judgement
from studyspec.audit.storage.artifacts import Pin
from studyspec.language.schema.base import MonthRange, Section
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Outcome
from studyspec.plan.declaration import Declaration


class Event(Section):
    """The ledger fills in the fields after `months`."""

    kind: str
    study: str
    months: MonthRange | None = None
    """The observed months that it concerns. Simulated months are not counted."""
    hash: str = ""
    parents: tuple[str, ...] = ()
    time: str = ""
    number: int = 0
    """Its place in the ledger, which a merge can move."""
    format: int = 2


class Sealed(Event):
    """A study names `months` as its test split, and gives up those that it named before."""

    kind: Literal["sealed"] = "sealed"
    released: tuple[MonthRange, ...] = ()


class Read(Event):
    """Observed values are read outside a consultation."""

    kind: Literal["read"] = "read"
    purpose: str
    models: tuple[str, ...] = ()
    """The identities and checkpoints that forecast from them."""


class Developed(Event):
    """Runs were scored in folds inside the train months. That takes no look, but they are seen there."""

    kind: Literal["developed"] = "developed"
    domain: Domain
    models: tuple[str, ...]
    """The built-in runs' names, and the others' identities and checkpoints."""
    evaluations: dict[str, tuple[tuple[Pin, ...], ...]]
    pins: dict[str, Pin]


class Renamed(Event):
    """The study repeats a consultation of another, and shares its history."""

    kind: Literal["renamed"] = "renamed"
    same_as: str


class RegisteredConsultation(Section):
    name: str
    digest: str
    """What later entries call it by."""
    declaration: Declaration
    branches: dict[Outcome, str]
    """The digest of the consultation that follows each outcome, or `stop`."""
    root: bool | None
    """Whether it runs whatever happens."""
    binding: bool
    """False for a comparison on simulations that leads to no look, which may be edited freely."""


class Registered(Event):
    """The decision tree, or what has been added to it."""

    kind: Literal["registered"] = "registered"
    consultations: tuple[RegisteredConsultation, ...]
    budget: int | None
    already_trained: tuple[str, ...]


class Amended(Event):
    kind: Literal["amended"] = "amended"
    scope: Literal["declaration", "branch", "budget", "seal", "test"]
    reason: str
    changes: tuple[str, ...]
    consultations: tuple[RegisteredConsultation, ...] = ()
    removed: tuple[str, ...] = ()
    budget: int | None = None
    permits: str | None = None
    """The protocol's digest, or the months to seal."""


class Stage(Event):
    """A stage in the life of one consultation or final test."""

    digest: str


class Look(Stage):
    kind: Literal["look"] = "look"
    counted: bool


class Scoring(Stage):
    """These models, and the built-in runs of these names, may now read these parts of stores."""

    kind: Literal["scoring"] = "scoring"
    parts: tuple[str, ...]
    models: tuple[str, ...]


class Evaluated(Stage):
    """It rests on per-window records. Runs go by the names in its own copy of the declaration."""

    declaration: Declaration
    evaluations: dict[str, tuple[tuple[Pin, ...], ...]]
    """For each run, seed and fold."""
    pins: dict[str, Pin]
    """By identity, every artifact behind those."""


class Judged(Evaluated):
    method: int
    """The version of the statistics."""
    judgement: Judgement
    checkpoints: dict[str, tuple[str, ...]]


class Concluded(Judged):
    kind: Literal["concluded"] = "concluded"
    outcome: Outcome
    post_hoc_then: tuple[str, ...] | None = Field(None, exclude=True)
    """In an entry of an earlier format, the runs that were post hoc by the rule of its time."""


class Additions(Section):
    indices: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    baselines: tuple[str, ...] = ()
    case_studies: tuple[MonthRange, ...] = ()


class Described(Judged):
    """Things that no rule uses were added to a concluded consultation."""

    kind: Literal["described"] = "described"
    added: Additions


class Reproduction(Section):
    run: str
    identical: bool | None
    """Whether its checkpoints came out the same, if it has any."""
    differences: dict[str, float]
    """By metric, the largest difference from the original score over its seeds."""


class Rebuilt(Evaluated):
    """A concluded consultation's runs were made again, as in a clone. Its verdict stands."""

    kind: Literal["rebuilt"] = "rebuilt"
    runs: tuple[Reproduction, ...]


class Frozen(Stage):
    kind: Literal["frozen"] = "frozen"
    declaration: Declaration
    pins: dict[str, Pin]


class TestRead(Stage):
    kind: Literal["test_read"] = "test_read"
    second: bool


class TestValues(Stage):
    """From here a score can exist, so the read is of these parts and no others."""

    kind: Literal["test_values"] = "test_values"
    parts: tuple[str, ...]


class Tested(Judged):
    kind: Literal["tested"] = "tested"


class Withheld(Event):
    """In a bundle, an entry of another study. It keeps its kind, months, time and place in the chain."""

    owner: str
    """The hash of its study's name, so that a bundle cannot withhold its own entries."""


Pinning = Evaluated | Frozen | Developed
"""The entries that rest on artifacts."""

AnyEvent = Annotated[
    Sealed
    | Read
    | Developed
    | Renamed
    | Registered
    | Amended
    | Look
    | Scoring
    | Concluded
    | Described
    | Rebuilt
    | Frozen
    | TestRead
    | TestValues
    | Tested,
    Field(discriminator="kind"),
]
