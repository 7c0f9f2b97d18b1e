"""What the code of a step is handed. Each kind of step is a function from a job to a summary."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from studyspec.audit.storage.artifacts import Artifact
from studyspec.plan.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

S = TypeVar("S", bound=Settings, covariant=True)


@dataclass(frozen=True)
class Job(Generic[S]):
    label: str
    settings: S
    out: Path
    """An empty folder, which becomes the artifact."""
    snapshots: Path
    """A folder that outlives a crash and is removed when the step finishes. It may not exist yet."""
    inputs: Mapping[str, tuple[Artifact, ...]] = field(default_factory=dict)
    fields: Iterable[tuple[str, "NDArray[np.float32]"]] = ()
    """Each member's (month, row, column) values of the reading, NaN on land, from the gate."""
    units: str = ""
    series_units: dict[str, str] = field(default_factory=dict)
    file: Path | None = None
    """Weights or forecasts to import."""
    device: str = "cpu"
    nudge: float = 0
    """For `verify --deep`: moves the realizations by this share of each index's deviation."""
    progress: Callable[[int, int], None] = lambda done, total: None
