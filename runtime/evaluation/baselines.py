"""The steps that fit a built-in run, and that fix an ensemble."""

import numpy as np
from safetensors.numpy import save

from studyspec.baselines import BASELINES, Record
from studyspec.hashing import canonical
from studyspec.plan.settings import BaselineSettings, EnsembleSettings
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
    domain = settings.domain
    areas = series[0].fitted().deviation.astype(float) ** -2 if domain.series else cell_areas(domain)
    fitted = fit(Record(stretches, starts, areas, domain.horizon, of_series=bool(domain.series)))
    file = job.out / f"{settings.baseline}.safetensors"
    file.write_bytes(save({name: np.ascontiguousarray(array) for name, array in fitted.items()}))
    return ModelSummary(checkpoints=Checkpoint.sole(file))


def fix_ensemble(job: Job[EnsembleSettings]) -> ModelSummary:
    """Its checkpoint names those of its runs."""
    runs = {
        role: [model.summary(ModelSummary).best.sha256 for model in job.inputs.get(role, ())]
        for role in ("members", "errors")
    }
    file = job.out / "ensemble.json"
    file.write_text(canonical(runs | job.settings.model_dump(mode="json")), encoding="utf-8")
    return ModelSummary(checkpoints=Checkpoint.sole(file))
