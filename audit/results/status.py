"""A workspace at a glance."""

from collections.abc import Iterator

from studyspec.audit.governance import seal
from studyspec.audit.governance.history import History
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.results.jobs import JobFolder, queue
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.workspace import Workspace
from studyspec.errors import StudyError
from studyspec.months import spans


def status_lines(workspace: Workspace) -> Iterator[str]:
    ledger = Ledger(workspace.ledger)
    yield f"Workspace {workspace.root}: {len(ledger.entries)} ledger entries, head {ledger.head}"
    for state, months in [("Sealed", seal.sealed(ledger)), ("Spent", seal.spent(ledger))]:
        if months:
            yield f"{state}: {', '.join(map(str, spans(months)))}"
    for record in StudyRecord.all(workspace):
        yield from _study(record, History(ledger, record.study))
    if jobs := _jobs(JobFolder.unfinished(workspace)):
        yield "\nSlurm jobs"
        yield from jobs


def _jobs(folders: list[JobFolder]) -> list[str]:
    try:
        jobs = queue() if folders else {}
    except StudyError as silence:
        return [*(f"  {folder.read('label')}: submitted" for folder in folders), f"  {silence}"]
    return [f"  {f.read('label')}: {jobs[f.name]}{_progress(f)}" for f in folders if f.name in jobs]


def _progress(folder: JobFolder) -> str:
    progress = folder.read("progress")
    return ", {:,} of {:,}".format(*progress) if progress else ""


def _study(record: StudyRecord, history: History) -> Iterator[str]:
    trained = sum(bool(run.artifacts) for run in record.runs.values())
    looks = f"{history.looks_spent()} of {record.budget} looks spent"
    yield f"\n{record.study}: {trained} of {len(record.runs)} runs trained, {looks}"
    for name, consultation in record.consultations.items():
        concluded = history.ledger.last("concluded", digest=consultation.digest)
        yield f"  {name}: {concluded['outcome'] if concluded else consultation.status.replace('_', ' ')}"
    if record.final_test:
        stages = {"frozen": "frozen", "test_read": "begun; run `final-test` to complete it", "tested": "done"}
        reached = [stages[entry.kind] for entry in history.find("frozen", "test_read", "tested")]
        yield f"  final test: {reached[-1] if reached else 'not frozen'}"
