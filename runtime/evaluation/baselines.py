"""The step that fits a built-in run."""

import numpy as np
from safetensors.numpy import save

from studyspec.baselines import BASELINES, Record
from studyspec.hashing import file_digest
from studyspec.plan.settings import BaselineSettings
from studyspec.plan.summaries import Checkpoint, ModelSummary
from studyspec.runtime.job import Job
from studyspec.runtime.stores.regions import cell_areas
from studyspec.runtime.stores.series import of_split, open_stores, side_by_side


def fit_baseline(job: Job[BaselineSettings]) -> ModelSummary:
    settings, fit = job.settings, BASELINES[job.settings.baseline].fit
    assert fit
    series = of_split(side_by_side(open_stores(job.inputs, "train")), "train", settings.holdout)
    parts = [part for one in series for part in one.unbroken()]
    stretches, starts = [part.anomalies() for part in parts], [part.months.first for part in parts]
    fitted = fit(Record(stretches, starts, cell_areas(settings.domain), settings.domain.horizon))
    file = job.out / f"{settings.baseline}.safetensors"
    file.write_bytes(save({name: np.ascontiguousarray(array) for name, array in fitted.items()}))
    checkpoint = Checkpoint(step=0, file=file.name, sha256=file_digest(file))
    return ModelSummary(checkpoints={"best": checkpoint, "last": checkpoint})
