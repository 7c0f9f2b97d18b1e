"""A workspace at a glance."""

from collections.abc import Iterator

from studyspec.audit.governance import seal
from studyspec.audit.governance.goals import next_in_words
from studyspec.audit.governance.history import History
from studyspec.audit.governance.merges import merge_faults
from studyspec.audit.ledger.events import Concluded, Frozen, Tested, TestRead
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.results.jobs import JobFolder, queue
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.storage.workspace import Workspace
from studyspec.errors import StudyError
from studyspec.months import spans


def status_lines(workspace: Workspace) -> Iterator[str]:
    ledger = Ledger.read(workspace.ledger)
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
    trained, tree = sum(bool(run.models) for run in record.runs.values()), record.tree(history.ledger)
    looks = f"{history.looks_spent} of {record.budget} looks spent"
    yield f"\n{record.study}: {trained} of {len(record.runs)} runs trained, {looks}"
    for name, status in tree.statuses.items():
        ended = tree.conclusion(name)
        yield f"  {name}: {ended.outcome if ended else status.replace('_', ' ')}"
    drawn = {node.digest for node in tree.consultations.values()}
    for digest, node in history.registered.items():  # after a merge, the other clone's
        if digest not in drawn and (ended := history.ledger.first(Concluded, digest)) and node.binding:
            yield f"  {node.name}: {ended.outcome}"
    yield from (f"  {fault}" for fault in merge_faults(history, record.splits.test))
    if record.final_test:
        stages = {"frozen": "frozen", "test_read": "begun; run `final-test` to complete it", "tested": "done"}
        reached = [stages[entry.kind] for entry in history.find(Frozen, TestRead, Tested)]
        yield f"  final test: {reached[-1] if reached else 'not frozen'}"
    yield f"  Next: {next_in_words(tree, history, has_test=record.final_test is not None)}"
