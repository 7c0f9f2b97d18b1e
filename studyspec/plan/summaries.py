"""What each kind of step reports, as its manifest keeps it."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, JsonValue

from studyspec.hashing import file_digest
from studyspec.language.schema.base import MonthRange


class Summary(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class StoreSummary(Summary):
    members: tuple[str, ...]
    months: MonthRange
    ocean_cells: dict[str, int]
    without: tuple[MonthRange, ...] = ()
    """Months that a fold leaves out."""
    units: str = ""
    """Of a fit or a record, if its source states them."""
    series_units: dict[str, str] = {}


class Checkpoint(Summary):
    step: int
    file: str
    sha256: str

    @classmethod
    def sole(cls, file: Path) -> dict[str, "Checkpoint"]:
        """The checkpoints of a model that is made in one go."""
        return dict.fromkeys(("best", "last"), cls(step=0, file=file.name, sha256=file_digest(file)))


class ModelSummary(Summary):
    checkpoints: dict[str, Checkpoint]
    """By selector. `best` is the one that is scored."""
    exported_from: tuple[str, ...] = ()
    """The checkpoints that an imported file says that it came from."""

    @property
    def best(self) -> Checkpoint:
        return self.checkpoints["best"]

    @property
    def weights(self) -> tuple[str, ...]:
        return self.best.sha256, *self.exported_from


class OutsideSummary(ModelSummary):
    issued: tuple[str, ...]
    incomplete: tuple[str, ...]
    """Starts that lack a lead which the file has elsewhere."""
    index: str | None = None
    """What it turned out to hold, if not maps."""
    models: tuple[str, ...] = ("",)
    """Each realization's."""
    stated_base: str | None = None
    notes: tuple[str, ...] = ()


class SelectionSummary(Summary):
    split: str
    metric: str
    guards_passed: bool
    diverged: bool
    """Whether the selectors chose different steps."""
    scores: dict[str, float | None] = {}
    """At the selected step."""
    persistence: dict[str, float | None] = {}
    """In the guards."""


class Trial(Summary):
    option: dict[str, JsonValue]
    score: float | None


class FittedSummary(ModelSummary):
    chosen: dict[str, JsonValue] = {}
    """What its sweep chose, and what those of its ancestors chose for the model."""
    trials: tuple[Trial, ...] = ()


class EstimatorSummary(FittedSummary):
    windows: int
    fitted: str = ""
    """What it chose for itself, or the version of its library."""


class LoadedTensors(Summary):
    loaded: int = 0
    skipped: tuple[str, ...] = ()


class TensorCounts(LoadedTensors):
    trainable: int
    trainable_parameters: int
    frozen: int
    frozen_parameters: int


class WindowCounts(Summary):
    train: int
    selection: int


class TrainSummary(FittedSummary):
    steps: tuple[int, int]
    selection: SelectionSummary
    windows: WindowCounts
    sampled: dict[str, int]
    precision: str
    captured: bool
    eager_because: str | None
    inputs: int
    tensors: TensorCounts
    starts_at_persistence: bool | None
    bit_reproducible: bool = True


class EvaluateSummary(Summary):
    members: tuple[str, ...]
    windows: int
    months: MonthRange


class Measurement(Summary):
    measure: str
    item: str
    series: str
    value: float | None


class DiagnosticSummary(Summary):
    value: float
    """What a condition can test."""
    rows: tuple[Measurement, ...]


class PowerSummary(Summary):
    """Both figures are None when the pilot cannot give the deciding interval."""

    false_adoption: float | None
    """How often any of the candidates is adopted although none is better."""
    detectable_effect: float | None
    """The gain in the primary that is adopted in 80% of trials. None with too few windows to adopt."""
    trials: int
    years_needed: int | None = None
    """For the interval to show a true gain of `min_effect` in 80% of trials. None when that is 0."""
