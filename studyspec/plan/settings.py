"""The registry of step kinds. A step sees only its settings, and its cache key is their hash.

Settings hold no name, path or prose. The hash omits values that equal their defaults, so a new setting
whose default keeps the old behaviour changes no key. A default must therefore never change.
"""

from math import prod
from typing import ClassVar, Literal, Self

from pydantic import JsonValue, field_validator

from studyspec.baselines import BASELINES
from studyspec.hashing import Json, digest
from studyspec.language import sweeps
from studyspec.language.metrics import field_statistics
from studyspec.language.schema.base import MonthRange, Section
from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS, Domain, Grid, IndexBox
from studyspec.language.schema.forecasts import Convention, ForecastMeaning, Label
from studyspec.language.schema.models import ModelSpec
from studyspec.language.schema.rules import Bootstrap, Thresholds
from studyspec.language.schema.runs import Mask, Protocol
from studyspec.language.schema.stores import Detrending
from studyspec.plan import summaries

Part = Literal["train", "validation", "test"]
ScoredSplit = Literal["train", "train_tail", "development", "holdout", "validation", "test"]

STEP_KINDS: dict[str, type["Settings"]] = {}


class Settings(Section):
    """Subclassing it with a `name` adds a kind of step."""

    name: ClassVar[str]
    function: ClassVar[str]
    """Its code under `studyspec.runtime`. It is named, so that planning never imports it."""
    summary: ClassVar[type[summaries.Summary]]
    arrays: ClassVar[str] = "other arrays"
    """What its large files hold."""
    revision: ClassVar[int] = 1
    """Raised whenever the same settings and inputs start to give other results."""
    before_registration: ClassVar[bool] = False
    """Whether it is built before the study is registered, so that its failure costs no amendment."""

    is_data: ClassVar[bool] = False
    """Whether it only reshapes observed values, so that whatever uses it sees the months behind it."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            STEP_KINDS[cls.name] = cls

    @property
    def kind(self) -> str:
        return self.name

    @property
    def version(self) -> int | str:
        return self.revision


class FitSettings(Settings):
    """Fit each member's ocean mask, trend, climatology and EOFs, on the hull of `months` and `climatology`.

    Inputs: `match`, the train part whose quantiles its wavelet coefficients are mapped onto. In a fold,
    `record` takes the place of the source.
    """

    name, function, summary = "fit", "stores.build:fit_store", summaries.StoreSummary
    arrays, before_registration, is_data = "fitted statistics", True, True
    grid: Grid
    months: MonthRange
    climatology: MonthRange
    without: tuple[MonthRange, ...] = ()
    detrend: Detrending = False
    modes: int | None = None
    match_holdout: tuple[str, ...] = ()


class PartSettings(Settings):
    """Turn one split's months into anomalies. Inputs: `fit`."""

    name, function, summary = "store", "stores.build:build_part", summaries.StoreSummary
    arrays, is_data = "store arrays", True
    grid: Grid
    part: Part
    months: MonthRange
    simulated: bool = False


class RecordSettings(PartSettings):
    """Keep one split's months as they were read, for every fold to draw on."""

    name, function, before_registration = "record", "stores.folds:read_record", True


class AnomalySettings(Settings):
    """Turn some months into a fold's anomalies. Inputs: `fit` and `record`."""

    name, function, summary = "anomalies", "stores.folds:build_anomalies", summaries.StoreSummary
    arrays, is_data = "store arrays", True
    grid: Grid
    months: MonthRange
    without: tuple[MonthRange, ...] = ()


class WaveletSettings(Settings):
    """Turn a part's anomalies into normalized wavelet coefficients.

    Inputs: `part`; `train`, this step for the train part, unless it is that step itself; `match`, this step
    for the store whose quantiles it takes. Training's key leaves it out, so raise both revisions together.
    """

    name, function, summary = "wavelets", "representations.build:build_wavelets", summaries.StoreSummary
    arrays, is_data = "store arrays", True
    grid: Grid
    match_holdout: tuple[str, ...] = ()


class ModeSettings(Settings):
    """Find the leading EOFs of a store's training members. Inputs: `fit` and `train`."""

    name, function, summary = "modes", "representations.modes:fit_modes", summaries.Summary
    arrays, is_data = "fitted statistics", True

    grid: Grid
    count: int
    holdout: tuple[str, ...] = ()


class InputView(Section):
    """How a run sees one of its inputs."""

    kind: Literal["maps", "modes", "boxes", "series"]
    grid: Grid
    names: tuple[str, ...] = ()
    """Of its modes, boxes or series."""
    boxes: tuple[IndexBox, ...] = ()
    zeroed: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return len(self.names) or prod(self.grid.grid)


class ModelSettings(Settings):
    """Fit a model of the spec's, of which there are two kinds.

    Inputs: `fit` and `train`, one per store; `validation`, one per store, when it selects there; `modes`,
    one per input that is seen so; `parent`, the run that it loads or continues.
    """

    domain: Domain
    model: ModelSpec
    protocol: Protocol
    seed: int
    pooled: bool = False
    holdout: tuple[str, ...] = ()
    zero_inputs: tuple[int, ...] = ()
    views: tuple[InputView, ...] = ()
    """None where all inputs are maps, and the first one's change is predicted."""
    vary: dict[str, tuple[JsonValue, ...]] = {}

    def with_option(self, option: Json) -> Self:
        protocol = sweeps.changed(self.protocol, sweeps.of_protocol(option))
        model = sweeps.changed(self.model, sweeps.of_model(option))
        return self.model_copy(update={"protocol": protocol, "model": model, "vary": {}})

    def options(self) -> list[Self]:
        return [self.with_option(option) for option in sweeps.options(self.vary)]


