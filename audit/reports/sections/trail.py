"""What a reviewer checks: every look, the ledger, the hashes and the provenance."""

from collections.abc import Iterator

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.ledger import Entry
from studyspec.audit.governance.seal import looks_at
from studyspec.audit.governance.wording import in_words
from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.document import Block, Command, Facts, Heading, Paragraph, Table
from studyspec.audit.reports.sections import phrases
from studyspec.audit.reports.sections.amendments import all_changes
from studyspec.audit.reports.subject import Subject

_CONTENTS = {"fit": "fitted statistics", "train": "coefficients"}


def trail(subject: Subject) -> Iterator[Block]:
    yield from _looks(subject)
    yield from _ledger(subject)
    yield from all_changes(subject)
    caption = "Each checkpoint is the selected one. A store’s source is its decoded values, split by split."
    yield Table(
        "Hashes",
        caption,
        "",
        ("Item", "SHA-256"),
        ((name, cells.sha256(sha)) for name, sha in _hashes(subject)),
    )
    if artifacts := _artifacts(subject):
        yield from (Heading("Provenance"), Facts(_provenance(subject, artifacts)))
    yield Heading("How to verify")
    yield Paragraph(
        "In the workspace or its bundle, this command checks every hash and recomputes every score, interval "
        "and outcome from the per-window records. It fails if the ledger was truncated or rewritten since "
        "this report. A ledger cannot show what was done outside its workspace."
    )
    rehearsal = " --workspace workspace/rehearsal" * subject.record.rehearsal
    yield Command(f"studyspec verify{rehearsal} --ledger-head {subject.evidence.ledger.head}")


def _looks(subject: Subject) -> Iterator[Table]:
    splits, ledger = subject.record.splits, subject.evidence.ledger
    scored = [months for months in (splits.validation, splits.test) if months]
    entries = {entry.seq: entry for months in scored for entry in looks_at(ledger, months)}
    if entries:
        rows: list[cells.Entries] = [
            [seq, phrases.when(e["time"]), e.study, _event(e)] for seq, e in sorted(entries.items())
        ]
        caption = f"Every time that any study or command opened {' or '.join(map(words.span, scored))}."
        yield Table("Looks in this workspace", caption, "", ("Entry", "Time (UTC)", "Study", "Event"), rows)


def _ledger(subject: Subject) -> Iterator[Table]:
    evidence = subject.evidence
    studies = evidence.history.names() | {spec.study for spec in subject.record.specs}
    rows: list[cells.Entries] = [
        [
            e.seq,
            phrases.when(e["time"]),
            e.study,
            words.outcome(e.kind),
            _event(e),
            cells.sha256(e["hash"], whole=False),
        ]
        for e in evidence.ledger.entries
        if e.study in studies
    ]
    if rows:
        share = f"{len(rows):,} of {len(evidence.ledger.entries):,}"
        caption = f"The entries of this study and of those it uses: {share}. Each chains to the one before."
        yield Table(
            "The ledger", caption, "", ("Entry", "Time (UTC)", "Study", "Kind", "Event", "Hash"), rows
        )


def _event(entry: Entry) -> str:
    return in_words(entry) if entry.kind == "amended" else words.span(in_words(entry))


def _hashes(subject: Subject) -> Iterator[tuple[str, str]]:
    evidence = subject.evidence
    yield from ((f"Spec {spec.name}", spec.sha256) for spec in subject.record.specs)
    yield from ((f"Declaration {result.name}", result.closing["digest"]) for result in evidence.results)
    for run, artifact in evidence.models.items():
        if best := artifact.summary.get("checkpoints", {}).get("best"):
            yield f"Checkpoint {run}", best["sha256"]
    for name, store in subject.record.stores.items():
        for part, key in sorted(store.artifacts.items()):
            artifact = evidence.workspace.artifact(key)
            if part in _CONTENTS:
                yield f"Store {name}, {_CONTENTS[part]}", artifact.content
            if part != "fit":
                yield f"Store {name}, {part} source", artifact.manifest["data"]
    codes = (artifact.manifest["provenance"]["code"] for artifact in _artifacts(subject))
    yield from (("Code of studyspec", code) for code in dict.fromkeys(codes))


def _artifacts(subject: Subject) -> list[Artifact]:
    return [*subject.evidence.models.values(), *(scoring.artifact for scoring in subject.evidence.scorings)]


def _provenance(subject: Subject, artifacts: list[Artifact]) -> dict[str, str]:
    made = [artifact.manifest["provenance"] for artifact in artifacts]
    software = [f"studyspec {m['studyspec']}, Python {m['python']}, {m['platform']}" for m in made]
    libraries = [f"{name} {version}" for m in made for name, version in m["libraries"].items()]
    devices = [f"{m['device']} with {words.counted(m['threads'], 'thread')}" for m in made]
    models = subject.evidence.models
    times = [
        f"`{run}` {model.manifest['provenance']['seconds']:,.0f} s"
        for run, model in models.items()
        if model.manifest["kind"] != "outside"
    ]
    leaked = [run for run, model in models.items() if model.manifest["test_data_read"]]
    facts = {
        "Software": "; ".join(dict.fromkeys(software)),
        "Libraries": ", ".join(dict.fromkeys(libraries)),
        "Device": "; ".join(dict.fromkeys(devices)),
        "Training time": ", ".join(times),
        "Test data read": f"By the training of {words.named(leaked)}" if leaked else "By no run’s training",
    }
    return {name: f"{text}." for name, text in facts.items() if text}
