"""Models: what each sees, what it predicts, and the built-in types."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from studyspec.language.schema.base import Count, Names, NonNegative, Section, one_or_several, word_or_other

DEFAULT_MODES = 20
_Several = BeforeValidator(one_or_several)


class Modes(Section):
    """Each gridded input as the amplitudes of leading EOFs. A store of series gives its series."""

    modes: Annotated[tuple[Annotated[Count, Field(le=200)], ...], _Several] = Field(
        (DEFAULT_MODES,), min_length=1, description="How many: one number, or one for each gridded input."
    )
    of: Annotated[Names, _Several] = Field(
        (), description="For each gridded input, the store whose EOFs are taken. Default: its own."
    )


class ModelBase(Section):
    representation: Annotated[
        Annotated[Literal["dtcwt", "grid", "modes", "indices"], Tag("<word>")]
        | Annotated[Modes, Tag("<other>")],
        Discriminator(word_or_other),
    ] = Field(
        "dtcwt",
        description="What it sees: wavelets, anomalies, EOF amplitudes or indices. "
        "Only the Earthformer and your own networks default to wavelets; the others take `modes`.",
    )
    predicts: Annotated[
        Annotated[Literal["field"], Tag("<word>")] | Annotated[Names, Field(min_length=1), Tag("<other>")],
        Discriminator(word_or_other),
    ] = Field("field", description="The field of its first input, or a list of indices.")

    @property
    def sees_maps(self) -> bool:
        return self.representation in ("dtcwt", "grid")

    @property
    def indices(self) -> tuple[str, ...]:
        """Those that it predicts in place of the field."""
        return () if self.predicts == "field" else self.predicts


Dropout = Annotated[NonNegative, Field(lt=1)]


class EarthformerSpec(ModelBase):
    type: Literal["earthformer"] = Field(description="The architecture.")
    width: Annotated[Count, Field(le=1024, multiple_of=16)] = Field(64, description="A multiple of 16.")
    heads: Count = Field(4, description="Attention heads.")
    dropout: Dropout = Field(0.1, description="Rate of every dropout.")

    @model_validator(mode="after")
    def _heads_share_width(self) -> "EarthformerSpec":
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide the width {self.width}")
        return self


class MlpSpec(ModelBase):
    """A multilayer perceptron on the context and the calendar month."""

    type: Literal["mlp"] = Field(description="The architecture.")
    width: Annotated[Count, Field(le=8192)] = Field(128, description="Units in each hidden layer.")
    layers: Annotated[Count, Field(le=16)] = Field(2, description="Hidden layers.")
    dropout: Dropout = Field(0.1, description="Rate of the dropout after each hidden layer.")
    months: Count | None = Field(
        None, description="How many of the latest context months it sees. Default: all."
    )


class SeasonalLimSpec(ModelBase):
    """A linear inverse model with an annual harmonic. Its ranks and penalty are cross-validated."""

    type: Literal["seasonal_lim"] = Field(description="The method.")


class AnalogSpec(ModelBase):
    """What followed the most similar states of a simulation, in the same season."""

    type: Literal["analog"] = Field(description="The method.")
    library: Annotated[Names, _Several] = Field(
        min_length=1, description="For each input, the simulated store to search."
    )


class PluginSpec(ModelBase):
    """Your own network or estimator. Any further key is passed to its constructor."""

    model_config = ConfigDict(extra="allow")
    type: str = Field(
        pattern=r"^([\w-]+|\w+(\.\w+)*:\w+(\.\w+)*)$", description="`module:Class`, or an entry point."
    )

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


BUILT_IN_TYPES = ("earthformer", "mlp", "seasonal_lim", "analog")


def _model_form(value: Any) -> str:
    kind = (
        value.get("type", "earthformer") if isinstance(value, dict) else getattr(value, "type", "earthformer")
    )
    return f"<{kind}>" if kind in BUILT_IN_TYPES else "<plugin>"


ModelSpec = Annotated[
    Annotated[EarthformerSpec, Tag("<earthformer>")]
    | Annotated[MlpSpec, Tag("<mlp>")]
    | Annotated[SeasonalLimSpec, Tag("<seasonal_lim>")]
    | Annotated[AnalogSpec, Tag("<analog>")]
    | Annotated[PluginSpec, Tag("<plugin>")],
    Discriminator(_model_form),
]
