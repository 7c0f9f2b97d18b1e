"""Does the loss go where the index's variance is? Each wavelet band's share of both."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from studyspec.errors import InputError
from studyspec.hashing import Json
from studyspec.language.schema.runs import BANDS
from studyspec.plan.settings import BandAuditSettings
from studyspec.runtime.evaluation import forecasters
from studyspec.runtime.evaluation.diagnostics.table import rows
from studyspec.runtime.evaluation.forecasters import Forecaster
from studyspec.runtime.evaluation.windows import Scored
from studyspec.runtime.job import Job
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.packing import Packing
from studyspec.runtime.stores.regions import nino34_region
from studyspec.runtime.stores.series import of_split, open_stores, side_by_side
from studyspec.runtime.stores.wavelets import Wavelets
from studyspec.runtime.training.determinism import deterministic
from studyspec.runtime.training.predictor import Predictor


@deterministic()
def band_audit(job: Job[BandAuditSettings]) -> Json:
    """Its value is the highpasses' share of the loss, less their share of the index's variance."""
    domain, stores = job.settings.domain, open_stores(job.inputs, "train")
    region, wavelets = nino34_region(domain, "A band audit"), Wavelets(*domain.grid).to(job.device)
    series = of_split(side_by_side(stores), "train", job.settings.holdout)
    models = _models(job, wavelets, len(stores))
    variances, errors = np.zeros(len(BANDS)), np.zeros((len(models), len(BANDS)))
    for done, one in enumerate(series, start=1):
        member = Scored(one, domain, wavelets)
        variances += _isolated_variances(member, region)
        errors += [_squared_errors(member, model) for model in models]
        job.progress(done, len(series))
    if not variances.any():
        raise InputError(f"{job.label}: Niño-3.4 never varies in the train months. Check the store.")
    variance, loss = _shares(variances), _shares(errors).mean(axis=0)
    return {
        "value": float(np.clip(loss[1:].sum() - variance[1:].sum(), 0, 1)),
        "rows": rows("share", "index_variance", BANDS, variance) + rows("share", "loss", BANDS, loss),
    }


def _models(job: Job[BandAuditSettings], wavelets: Wavelets, inputs: int) -> list[Forecaster]:
    """Without a run, persistence: the loss that a zeroed head starts from."""
    predictors = [Predictor.trained(run, wavelets, inputs) for run in job.inputs.get("model", ())]
    return [partial(forecasters.network, predictor) for predictor in predictors] or [forecasters.persistence]


def _isolated_variances(member: Scored, region: int) -> list[float]:
    """The index's variance when the field is rebuilt from one band alone."""
    raw, wavelets = member.resident.coefficients[:, 0] * member.scale, member.packing
    fields = (wavelets.synthesize(raw * inside) for inside in _bands(wavelets))
    return [float((field.double() @ member.weights[region]).var()) for field in fields]


def _squared_errors(member: Scored, model: Forecaster) -> list[float]:
    total = torch.zeros_like(member.scale, dtype=torch.float64)
    for forecast in model(member):
        total += (forecast.coefficients - forecast.batch.target).square().sum((0, 1))
    return [float(total[inside].sum()) for inside in _bands(member.packing)]


def _bands(wavelets: Packing) -> list[Tensor]:
    return [wavelets.band == band for band in range(len(BANDS))]


def _shares(amounts: Array) -> Array:
    return np.asarray(amounts / amounts.sum(axis=-1, keepdims=True))
