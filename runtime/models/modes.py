"""How a device takes a training step. `plan` reads this too, so it does not import torch."""

import os

from studyspec.language.schema.models import EarthformerSpec
from studyspec.language.schema.runs import Precision
from studyspec.plan.settings import TrainSettings

NO_GRAPHS = "STUDYSPEC_NO_GRAPHS"


def graphs_wanted() -> bool:
    """Replays equal eager steps to the bit, so this choice is no setting and enters no key."""
    return os.environ.get(NO_GRAPHS, "") in ("", "0")


def resolve_precision(declared: Precision, *, accelerated: bool) -> Precision:
    """`accelerated` says whether the device has hardware for TF32 and bf16."""
    if not accelerated:
        return "float32"
    return "tf32" if declared == "auto" else declared


def expected_mode(settings: TrainSettings, device: str) -> str:
    """What a run should get. Its summary says what it got."""
    on_gpu = device != "cpu"
    captured = "captured" if isinstance(settings.model, EarthformerSpec) else "captured if it can be"
    precision = resolve_precision(settings.protocol.precision, accelerated=on_gpu)
    return f"{precision}, {captured if on_gpu and graphs_wanted() else 'eager'}"
