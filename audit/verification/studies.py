"""Each study's record against the ledger and the artifacts that it names."""

import hashlib
from collections.abc import Iterator

from studyspec.audit.governance.history import History
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.record import StudyRecord, record_paths
from studyspec.audit.verification.index import ArtifactIndex
from studyspec.audit.verification.report import VerificationReport
from studyspec.plan.settings import EvaluateSettings, PartSettings

Faults = Iterator[str]


def check_studies(index: ArtifactIndex, ledger: Ledger, report: VerificationReport) -> list[Evidence]:
    """Returns the evidence of those that can be read."""
    studies = []
    for name, path in record_paths(index).items():
        with report.checking(path):
            for record in StudyRecord.versions(path, index):
                if record.study != name:
                    report.fault(f"{path}: it is the record of `{record.study}`")
                report.collect(path, _artifact_faults(record, index))
                report.collect(path, _ledger_faults(record, ledger))
            studies.append(Evidence(index, ledger, record))
            for fault in studies[-1].merge_faults:
                report.note(f"In `{name}`: {fault}")
    report.checked["studies"] = len(studies)
    return studies


def _artifact_faults(record: StudyRecord, index: ArtifactIndex) -> Faults:
    for spec in record.specs:
        if hashlib.sha256(spec.text.encode()).hexdigest() != spec.sha256:
            yield f"the text of {spec.name} does not match its hash"
    for pin in record.pins:
        index.pinned(pin)
    for name, run in record.runs.items():
        if any(index.pinned(model.pin).manifest.identity not in run.identities for model in run.models):
            yield f"the run `{name}` names the artifacts of another"
    for name, store in record.stores.items():
        parts = (
            index.pinned(pin).settings(PartSettings) for part, pin in store.artifacts.items() if part != "fit"
        )
        if any(part.simulated != store.simulated for part in parts):
            yield f"it misstates whether the store `{name}` is simulated"
    for score in record.scores:
        splits = {index.pinned(pin).settings(EvaluateSettings).split for pin in score.pins}
        if score.split in ("validation", "test") or splits != {score.split}:
            yield f"it misstates the split on which `{score.run}` was scored"


def _ledger_faults(record: StudyRecord, ledger: Ledger) -> Faults:
    """The tree that a report draws must be the registered one. Format 1 registered none."""
    if not ledger.holds(record.ledger_head):
        yield f"ledger.jsonl was truncated or rewritten: it no longer holds the head {record.ledger_head}"
        return
    then = ledger.as_of(record.ledger_head)
    tree, registered = record.tree(then), History(then, record.study).registered
    if all(node.root is not None for node in registered.values()):
        yield from (
            f"its tree is not the registered one ({c})"
            for c in tree.changes(registered, tree.nodes(then.declarations))
        )
