"""Training curves, and the scores of masked runs, which are points on them."""

from collections.abc import Iterator

import pyarrow.parquet as pq

from studyspec.audit.results.evidence import Evidence, tier_of
from studyspec.hashing import Json

MASKED_SPLIT = "masked_holdout"
NOT_COMPARABLE = dict.fromkeys(
    ("hidden_mse", "loss"), "Each store has its own normalization: not comparable across stores or pools."
)


def curve(evidence: Evidence, run: str) -> list[Json]:
    """Rows of step, member, metric and value. A masked run's members are its stores."""
    artifact, record = evidence.models[run], evidence.record.runs.get(run.partition("#")[0])
    if artifact.manifest["kind"] != "train":
        return []
    with pq.ParquetFile(artifact.path("curve.parquet")) as file:
        rows: list[Json] = file.read().to_pylist()
    if record and artifact.settings["task"] == "masked":
        stores = {str(position): name for position, name in enumerate(record.inputs)}
        return [row | {"member": stores.get(row["member"])} for row in rows]
    return rows


def masked_scores(evidence: Evidence) -> Iterator[Json]:
    """Each masked run's diagnostics at its selected step: pooled, with no member, and by store."""
    for run, artifact in evidence.models.items():
        if artifact.settings.get("task") != "masked":
            continue
        stores = {
            name: evidence.record.stores[name] for name in evidence.record.runs[run.partition("#")[0]].inputs
        }
        for row in curve(evidence, run):
            if (
                row.pop("step") == artifact.summary["checkpoints"]["best"]["step"]
                and row["metric"] != "train_loss"
            ):
                behind = [stores[row["member"]]] if row["member"] else stores.values()
                tier = tier_of(MASKED_SPLIT, all(store.simulated for store in behind))
                yield {"run": run, "split": MASKED_SPLIT, "tier": tier} | row
