"""Which months a run trains on, and which it selects on."""

from collections.abc import Callable
from dataclasses import replace

from studyspec.hashing import Json
from studyspec.language import sweeps
from studyspec.months import last_unbroken
from studyspec.plan.settings import ModelSettings
from studyspec.plan.summaries import FittedSummary
from studyspec.runtime.job import Job
from studyspec.runtime.stores.series import Series, check_windows, of_split, open_stores, pooled, side_by_side


def read_series(job: Job[ModelSettings], part: str) -> list[Series]:
    stores = open_stores(job.inputs, part)
    return pooled(stores) if job.settings.pooled else side_by_side(stores)


def set_aside(
    series: list[Series], count: Callable[[Series], int], length: int
) -> tuple[list[Series], list[Series]]:
    """The stretches that hold a training window of `length` months, and each series' tail to select on."""
    training, tails = [], [replace(one, months=last_unbroken(one.stretches, count(one))) for one in series]
    for one, tail in zip(series, tails, strict=True):
        left = one.unbroken(apart_from=tail.months)
        check_windows(
            [max(left, key=lambda part: len(part.months), default=one.tail(0))], length, "left to train on"
        )
        training += [part for part in left if part.windows(length)]
    return training, tails


def divide(job: Job[ModelSettings]) -> tuple[list[Series], list[Series]]:
    """The series that a forecast run trains on, and those that it selects on."""
    select, holdout, domain = job.settings.protocol.select, job.settings.holdout, job.settings.domain
    series = read_series(job, "train")
    training = of_split(series, "train", holdout)
    selection = of_split(
        read_series(job, select.split) if select.split == "validation" else series, select.split, holdout
    )
    if select.split == "train_tail":
        training, selection = set_aside(training, lambda one: select.months, domain.context + domain.horizon)
    shortest = min(len(one.months) for one in selection)  # pooled stores may differ in length
    return training, [one.tail(shortest) for one in selection]


def inherited_option(job: Job[ModelSettings]) -> Json:
    """A model keeps the settings that its parent's sweep chose for it."""
    chosen = (parent.summary(FittedSummary).chosen for parent in job.inputs.get("parent", ()))
    return {
        key: value
        for option in chosen
        for key, value in option.items()
        if key not in sweeps.of_protocol(option)
    }
