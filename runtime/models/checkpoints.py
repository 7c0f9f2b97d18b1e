"""Weights on disk. A checkpoint holds tensors and nothing else, so equal weights are equal bytes."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load, save
from torch import Tensor

from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.hashing import file_digest
from studyspec.plan.summaries import Checkpoint, ModelSummary

State = dict[str, Tensor]

OPTIMIZER = "optimizer.safetensors"


def host_copy(state: Mapping[str, Tensor]) -> State:
    return {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in state.items()
    }


def write_state(path: Path, state: State) -> None:
    path.write_bytes(save(state))


def read_state(artifact: Artifact, file: str) -> State:
    return load(artifact.path(file).read_bytes())


def write_checkpoints(
    folder: Path, selectors: Mapping[str, int], weights: Mapping[int, State]
) -> dict[str, Checkpoint]:
    """One file for each step that a selector chose."""
    written = {}
    for step in set(selectors.values()):
        path = folder / f"step{step}.safetensors"
        write_state(path, weights[step])
        written[step] = Checkpoint(step=step, file=path.name, sha256=file_digest(path))
    return {selector: written[step] for selector, step in selectors.items()}


def read_checkpoint(artifact: Artifact, selector: str) -> State:
    return read_state(artifact, artifact.summary(ModelSummary).checkpoints[selector].file)


def read_outside(path: Path, sha256: str | None) -> State:
    """A user's safetensors file or state dict. No code in it is run."""
    try:
        found = file_digest(path)
    except OSError as error:
        raise InputError(f"Cannot read the weights {path}: {error.strerror}. Correct `path`.") from None
    if found != sha256:
        raise InputError(f"The SHA-256 of {path} is {found}, not the declared {sha256}. Correct either.")
    try:
        content = path.read_bytes()
        is_safetensors = content[8:9] == b"{"  # its JSON header follows an 8-byte length
        state = load(content) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # the readers raise many types for a malformed file
        state = None
    if not isinstance(state, dict) or not all(isinstance(value, Tensor) for value in state.values()):
        raise InputError(
            f"{path} does not hold named tensors alone. "
            "Save `model.state_dict()` with safetensors or `torch.save`."
        )
    return {str(name): tensor for name, tensor in state.items()}
