"""Training protocols, and the runs made from them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, JsonValue, Tag, model_validator

from studyspec.language.schema.base import (
    Count,
    Distinct,
    Integer,
    Names,
    NonNegative,
    Positive,
    Section,
    Seed,
    Sha256,
    word_or_other,
)
from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS

SELECTORS = ("best", "last", "loss", "rmse")
BANDS = ("lowpass", "highpass1", "highpass2", "highpass3")
MAX_STEPS = 10_000_000
MAX_OPTIONS = 100

Mask = Literal["element", "month", "block", "middle_gap", "future_gap"]
Precision = Literal["auto", "float32", "tf32", "bf16"]


_WordOrOther = Discriminator(word_or_other)
_Word, _Other = Tag("<word>"), Tag("<other>")


class Rates(Section):
    fresh: Positive = Field(description="For the first convolution and the output projection.")
    reused: Positive = Field(description="For every other tensor.")


class BandWeights(Section):
    lowpass: NonNegative = 1.0
    highpass1: NonNegative = 1.0
    highpass2: NonNegative = 1.0
    highpass3: NonNegative = 1.0


class Loss(Section):
    """Weights of mean squared errors."""

    coefficients: NonNegative = Field(0.0, description="The normalized values that the network predicts.")
    bands: BandWeights = Field(BandWeights(), description="Weight of each value of a band in `coefficients`.")
    field: NonNegative = Field(0.0, description="The anomaly field, over ocean cells.")
    nino34: NonNegative = Field(0.0, description="The Niño-3.4 index.")
    equator: NonNegative = Field(0.0, description="The mean of 5°S–5°N.")
    tendency: NonNegative = Field(0.0, description="The month-to-month change of Niño-3.4.")

    @model_validator(mode="after")
    def _weighs_something(self) -> "Loss":
        if not (self.coefficients or self.field or self.nino34 or self.equator or self.tendency):
            raise ValueError("the loss needs a term with a positive weight, such as `coefficients: 1`")
        return self


class Selection(Section):
    split: Literal["train_tail", "holdout", "validation"] = Field(
        "train_tail", description="The data that chooses the checkpoint."
    )
    metric: str | None = Field(
        None, description="Default: `nino34_corr_flat` on `holdout`, else `nino34_corr`."
    )
    guards: Names = Field(("rmse",), description="Metrics that must be no worse than persistence's.")
    months: Annotated[Count, Field(le=6000)] = Field(
        TRAIN_TAIL_MONTHS, description="The length of `train_tail`."
    )
    because: str | None = Field(None, description="Why; required to select on `validation`.")

    @property
    def primary(self) -> str:
        return self.metric or ("nino34_corr_flat" if self.split == "holdout" else "nino34_corr")


class Weighted(Section):
    weighted: dict[str, Positive] = Field(description="The share of each pooled store, or of each member.")


def _both_rates(value: Any) -> Any:
    return value if isinstance(value, dict | Rates) else {"fresh": value, "reused": value}


Cadence = Annotated[Annotated[Literal["epoch"], _Word] | Annotated[Count, _Other], _WordOrOther]
Boundary = Annotated[
    Annotated[Literal["all", "decoder_last_block"], _Word] | Annotated[Names, _Other], _WordOrOther
]
Sampling = Annotated[
    Annotated[Literal["proportional", "balanced"], _Word] | Annotated[Weighted, _Other], _WordOrOther
]


class Protocol(Section):
    steps: Annotated[Integer, Field(ge=0, le=MAX_STEPS)] = Field(
        1000, description="Optimizer steps. 0 scores the run that it starts from as it is."
    )
    batch: Annotated[Count, Field(le=1024)] = Field(1, description="Windows per step.")
    lr: Annotated[Rates, BeforeValidator(_both_rates, json_schema_input_type=float | Rates)] = Field(
        Rates(fresh=1e-4, reused=1e-4), description="AdamW's learning rate: one number, or one per group."
    )
    schedule: Literal["constant", "cosine"] = Field(
        "constant", description="`cosine` lowers the learning rate towards 0 over the run's steps."
    )
    weight_decay: NonNegative = Field(1e-5, description="AdamW's weight decay.")
    clip: Positive = Field(1.0, description="Largest gradient norm.")
    trainable: Boundary = Field("all", description="A boundary, or a list of tensor groups and patterns.")
    loss: Loss = Field(Loss(coefficients=1), description="What training minimizes.")
    sampling: Sampling = Field("proportional", description="How windows are drawn from stores or members.")
    validate_every: Cadence = Field("epoch", description="Steps between scorings of the selection data.")
    select: Selection = Field(Selection(), description="How a forecast run's checkpoint is chosen.")
    precision: Precision = Field("auto", description="Of training passes on a GPU, where `auto` is `tf32`.")


class Weights(Section):
    path: str = Field(description="A safetensors file, or a PyTorch state dict.")
    sha256: Sha256 = Field(description="The file's hash.")


class RunSpec(Protocol):
    """What rungs and candidates share. Any protocol setting may be overridden in place."""

    like: str | None = Field(None, description="A run whose settings this one starts from.")
    protocol: str | None = Field(None, description="The named protocol.")
    model: str | None = Field(None, description="The named model, when the run has no parent.")
    from_: str | None = Field(None, alias="from", description="The run to load: `RUN` or `RUN@last`.")
    weights: Weights | None = Field(None, description="An outside checkpoint to load.")
    inputs: Names = Field((), description="Stores side by side; the first is forecast.")
    head: Literal["keep", "zero_output"] = Field("keep", description="`zero_output` starts at persistence.")
    reinitialize: Names = Field((), description="Tensor groups or patterns that are not loaded.")
    seed: Seed = Field(0, description="Seeds initial values, sampling, masks and dropout.")
    seeds: Annotated[tuple[Seed, ...], Field(max_length=100), Distinct] = Field(
        (), description="Replicates, instead of `seed`. Their scores are averaged."
    )
    vary: dict[str, Annotated[tuple[JsonValue, ...], Field(min_length=2), Distinct]] = Field(
        {}, description="Values to try for protocol or model settings. The selection months choose."
    )


class RungSpec(RunSpec):
    task: Literal["forecast", "masked"] = Field("forecast", description="What the rung learns.")
    pool: Names = Field((), description="Stores of one quantity to draw windows from, instead of `inputs`.")
    masks: Annotated[tuple[Mask, ...], Distinct] = Field((), description="A masked rung's masks.")
    after: str | None = Field(None, description="Loads a rung, inherits its settings, changes one factor.")
    continues: str | None = Field(None, description="Takes further `steps` from a rung's last state.")


class TwinSpec(Section):
    of: str = Field(description="The candidate that it controls for.")
    zero_inputs: Names = Field(min_length=1, description="The inputs, or single series, that it never sees.")


class EnsembleSpec(Section):
    of: Names = Field(min_length=1, description="Runs of equal weight. Every seed is a realization.")
    dress: bool = Field(
        False, description="Spread its mean by its own out-of-sample errors in the fitted months."
    )
