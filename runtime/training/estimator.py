"""The step that fits an estimator."""

import warnings
from collections.abc import Sequence

import numpy as np

from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.statistics.scores import scores
from studyspec.baselines.seasonal_operator import Stretch
from studyspec.hashing import Json
from studyspec.language import sweeps
from studyspec.plan.settings import EstimatorSettings
from studyspec.plan.summaries import Checkpoint, EstimatorSummary, Trial
from studyspec.runtime.evaluation.evaluate import measure
from studyspec.runtime.evaluation.forecasters import fitted_estimator, forecaster_for
from studyspec.runtime.evaluation.setup import Setup
from studyspec.runtime.evaluation.windows import Forecaster, Windows
from studyspec.runtime.job import Job
from studyspec.runtime.models.estimators import ESTIMATORS
from studyspec.runtime.models.estimators.contract import CHECKPOINT, FittedEstimator
from studyspec.runtime.representations.encoding import Encoding
from studyspec.runtime.stores.series import Series, of_split, open_stores, side_by_side, under
from studyspec.runtime.training.data import divide, read_series
from studyspec.runtime.training.selection import Rule, Scores

_TRIAL_WINDOWS = 240


def fit_estimator(job: Job[EstimatorSettings]) -> EstimatorSummary:
    """A sweep's winner is fitted again on all the months, since it has no step to choose."""
    for parent in job.inputs.get("parent", ()):
        FittedEstimator.read(parent).write(job.out)
        return parent.summary(EstimatorSummary).model_copy(update={"trials": ()})
    settings, domain = job.settings, job.settings.domain
    encoding = Encoding(settings, job.inputs.get("modes", ()))
    library = _stretches(_library(job), encoding)
    chosen, trials = _sweep(job, encoding, library) if settings.vary else ({}, ())
    stretches = _stretches(of_split(read_series(job, "train"), "train", settings.holdout), encoding)
    fitted = _fit(encoding.with_option(chosen), stretches, library)
    fitted.write(job.out)
    return EstimatorSummary(
        checkpoints=Checkpoint.sole(job.out / CHECKPOINT),
        chosen=chosen,
        trials=trials,
        windows=sum(len(one.states) - domain.context - domain.horizon + 1 for one in stretches),
        fitted=fitted.words,
    )


def try_estimator(settings: EstimatorSettings) -> None:
    """Fit a plugged-in estimator to noise, so that its mistakes show before anything is registered."""
    encoding, random = Encoding(settings, ()), np.random.default_rng(0)
    months = _TRIAL_WINDOWS + settings.domain.context + settings.domain.horizon
    sizes = sum(view.size for view in settings.views), len(encoding.indices) or settings.views[0].size
    memory = np.tril(0.8 ** abs(np.subtract.outer(np.arange(months), np.arange(months)))) * 0.6
    features, targets = (memory @ random.standard_normal((months, size)) for size in sizes)
    with warnings.catch_warnings(action="ignore"):
        fitted_estimator(encoding, _fit(encoding, [Stretch(0, features, targets)], ()))


def _sweep(
    job: Job[EstimatorSettings], encoding: Encoding, library: Sequence[Stretch]
) -> tuple[Json, tuple[Trial, ...]]:
    (training, selection), options = divide(job), sweeps.options(job.settings.vary)
    stretches, domain = _stretches(training, encoding), job.settings.domain
    members, setup = [Windows(one, domain) for one in selection], Setup("persistence", {})

    def scored(forecaster: Forecaster) -> Scores:
        found = [measure(forecaster, windows, setup) for windows in members]
        return scores(WindowStats.of_members(found), domain)

    rule, found = Rule.of(job.settings, scored(forecaster_for(setup))), []
    for done, option in enumerate(options, 1):
        varied = encoding.with_option(option)
        found.append(scored(fitted_estimator(varied, _fit(varied, stretches, library))))
        job.progress(done, len(options) + 1)
    trials = tuple(
        Trial(option=option, score=one[rule.primary]) for option, one in zip(options, found, strict=True)
    )
    return options[rule.winner(found)], trials


def _fit(encoding: Encoding, stretches: Sequence[Stretch], library: Sequence[Stretch]) -> FittedEstimator:
    return ESTIMATORS[type(encoding.settings.model)].fit(encoding, stretches, library)


def _library(job: Job[EstimatorSettings]) -> list[Series]:
    if not (inputs := under(job.inputs, "library")):
        return []
    return of_split(side_by_side(open_stores(inputs, "train")), "train", job.settings.library_holdout)


def _stretches(series: Sequence[Series], encoding: Encoding) -> list[Stretch]:
    domain = encoding.settings.domain
    whole = (
        part for one in series for part in one.unbroken() if part.windows(domain.context + domain.horizon)
    )
    return [Stretch(part.months.first, encoding.features(part), encoding.targets(part)) for part in whole]
