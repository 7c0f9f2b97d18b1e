"""The rows of each table of the database, from a study's evidence."""

import json
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.ledger.wording import consultation_of
from studyspec.audit.results.breakdown import breakdowns
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.result import RunScores
from studyspec.audit.results.training import MASKED_SPLIT, NOT_COMPARABLE, curve, masked_scores
from studyspec.audit.results.verdict import reason
from studyspec.audit.statistics.resampling import resample_weights
from studyspec.audit.statistics.scores import case_scores, lead_scores, scores
from studyspec.hashing import Json
from studyspec.language.metrics import metrics_of
from studyspec.plan.steps import RunRef
from studyspec.plan.summaries import DiagnosticSummary, ModelSummary, StoreSummary

Rows = Iterator[Json]

_ADDED = "Added after the result was seen."


def tables(evidence: Evidence) -> Iterator[tuple[str, pa.Table]]:
    """A table's rows may come in several pieces."""
    for name, rows in _ROWS.items():
        if found := list(rows(evidence)):
            yield name, _tagged(pa.Table.from_pylist(found), study=evidence.record.study)
    for name, table in _bulk(evidence):
        yield name, _tagged(table, study=evidence.record.study)


def ledger_table(ledger: Ledger) -> pa.Table:
    rows = [
        entry.model_dump(include={"time", "kind", "study", "hash"})
        | {
            "seq": entry.number,
            "consultation": consultation_of(entry, ledger),
            "entry": json.dumps(ledger.lines[entry.hash]),
        }
        for entry in ledger.entries
    ]
    return pa.Table.from_pylist(rows)


def _bulk(evidence: Evidence) -> Iterator[tuple[str, pa.Table]]:
    for one in evidence.scores:
        table = _tagged(one.stats.table(), **_replicate(evidence, one.run), split=one.split, store=one.store)
        if numbers := one.fold_numbers:
            table = table.append_column("fold", pa.array(np.repeat(numbers, one.stats.shape[2])))
        yield "window_stats", table
    for result in (result for result in evidence.results if result.has_records):
        issued = next(iter(result.scores.values())).stats.issued
        weights = resample_weights(len(issued), result.declaration.bootstrap).astype(np.int16)
        lists = pa.LargeListArray.from_arrays(np.arange(0, weights.size + 1, len(issued)), weights.ravel())
        draws = pa.table({"resample": np.arange(1, len(weights) + 1), "weights": lists})
        windows = pa.table({"issued": issued, "position": np.arange(1, len(issued) + 1)})
        yield "resample_weights", _tagged(draws, consultation=result.name)
        yield "resample_windows", _tagged(windows, consultation=result.name)


def _tagged(table: pa.Table, **columns: object) -> pa.Table:
    for name, value in reversed(columns.items()):
        table = table.add_column(0, name, pa.repeat(value, len(table)))
    return table


def _replicate(evidence: Evidence, run: RunRef) -> Json:
    return {"run": str(run), "seed": evidence.seed(run)}


def _about(evidence: Evidence, one: RunScores) -> Json:
    return _replicate(evidence, one.run) | {"split": one.split, "tier": one.tier, "store": one.store}


def _scores(evidence: Evidence) -> Rows:
    for one in evidence.scores:
        about = _about(evidence, one) | {"synthetic": one.artifact.manifest.synthetic}
        metrics = metrics_of(one.domain)
        for metric, value in scores(one.stats, one.domain).items():
            added = one.added_afterwards or metrics[metric].index in one.added_indices
            yield about | {"metric": metric, "value": value, "note": _ADDED if added else None}
    for row, run in _masked(evidence):
        if row.pop("member") is None:
            yield row | {
                "synthetic": evidence.models[run].manifest.synthetic,
                "note": NOT_COMPARABLE.get(row["metric"]),
            }


def _masked(evidence: Evidence) -> Iterator[tuple[Json, RunRef]]:
    for run, tier, point in masked_scores(evidence):
        where = {"split": MASKED_SPLIT, "tier": tier, "store": point.member, "member": point.member}
        yield _replicate(evidence, run) | where | {"metric": point.metric, "value": point.value}, run


def _member_scores(evidence: Evidence) -> Rows:
    for one in evidence.scores:
        for member in one.stats.members if len(one.stats.members) > 1 else ():
            for metric, value in scores(one.stats.member(member), one.domain).items():
                yield _about(evidence, one) | {"member": member, "metric": metric, "value": value}
    yield from (row for row, _ in _masked(evidence) if row["member"])


