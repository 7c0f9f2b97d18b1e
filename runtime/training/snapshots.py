"""What an interrupted run needs in order to carry on."""

import hashlib
import json
import signal
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors.torch import load, save
from torch import Tensor

from studyspec.audit.storage.files import replacing
from studyspec.runtime.models.checkpoints import State
from studyspec.runtime.training.selection import Validation

_FILE = "snapshot"
_DIGEST_BYTES = 32

stop_signals: list[int] = []
"""Those that have arrived. The loop looks here between steps, when its state is whole."""


class Stopped(Exception):
    """Training wrote a snapshot and ended early, because a signal asked it to."""


def stop_on(*signals: signal.Signals) -> None:
    for number in signals:
        signal.signal(number, lambda arrived, frame: stop_signals.append(arrived))


@dataclass(frozen=True)
class Snapshot:
    weights: State
    optimizer: State
    losses: Tensor
    """One for each step taken so far in this stage."""
    validations: list[Validation]
    kept: dict[int, State]
    """The weights of the steps that some selector holds."""

    def write(self, folder: Path) -> None:
        """One file, replaced atomically: a SHA-256, then the safetensors that it covers."""
        text = bytearray(json.dumps([asdict(validation) for validation in self.validations]).encode())
        record = {"losses": self.losses, "validations": torch.frombuffer(text, dtype=torch.uint8)}
        states = {"weights": self.weights, "optimizer": self.optimizer, "record": record}
        states |= {str(step): weights for step, weights in self.kept.items()}
        content = save({f"{part}/{name}": t for part, state in states.items() for name, t in state.items()})
        with replacing(folder / _FILE) as draft:
            draft.write_bytes(hashlib.sha256(content).digest() + content)

    @classmethod
    def read(cls, folder: Path) -> "Snapshot | None":
        """None if there is none, or if it is damaged: starting again gives the same result."""
        stored = (folder / _FILE).read_bytes() if (folder / _FILE).exists() else b""
        digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(content).digest() != digest:
            return None
        states: dict[str, State] = {}
        for path, tensor in load(content).items():
            part, name = path.split("/", 1)
            states.setdefault(part, {})[name] = tensor
        record, weights, optimizer = states.pop("record"), states.pop("weights"), states.pop("optimizer")
        validations = [Validation(**entry) for entry in json.loads(record["validations"].numpy().tobytes())]
        return cls(weights, optimizer, record["losses"], validations, {int(n): s for n, s in states.items()})
