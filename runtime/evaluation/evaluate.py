"""The step that scores a forecaster on every window of a split."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save

from studyspec.audit.statistics.records import RECORDS, WindowStats
from studyspec.errors import StudyError
from studyspec.plan.settings import EvaluateSettings, TrainSettings
from studyspec.plan.summaries import EvaluateSummary
from studyspec.runtime.evaluation.forecasters import forecaster_for
from studyspec.runtime.evaluation.reduction import window_stats
from studyspec.runtime.evaluation.windows import Windows
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.series import Series, of_split, open_stores, side_by_side


def evaluate(job: Job[EvaluateSettings]) -> EvaluateSummary:
    settings, series = job.settings, _series(job)
    model = next(iter(job.inputs.get("model", ())), None)
    forecaster = forecaster_for(settings.forecaster, model, series[0].sides, job.device)
    members = []
    for done, one in enumerate(series, 1):
        windows, fields = Windows(one, settings.domain), list[Array]()
        columns = forecaster.measure(
            windows, fields.append if settings.split in ("validation", "test") else None
        )
        if settings.forecaster != "outside" and not np.isfinite(columns["mse"]).all():
            raise StudyError(
                f"{job.label}: a forecast of {one.member} is not finite. Check the run's inputs."
            )
        if (
            fields and done == 1
        ):  # figures are drawn from these, so that nothing else has to open these months
            _save_map("forecast", np.concatenate(fields), windows, job.out)
            _save_map("observed", windows.anomalies, windows, job.out)
        members.append(window_stats(windows, columns))
        job.progress(done, len(series))
    stats = WindowStats.of_members(members)
    stats.write(job.out / RECORDS)
    return EvaluateSummary(members=stats.members, windows=len(stats.issued), months=series[0].months)


def _series(job: Job[EvaluateSettings]) -> list[Series]:
    """A run that drew on a pool is scored on the pool's first store."""
    stores, holdout = open_stores(job.inputs, "scored"), job.settings.holdout
    if job.settings.forecaster == "network" and job.inputs["model"][0].settings(TrainSettings).pooled:
        stores, holdout = stores[:1], tuple(name for name in holdout if name in stores[0].members)
    series = of_split(side_by_side(stores), job.settings.split, holdout)
    return [one.tail(job.settings.tail) for one in series] if job.settings.split == "train_tail" else series


def _save_map(name: str, cells: Array, windows: Windows, folder: Path) -> None:
    maps = np.where(windows.ocean, cells, np.float32("nan")).reshape(*cells.shape[:-1], *windows.domain.grid)
    (folder / f"{name}.safetensors").write_bytes(save({name: np.ascontiguousarray(maps)}))