class TrainSettings(ModelSettings):
    """Train a network. Weighted sampling names pooled stores by position."""

    name, function, summary = "train", "training.train:train", summaries.TrainSummary
    arrays, revision = "checkpoints", 2

    task: Literal["forecast", "masked"]
    masks: tuple[Mask, ...] = ()
    head: Literal["keep", "zero_output"] = "keep"
    reinitialize: tuple[str, ...] = ()
    parent_selector: str = "best"
    continues: bool = False
    weights_sha256: str | None = None


class EstimatorSettings(ModelSettings):
    """Fit an estimator. Further inputs: `library.fit` and `library.train`, where it has a library."""

    name, function, summary = "estimator", "training.estimator:fit_estimator", summaries.EstimatorSummary
    arrays = "fitted estimators"

    library_holdout: tuple[str, ...] = ()


class Realization(Section):
    """One seed of a run that is combined. Its inputs' roles start with its position, as in `0.fit`."""

    forecaster: str
    run: int = 0


class EnsembleSettings(Settings):
    """Fix what an ensemble is made of.

    Inputs: `fit`, the target's; `members`, its runs' models; `errors`, the models whose errors dress it.
    """

    name, function, summary = "ensemble", "evaluation.baselines:fix_ensemble", summaries.ModelSummary
    arrays = "checkpoints"

    realizations: tuple[Realization, ...]
    dress: bool = False


class BaselineSettings(Settings):
    """Fit a built-in run, whose name is the step's kind. Inputs: `fit` and `train`."""

    function, summary = "evaluation.baselines:fit_baseline", summaries.ModelSummary
    arrays, before_registration = "fitted statistics", True
    domain: Domain
    holdout: tuple[str, ...] = ()
    baseline: str = "lim"

    @property
    def kind(self) -> str:
        return self.baseline


class OutsideSettings(Settings):
    """Import a file of forecasts: of one `index`, or else whatever it holds. Inputs: `fit`, the target's."""

    name, function, summary = "outside", "outside.hindcasts:import_hindcasts", summaries.OutsideSummary
    arrays, before_registration, revision = "outside forecasts", True, 2
    domain: Domain
    convention: Convention
    variable: str | None = None
    index: str | None = None
    select: dict[str, tuple[Label, ...]] = {}
    missing_values: tuple[float, ...] = ()
    meaning: ForecastMeaning = ForecastMeaning()


class EvaluateSettings(Settings):
    """Score a forecaster on every window of a split.

    Inputs: `fit` and `scored`, one per store; `scored_wavelets` where coefficients are used or scored;
    `model`, if it has one, and its `modes`; `fitted`, the train months, for spread or bias; `base`, records
    of a file's base period. `holdout` scores the held-out members, and `train_tail` the others' last months.
    """

    name, function, summary = "evaluate", "evaluation.evaluate:evaluate", summaries.EvaluateSummary
    arrays, revision = "observed and forecast maps", 3
    domain: Domain
    forecaster: str
    """`network`, `estimator`, `outside`, `combined` or the name of a built-in run."""
    split: ScoredSplit
    holdout: tuple[str, ...] = ()
    tail: int = TRAIN_TAIL_MONTHS
    realizations: tuple[Realization, ...] = ()
    """What is `combined`: an ensemble's runs, or one run whose first store is not the truth."""
    spread: Literal["indices", "field"] | None = None
    """How far realizations are scored."""
    with_fields: bool = True

    @property
    def version(self) -> str:
        """A metric that needs a new statistic makes earlier records out of date."""
        return f"{self.revision}.{digest(sorted(field_statistics()))[:8]}"

    @field_validator("forecaster")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in ("network", "estimator", "outside", "combined", *BASELINES):
            raise ValueError(f"there is no forecaster `{name}`")
        return name


class DiagnosticSettings(Settings):
    """A measurement on train months. Its kind is the `type` that a spec gives it."""

    summary = summaries.DiagnosticSummary
    domain: Domain
    holdout: tuple[str, ...] = ()


class BandAuditSettings(DiagnosticSettings):
    """Inputs: `fit` and `train` of the one store; `model`, any number of forecast runs."""

    name, function = "band_audit", "diagnostics.band_audit:band_audit"


class ShiftSettings(DiagnosticSettings):
    """Inputs: `fit` and `train`, of the simulated target and extra, then of the observed ones."""

    name, function = "distribution_shift", "diagnostics.shift:distribution_shift"


class PowerSettings(Settings):
    """Estimate what a consultation can detect. Inputs: `pilot`, two runs scored on the train months."""

    name, function, summary = "power", "evaluation.power:estimate_power", summaries.PowerSummary
    revision = 2
    domain: Domain
    windows: int
    counted: int | None = None
    """Those of the windows that the primary's `months` keep."""
    candidates: int
    thresholds: Thresholds
    bootstrap: Bootstrap


def settings_class(kind: str) -> type[Settings]:
    return BaselineSettings if kind in BASELINES else STEP_KINDS[kind]
