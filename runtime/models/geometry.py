"""What a network's constructor is told."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Geometry:
    """The shapes that the data dictate."""

    context: int
    horizon: int
    rows: int
    columns: int
    in_channels: int
    out_channels: int
