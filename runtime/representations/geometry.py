"""What a model's constructor is told."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Geometry:
    """The shapes that the data dictate."""

    context: int
    horizon: int
    rows: int
    """0 where the model sees modes or indices, and no maps."""
    columns: int
    in_channels: int
    out_channels: int
    inputs: tuple[str, ...] = ()
    """The names of the modes or indices that it sees."""
    outputs: tuple[str, ...] = ()
    """The names of those that it predicts. Empty where it predicts maps."""

    @classmethod
    def of_vectors(
        cls, context: int, horizon: int, inputs: tuple[str, ...], outputs: tuple[str, ...]
    ) -> "Geometry":
        return cls(context, horizon, 0, 0, len(inputs), len(outputs), inputs, outputs)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of one window."""
        return self.context, *((self.rows, self.columns) if self.rows else ()), self.in_channels

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (
            self.horizon,
            *((self.rows, self.columns) if self.rows and not self.outputs else ()),
            self.out_channels,
        )
