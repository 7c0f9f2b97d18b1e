"""The step that estimates a design's power."""

from studyspec.audit.statistics.power import estimate
from studyspec.plan.settings import PowerSettings
from studyspec.plan.summaries import PowerSummary
from studyspec.runtime.job import Job


def estimate_power(job: Job[PowerSettings]) -> PowerSummary:
    return estimate(job.settings, job.inputs["pilot"])
