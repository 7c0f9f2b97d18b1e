"""The rows of each table of the database, from a study's evidence."""

import json
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.results.evidence import Evidence, Scoring
from studyspec.audit.results.training import NOT_COMPARABLE, curve, masked_scores
from studyspec.audit.statistics import metrics
from studyspec.audit.statistics.intervals import resample_weights
from studyspec.hashing import Json

Rows = Iterator[Json]


def tables(evidence: Evidence) -> Iterator[tuple[str, pa.Table]]:
    """A table's rows may come in several pieces."""
    for name, rows in _ROWS.items():
        if found := list(rows(evidence)):
            yield name, _tagged(pa.Table.from_pylist(found), study=evidence.record.study)
    for name, table in _bulk(evidence):
        yield name, _tagged(table, study=evidence.record.study)


def ledger_table(ledger: Ledger) -> pa.Table:
    columns = ("seq", "time", "kind", "study", "consultation", "hash")
    rows = [{name: e.get(name) for name in columns} | {"entry": json.dumps(e.fields)} for e in ledger.entries]
    return pa.Table.from_pylist(rows)


def _bulk(evidence: Evidence) -> Iterator[tuple[str, pa.Table]]:
    for scoring in evidence.scorings:
        with pq.ParquetFile(scoring.artifact.path("window_stats.parquet")) as file:
            yield "window_stats", _tagged(file.read(), run=scoring.run, split=scoring.split)
    for result in evidence.results:
        issued = next(iter(result.scorings.values())).stats.issued
        weights = resample_weights(len(issued), result.declaration.bootstrap).astype(np.int16)
        lists = pa.LargeListArray.from_arrays(np.arange(0, weights.size + 1, len(issued)), weights.ravel())
        draws = pa.table({"resample": np.arange(1, len(weights) + 1), "weights": lists})
        windows = pa.table({"issued": issued, "position": np.arange(1, len(issued) + 1)})
        yield "resample_weights", _tagged(draws, consultation=result.name)
        yield "resample_windows", _tagged(windows, consultation=result.name)


def _tagged(table: pa.Table, **columns: str) -> pa.Table:
    for name, value in reversed(columns.items()):
        table = table.add_column(0, name, pa.repeat(value, len(table)))
    return table


def _about(scoring: Scoring) -> Json:
    return {"run": scoring.run, "split": scoring.split, "tier": scoring.tier}


def _scores(evidence: Evidence) -> Rows:
    for scoring in evidence.scorings:
        about = _about(scoring) | {"synthetic": scoring.artifact.manifest["synthetic"], "note": None}
        for metric, value in metrics.scores(scoring.stats, scoring.domain).items():
            yield about | {"metric": metric, "value": value}
    for row in masked_scores(evidence):
        if row.pop("member") is None:
            synthetic = evidence.models[row["run"]].manifest["synthetic"]
            yield row | {"synthetic": synthetic, "note": NOT_COMPARABLE.get(row["metric"])}


def _member_scores(evidence: Evidence) -> Rows:
    for scoring in evidence.scorings:
        for member in scoring.stats.members if len(scoring.stats.members) > 1 else ():
            for metric, value in metrics.scores(scoring.stats.member(member), scoring.domain).items():
                yield _about(scoring) | {"member": member, "metric": metric, "value": value}
    yield from (row for row in masked_scores(evidence) if row["member"])


def _lead_scores(evidence: Evidence) -> Rows:
    for scoring in evidence.scorings:
        for metric, values in metrics.lead_scores(scoring.stats, scoring.domain).items():
            for lead, value in enumerate(values, 1):
                yield _about(scoring) | {"lead": lead, "metric": metric, "value": value}


def _case_scores(evidence: Evidence) -> Rows:
    for scoring in (scoring for scoring in evidence.scorings if scoring.split in ("validation", "test")):
        for name, months in evidence.record.case_studies.items():
            for metric, value in metrics.case_scores(scoring.stats, months, scoring.domain).items():
                if value is not None:
                    yield _about(scoring) | {"case_study": name, "metric": metric, "value": value}


def _comparisons(evidence: Evidence) -> Rows:
    for result in evidence.results:
        declared = result.declaration
        about = {"consultation": result.name, "split": declared.split, "tier": result.tier}
        yield from (
            about | {"level": declared.bootstrap.level} | row.model_dump() for row in result.judgement.rows
        )


def _decisions(evidence: Evidence) -> Rows:
    for result in evidence.consultations:
        about = {"consultation": result.name, "tier": result.tier, "superseded": not result.current}
        for ruling in result.judgement.rulings:
            yield (
                about | {"exploratory": result.declaration.exploratory} | ruling.model_dump(exclude={"merit"})
            )


def _checkpoints(evidence: Evidence) -> Rows:
    for run, artifact in evidence.models.items():
        for selector, found in artifact.summary["checkpoints"].items():
            path = (artifact.folder / found["file"]).relative_to(evidence.workspace.root).as_posix()
            yield {
                "run": run,
                "selector": selector,
                "step": found["step"],
                "sha256": found["sha256"],
                "path": path,
            }


def _training(evidence: Evidence) -> Rows:
    for run in evidence.models:
        yield from ({"run": run} | row for row in curve(evidence, run))


def _runs(evidence: Evidence) -> Rows:
    for run, artifact in evidence.models.items():
        parts = ("settings", "summary", "observed_months", "provenance")
        yield {"run": run, "artifact": artifact.key} | {
            part: json.dumps(artifact.manifest[part]) for part in parts
        }


def _stores(evidence: Evidence) -> Rows:
    for name, store in evidence.record.stores.items():
        for part, key in store.artifacts.items():
            manifest = evidence.workspace.artifact(key).manifest
            yield store.model_dump(include={"quantity", "allowed_use", "simulated", "synthetic"}) | {
                "store": name,
                "part": part,
                "months": manifest["settings"]["months"],
                "data_sha256": manifest["data"],
                "sha256": manifest["sha256"],
                "test_data_read": manifest["test_data_read"],
                "artifact": key,
                "summary": json.dumps(manifest["summary"]),
            }


def _diagnostics(evidence: Evidence) -> Rows:
    for name, key in evidence.record.diagnostics.items():
        summary = evidence.workspace.artifact(key).summary
        overall = {"measure": "value", "item": None, "series": None, "value": summary["value"]}
        yield from ({"diagnostic": name} | row for row in [overall, *summary["rows"]])


_ROWS: dict[str, Callable[[Evidence], Rows]] = {
    "scores": _scores,
    "member_scores": _member_scores,
    "lead_scores": _lead_scores,
    "case_scores": _case_scores,
    "comparisons": _comparisons,
    "decisions": _decisions,
    "checkpoints": _checkpoints,
    "training": _training,
    "runs": _runs,
    "stores": _stores,
    "diagnostics": _diagnostics,
}
