"""A store's origin."""

from dataclasses import dataclass
from pathlib import Path

from studyspec.language.schema.stores import StoreSpec


@dataclass(frozen=True)
class Source:
    """A store's settings, its name for messages, and the folder that its relative paths start from."""

    name: str
    spec: StoreSpec
    folder: Path
