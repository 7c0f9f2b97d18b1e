"""The step that scores a forecaster on every window of a split."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from studyspec.audit.artifacts import Artifact
from studyspec.errors import StudyError
from studyspec.hashing import Json
from studyspec.language.schema.domain import Domain
from studyspec.plan.settings import EvaluateSettings
from studyspec.runtime.evaluation import forecasters
from studyspec.runtime.evaluation.forecasters import Forecast, Forecaster
from studyspec.runtime.evaluation.reduction import measure, window_stats
from studyspec.runtime.evaluation.windows import Scored
from studyspec.runtime.job import Job
from studyspec.runtime.models.lim import LinearInverseModel
from studyspec.runtime.outside.hindcasts import Hindcasts
from studyspec.runtime.stores.packing import Packing, packing_for
from studyspec.runtime.stores.regions import FIELD
from studyspec.runtime.stores.series import Series, of_split, open_stores, side_by_side
from studyspec.runtime.training.determinism import deterministic
from studyspec.runtime.training.predictor import Predictor

_DRAWN_SPLITS = ("validation", "test")


@deterministic()
def evaluate(job: Job[EvaluateSettings]) -> Json:
    settings, domain = job.settings, job.settings.domain
    series, model = _series(job), next(iter(job.inputs.get("model", ())), None)
    forecaster, packing = forecaster_for(settings.forecaster, model, domain, series[0].sides, job.device)
    has_field = not (model and model.settings.get("index"))
    columns = []
    for position, one in enumerate(series):
        member = Scored(one, domain, packing)
        forecasts = _reporting(
            forecaster(member), job, position * member.windows, len(series) * member.windows
        )
        if position == 0 and has_field and settings.split in _DRAWN_SPLITS:
            forecasts = _saving_maps(forecasts, member, job.out)
        columns.append(measure(forecasts, member))
        if has_field and not np.isfinite(columns[-1]["mse"]).all():
            raise StudyError(
                f"{job.label}: a forecast of {one.member} is not finite. Check the run's inputs."
            )
    stats = window_stats(series, columns, domain)
    stats.write(job.out / "window_stats.parquet")
    return {"members": list(stats.members), "windows": len(stats.issued), "months": str(series[0].months)}


def _series(job: Job[EvaluateSettings]) -> list[Series]:
    """A run that drew on a pool is scored on the pool's first store."""
    stores, holdout = open_stores(job.inputs, "scored"), job.settings.holdout
    if job.settings.forecaster == "network" and job.inputs["model"][0].settings.get("pooled"):
        stores, holdout = stores[:1], tuple(name for name in holdout if name in stores[0].members)
    return of_split(side_by_side(stores), job.settings.split, holdout)


def forecaster_for(
    kind: str, model: Artifact | None, domain: Domain, inputs: int, device: str
) -> tuple[Forecaster, Packing]:
    representation = model.settings["model"].get("representation") if model and kind == "network" else None
    packing = packing_for(representation or "dtcwt", domain.grid).to(device)
    if model is None:
        return forecasters.zero if kind == "zero" else forecasters.persistence, packing
    if kind == "network":
        return partial(forecasters.network, Predictor.trained(model, packing, inputs)), packing
    if kind == "lim":
        return partial(forecasters.linear, LinearInverseModel.load(model)), packing
    return partial(forecasters.outside, Hindcasts.load(model), model.settings["index"]), packing


def _reporting(
    forecasts: Iterator[Forecast], job: Job[EvaluateSettings], done: int, total: int
) -> Iterator[Forecast]:
    for forecast in forecasts:
        yield forecast
        done += len(forecast.batch.observed)
        job.progress(done, total)


def _saving_maps(forecasts: Iterator[Forecast], member: Scored, folder: Path) -> Iterator[Forecast]:
    """Keep the fields that figures need, so that nothing else has to open these months."""
    fields = []
    for forecast in forecasts:
        fields.append(forecast.field.expand_as(forecast.batch.observed))
        yield forecast
    _save_map("forecast", torch.cat(fields), member, folder)
    _save_map("observed", member.anomalies, member, folder)


def _save_map(name: str, cells: Tensor, member: Scored, folder: Path) -> None:
    maps = torch.unflatten(cells.where(member.weights[FIELD] > 0, torch.nan), -1, member.domain.grid)
    (folder / f"{name}.safetensors").write_bytes(save({name: maps.cpu().contiguous()}))
