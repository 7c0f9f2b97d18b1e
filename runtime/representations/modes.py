"""The step that finds a store's leading EOFs, and what it keeps."""

from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load_file, save

from studyspec.audit.storage.artifacts import Artifact
from studyspec.eofs import modes_and_sizes
from studyspec.errors import InputError
from studyspec.plan.settings import ModeSettings
from studyspec.plan.summaries import Summary
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.regions import cell_areas
from studyspec.runtime.stores.series import of_split, open_stores, side_by_side

_FILE = "modes.safetensors"


@dataclass(frozen=True)
class ModeBasis:
    """For anomalies in units of their member's deviation. A mode that the data lack is all zeros."""

    encoder: Array
    """(cell, mode), which gives amplitudes with a mean square of 1."""
    decoder: Array
    """(mode, cell)"""
    sizes: Array
    """How much of the field each stands for, as a root of its share of their variance."""

    @classmethod
    def read(cls, modes: Artifact) -> "ModeBasis":
        return cls(**load_file(modes.path(_FILE)))


def fit_modes(job: Job[ModeSettings]) -> Summary:
    settings, roots = job.settings, np.sqrt(cell_areas(job.settings.grid), dtype=np.float32)
    members = of_split(side_by_side(open_stores(job.inputs, "train")), "train", settings.holdout)
    stretches = [stretch for member in members for stretch in member.unbroken()]
    blocks = (
        np.concatenate([stretch.anomalies() for stretch in member.unbroken()])
        * (roots / member.fitted().deviation)
        for member in members
    )
    modes, lengths = modes_and_sizes(blocks, settings.count)
    if not len(modes):
        raise InputError(f"Cannot {job.label}: its anomalies are all zero. Check its variable.")
    # Another library's eigenvectors may have the other sign.
    modes *= np.sign(np.take_along_axis(modes, abs(modes).argmax(axis=1)[:, None], axis=1))
    spreads = lengths[:, None] / np.sqrt(sum(len(stretch.months) for stretch in stretches))
    encoder, decoder, sizes = (
        np.pad(rows, ((0, settings.count - len(modes)), (0, 0))).astype(np.float32)
        for rows in (modes * roots / spreads, modes / roots * spreads, spreads / np.linalg.norm(spreads))
    )
    basis = ModeBasis(encoder.T, decoder, sizes[:, 0])
    (job.out / _FILE).write_bytes(save({name: np.ascontiguousarray(a) for name, a in vars(basis).items()}))
    return Summary()
