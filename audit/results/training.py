"""Training curves, and the scores of masked runs, which are points on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow.parquet as pq

from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.result import Tier, tier_of
from studyspec.plan.settings import TrainSettings
from studyspec.plan.steps import RunRef
from studyspec.plan.summaries import TrainSummary

MASKED_SPLIT = "masked_holdout"
NOT_COMPARABLE = dict.fromkeys(
    ("hidden_mse", "loss"), "Each store has its own normalization: not comparable across stores or pools."
)


@dataclass(frozen=True)
class Point:
    step: int
    member: str | None
    """None for all of them pooled. A masked run's members are its stores."""
    metric: str
    value: float | None


def curve(evidence: Evidence, run: RunRef) -> list[Point]:
    artifact, record = evidence.models[run], None if run.mark else evidence.record.runs.get(run.name)
    if not isinstance(settings := artifact.manifest.settings, TrainSettings):
        return []
    with pq.ParquetFile(artifact.path("curve.parquet")) as file:
        points = [Point(**row) for row in file.read().to_pylist()]
    if record and settings.task == "masked":
        return [replace(point, member=point.member and record.inputs[int(point.member)]) for point in points]
    return points


def masked_scores(evidence: Evidence) -> Iterator[tuple[RunRef, Tier, Point]]:
    """Each masked run's diagnostics at its selected step: pooled, and by store."""
    for run, artifact in evidence.models.items():
        if (record := evidence.record.runs.get(run.name)) and record.task == "masked" and not run.mark:
            for point in curve(evidence, run):
                if point.step == artifact.summary(TrainSummary).best.step and point.metric != "train_loss":
                    behind = [
                        evidence.record.stores[name]
                        for name in ([point.member] if point.member else record.inputs)
                    ]
                    yield run, tier_of(MASKED_SPLIT, all(store.simulated for store in behind)), point
