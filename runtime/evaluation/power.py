"""The step that estimates a design's power."""

from dataclasses import asdict

from studyspec.audit.statistics.power import power
from studyspec.audit.statistics.records import WindowStats
from studyspec.hashing import Json
from studyspec.plan.settings import PowerSettings
from studyspec.runtime.job import Job


def estimate_power(job: Job[PowerSettings]) -> Json:
    design = job.settings
    pilot, other = (
        WindowStats.read(artifact.path("window_stats.parquet")) for artifact in job.inputs["pilot"]
    )
    return asdict(
        power(
            pilot,
            other,
            design.windows,
            design.candidates,
            design.thresholds,
            design.bootstrap,
            design.domain,
        )
    )
