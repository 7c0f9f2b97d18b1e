"""Each study's record against the ledger and the artifacts that it names."""

import hashlib
from collections.abc import Iterator

from studyspec.audit.results.record import StudyRecord
from studyspec.audit.verification.chain import Chain
from studyspec.audit.verification.holdings import Holdings
from studyspec.audit.verification.tally import Tally
from studyspec.language.study import STOP

Faults = Iterator[str]


def check_studies(holdings: Holdings, ledger: Chain, tally: Tally) -> list[StudyRecord]:
    """Returns the records that can be read."""
    records = []
    for path in sorted(holdings.studies.glob("*.json")):
        with tally.checking(path):
            record = StudyRecord.read(path)
            if record.study != path.stem:
                tally.fault(f"{path}: it is the record of `{record.study}`")
                continue
            records.append(record)
            tally.collect(path, _artifact_faults(record, holdings))
            tally.collect(path, _ledger_faults(record, ledger))
    tally.checked["studies"] = len(records)
    return records


def _artifact_faults(record: StudyRecord, holdings: Holdings) -> Faults:
    for spec in record.specs:
        if hashlib.sha256(spec.text.encode()).hexdigest() != spec.sha256:
            yield f"the text of {spec.name} does not match its hash"
    for label, key in record.steps.items():
        if not holdings.has(key):
            yield f"artifacts/{key} is missing or damaged (from: {label})"
    for name, run in record.runs.items():
        found = tuple(holdings.artifact(key).manifest["identity"] for key in run.artifacts)
        if found and found != run.identities:
            yield f"the run `{name}` names the artifacts of another"
    for name, store in record.stores.items():
        parts = (holdings.artifact(key) for part, key in store.artifacts.items() if part != "fit")
        if any(part.settings["simulated"] != store.simulated for part in parts):
            yield f"it misstates whether the store `{name}` is simulated"
    for score in record.scores:
        if (
            score.split in ("validation", "test")
            or holdings.artifact(score.artifact).settings["split"] != score.split
        ):
            yield f"it misstates the split on which `{score.run}` was scored"


def _ledger_faults(record: StudyRecord, ledger: Chain) -> Faults:
    if not ledger.holds(record.ledger_head):
        yield f"ledger.jsonl was truncated or rewritten: it no longer holds the head {record.ledger_head}"
        return
    outcomes, last = {}, ledger.length(record.ledger_head)
    for name, consultation in record.consultations.items():
        closing = ledger.last("concluded", digest=consultation.digest)
        if consultation.status in ("concluded", "next"):
            if closing and closing.seq <= last:
                outcomes[name] = closing["outcome"]
            if (name in outcomes) != (consultation.status == "concluded"):
                yield f"it calls `{name}` {consultation.status}, and the ledger does not"
    if not record.rehearsal:
        yield from _path_faults(record, outcomes)


def _path_faults(record: StudyRecord, outcomes: dict[str, str]) -> Faults:
    """The branches that the record shows as taken, and the run that it shows as adopted."""
    consultations = record.consultations
    overrides = {(amendment.after, str(amendment.outcome)): amendment.take for amendment in record.amendments}
    for name, outcome in outcomes.items():
        branches = {str(when): target for when, target in consultations[name].branches.items()}
        target = overrides.get((name, outcome), branches[outcome])
        if target != STOP and consultations[target].status not in ("concluded", "next"):
            yield f"`{name}` ended {outcome}, which leads to `{target}`, but it does not show that branch"
    contests = [(name, *contest) for name in outcomes for contest in consultations[name].contests]
    eligible = {reference for _, reference, _ in contests}
    eligible |= {run for name, _, candidates in contests if outcomes[name] == "adopted" for run in candidates}
    if record.adopted and record.adopted not in eligible:
        yield f"it calls `{record.adopted}` adopted, and no consultation adopted it"