def _lead_scores(evidence: Evidence) -> Rows:
    for one in evidence.scores:
        about = _about(evidence, one)
        for metric, values in lead_scores(one.stats, one.domain).items():
            yield from (
                about | {"lead": lead, "metric": metric, "value": v} for lead, v in enumerate(values, 1)
            )


def _case_scores(evidence: Evidence) -> Rows:
    for one in (one for one in evidence.scores if one.split in ("validation", "test")):
        for name, months in evidence.record.case_studies.items():
            for metric, value in case_scores(one.stats, months, one.domain).items():
                if value is not None:
                    yield _about(evidence, one) | {"case_study": name, "metric": metric, "value": value}


def _comparisons(evidence: Evidence) -> Rows:
    for result in evidence.results:
        declared = result.declaration
        about: Json = {"consultation": result.name, "split": declared.split, "tier": result.tier}
        for row in result.judgement.rows:
            which = {"leads": row.leads and list(row.leads), "months": list(row.months) or None}
            yield (
                about
                | row.model_dump(exclude={"shared"})
                | {"shared": row.shared and str(row.shared)}
                | which
                | {"level": result.level(row), "method": result.closing.method}
            )


def _breakdowns(evidence: Evidence) -> Rows:
    for result in (result for result in evidence.results if result.declaration.split != "holdout"):
        for one in breakdowns(result):
            about: Json = {"consultation": result.name, "tier": result.tier, "run": str(one.run)}
            about |= {
                "reference": one.reference and str(one.reference),
                "metric": one.metric,
                "month": one.month,
            }
            yield from (about | vars(estimate) for estimate in one.estimates)


def _decisions(evidence: Evidence) -> Rows:
    for result in evidence.consultations:
        about = {"consultation": result.name, "tier": result.tier, "superseded": not result.current}
        for ruling in result.judgement.rulings:
            why = {"reason": reason(ruling, result), "reason_code": ruling.reason}
            yield (
                about
                | {"exploratory": result.declaration.exploratory}
                | ruling.model_dump(exclude={"merit", "guard"})
                | why
            )


def _checkpoints(evidence: Evidence) -> Rows:
    for run, artifact in evidence.models.items():
        for selector, found in artifact.summary(ModelSummary).checkpoints.items():
            where = {"selector": selector, "path": f"artifacts/{artifact.key}/{found.file}", "fold": run.fold}
            yield _replicate(evidence, run) | where | found.model_dump(exclude={"file"})


def _training(evidence: Evidence) -> Rows:
    for run in evidence.models:
        about = _replicate(evidence, run) | {"fold": run.fold}
        yield from (about | vars(point) for point in curve(evidence, run))


def _runs(evidence: Evidence) -> Rows:
    for run, artifact in evidence.models.items():
        parts = artifact.manifest.model_dump(
            mode="json", include={"settings", "summary", "observed_months", "provenance"}
        )
        about = _replicate(evidence, run) | {"fold": run.fold, "artifact": artifact.key}
        yield about | {name: json.dumps(part) for name, part in parts.items()}


def _stores(evidence: Evidence) -> Rows:
    for name, store in evidence.record.stores.items():
        for part, pin in store.artifacts.items():
            artifact = evidence.workspace.pinned(pin)
            yield store.model_dump(include={"quantity", "allowed_use", "simulated", "synthetic"}) | {
                "store": name,
                "part": part,
                "months": str(artifact.summary(StoreSummary).months),
                "data_sha256": artifact.manifest.data,
                "sha256": pin.sha256,
                "test_data_read": artifact.manifest.test_data_read,
                "artifact": pin.key,
                "summary": artifact.manifest.summary.model_dump_json(),
            }


def _diagnostics(evidence: Evidence) -> Rows:
    for name, pin in evidence.record.diagnostics.items():
        summary = evidence.workspace.pinned(pin).summary(DiagnosticSummary)
        overall = {"measure": "value", "item": None, "series": None, "value": summary.value}
        yield from (
            {"diagnostic": name} | row for row in [overall, *(row.model_dump() for row in summary.rows)]
        )


_ROWS: dict[str, Callable[[Evidence], Rows]] = {
    "scores": _scores,
    "member_scores": _member_scores,
    "lead_scores": _lead_scores,
    "case_scores": _case_scores,
    "comparisons": _comparisons,
    "breakdowns": _breakdowns,
    "decisions": _decisions,
    "checkpoints": _checkpoints,
    "training": _training,
    "runs": _runs,
    "stores": _stores,
    "diagnostics": _diagnostics,
}
