"""What each kind of step is told. Settings are all that a step knows, and all of them are in its key.

They hold no name, path or prose. Keys omit values that equal their defaults, so a new setting whose
default keeps the old behaviour changes no key; a default must therefore never change.
`version` counts changes to a step's logic.
"""

from typing import ClassVar, Literal

from studyspec.language.schema.base import MonthRange, Section
from studyspec.language.schema.domain import Domain, Grid
from studyspec.language.schema.forecasts import Convention
from studyspec.language.schema.rules import Bootstrap, Thresholds
from studyspec.language.schema.runs import Mask, ModelSpec, Protocol

Part = Literal["train", "validation", "test"]
ScoredSplit = Literal["train", "train_tail", "holdout", "validation", "test"]


class Settings(Section):
    kind: ClassVar[str]
    version: ClassVar[int] = 1


class FitSettings(Settings):
    """Fit each member's ocean mask, trend, climatology, normalization, EOFs and quantile maps.

    It reads the hull of `months` and `climatology`. Inputs: `match`, the train part to map quantiles onto.
    """

    kind = "fit"
    grid: Grid
    months: MonthRange
    climatology: MonthRange
    detrend: bool = False
    modes: int | None = None
    match_holdout: tuple[str, ...] = ()


class PartSettings(Settings):
    """Turn one split's months into anomalies and normalized coefficients. Inputs: `fit`."""

    kind = "store"
    grid: Grid
    part: Part
    months: MonthRange
    simulated: bool = False


class TrainSettings(Settings):
    """Train a network.

    Inputs: `fit` and `train`, one per store; `validation`, one per store, when it selects there;
    `parent`, the run that it loads or continues. Weighted sampling names pooled stores by position.
    """

    kind = "train"
    task: Literal["forecast", "masked"]
    domain: Domain
    model: ModelSpec
    protocol: Protocol
    seed: int
    pooled: bool = False
    holdout: tuple[str, ...] = ()
    masks: tuple[Mask, ...] = ()
    zero_inputs: tuple[int, ...] = ()
    head: Literal["keep", "zero_output"] = "keep"
    reinitialize: tuple[str, ...] = ()
    parent_selector: str = "best"
    continues: bool = False
    weights_sha256: str | None = None


class LimSettings(Settings):
    """Fit the linear inverse model. Inputs: `fit` and `train`."""

    kind = "lim"
    domain: Domain
    holdout: tuple[str, ...] = ()


class OutsideSettings(Settings):
    """Import a file of forecasts: gridded, or of one `index`. Inputs: `fit`, the target's."""

    kind = "outside"
    domain: Domain
    convention: Convention
    variable: str | None = None
    index: str | None = None


class EvaluateSettings(Settings):
    """Score a forecaster on every window of a split.

    Inputs: `fit` and `scored`, one per store; `model`, unless it is persistence or zero.
    `holdout` scores the held-out members, and `train_tail` the last months of the others.
    """

    kind = "evaluate"
    domain: Domain
    forecaster: Literal["network", "persistence", "zero", "lim", "outside"]
    split: ScoredSplit
    holdout: tuple[str, ...] = ()


class BandAuditSettings(Settings):
    """Compare each band's share of index variance with its share of the loss, on train months.

    Inputs: `fit` and `train` of the one store; `model`, any number of forecast runs.
    """

    kind = "band_audit"
    domain: Domain
    holdout: tuple[str, ...] = ()


class ShiftSettings(Settings):
    """Compare a simulated pair of stores with the observed pair, on train months.

    Inputs: `fit` and `train`, each as simulated target, simulated extra, observed target, observed extra.
    """

    kind = "distribution_shift"
    domain: Domain
    holdout: tuple[str, ...] = ()


class PowerSettings(Settings):
    """Estimate what a consultation can detect. Inputs: `pilot`, two runs scored on the train months."""

    kind = "power"
    domain: Domain
    windows: int
    candidates: int
    thresholds: Thresholds
    bootstrap: Bootstrap
