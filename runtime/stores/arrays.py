"""One Zarr group for each member of an artifact, named by position since names are users' text."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studyspec.audit.storage.artifacts import Artifact
from studyspec.plan.summaries import StoreSummary

Array = NDArray[Any]

_DIMENSIONS = {
    "anomalies": ("month", "cell"),
    "values": ("month", "cell"),
    "curvature": ("cell",),
    "coefficients": ("month", "value"),
    "ocean": ("cell",),
    "climatology": ("calendar_month", "cell"),
    "trend": ("cell",),
    "mean": ("channel",),
    "scale": ("channel",),
    "deviation": ("one",),
    "modes": ("mode", "cell"),
    "quantiles": ("side", "channel", "level"),
}


def write_member(folder: Path, position: int, arrays: Mapping[str, Array]) -> None:
    """Each array is one plain chunk: it is hashed whole before use, and floats hardly compress."""
    import zarr  # it is slow to import

    group = zarr.open_group(folder / _group(position), mode="w")
    for name, array in arrays.items():
        group.create_array(
            name,
            data=array,
            chunks=array.shape,
            compressors=None,
            dimension_names=_DIMENSIONS[name],
            config={"write_empty_chunks": True},
        )


def read_array(artifact: Artifact, member: str, name: str) -> Array:
    path = artifact.path(f"{_group(artifact.summary(StoreSummary).members.index(member))}/{name}")
    # Its one chunk is read directly, which takes a twentieth of the library's time. Every step reads several.
    about = json.loads((path / "zarr.json").read_bytes())
    chunk = path.joinpath("c", *["0"] * len(about["shape"]))
    return np.fromfile(chunk, np.dtype(about["data_type"]).newbyteorder("<")).reshape(about["shape"])


def read_member(artifact: Artifact, member: str, wanted: type) -> dict[str, Array]:
    """Those of a dataclass's fields that the artifact holds."""
    group = _group(artifact.summary(StoreSummary).members.index(member))
    held = [name for name in wanted.__annotations__ if f"{group}/{name}/zarr.json" in artifact.manifest.files]
    return {name: read_array(artifact, member, name) for name in held}


def _group(position: int) -> str:
    return f"member{position}.zarr"
