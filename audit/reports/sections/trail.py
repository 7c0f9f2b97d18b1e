"""What a reviewer checks: every look, the ledger, the hashes and the provenance."""

from collections.abc import Iterator

from studyspec.audit.governance.seal import READS
from studyspec.audit.ledger.events import Event
from studyspec.audit.ledger.wording import in_words
from studyspec.audit.reports import cells
from studyspec.audit.reports import vocabulary as words
from studyspec.audit.reports.context import ReportContext
from studyspec.audit.reports.document import Basis, Block, Command, Facts, Heading, Paragraph, Table
from studyspec.audit.reports.sections import phrases
from studyspec.audit.reports.sections.amendments import all_changes
from studyspec.audit.storage.artifacts import Artifact
from studyspec.plan.summaries import ModelSummary

_CONTENTS = {"fit": "fitted statistics", "train": "anomalies"}


def trail(context: ReportContext) -> Iterator[Block]:
    yield from _looks(context)
    yield from _ledger(context)
    yield from all_changes(context)
    caption = "Each checkpoint is the selected one. A store’s source is its decoded values, split by split."
    yield Table(
        "Hashes",
        caption,
        Basis(),
        ("Item", "SHA-256"),
        ((name, cells.sha256(sha)) for name, sha in _hashes(context)),
    )
    if artifacts := _artifacts(context):
        yield from (Heading("Provenance"), Facts(_provenance(context, artifacts)))
    yield Heading("How to verify")
    yield Paragraph(
        "In the workspace or its bundle, this command checks every hash and recomputes every score, interval "
        "and outcome from the per-window records. It fails if the ledger was truncated or rewritten since "
        "this report. A ledger cannot show what was done outside its workspace."
    )
    rehearsal = " --workspace workspace/rehearsal" if context.record.rehearsal else ""
    yield Command(f"studyspec verify{rehearsal} --ledger-head {context.evidence.ledger.head}")


def _looks(context: ReportContext) -> Iterator[Table]:
    splits, ledger = context.record.splits, context.evidence.ledger
    scored = [months for months in (splits.validation, splits.test) if months]
    if entries := {entry.number: entry for months in scored for entry in ledger.touching(months, *READS)}:
        rows: list[cells.Entries] = [
            [n, phrases.when(e.time), e.study, _event(context, e)] for n, e in sorted(entries.items())
        ]
        caption = f"Every time that any study or command opened {' or '.join(map(words.span, scored))}."
        yield Table(
            "Looks in this workspace", caption, Basis(), ("Entry", "Time (UTC)", "Study", "Event"), rows
        )


def _ledger(context: ReportContext) -> Iterator[Table]:
    evidence = context.evidence
    studies = evidence.history.names | {spec.study for spec in context.record.specs}
    rows: list[cells.Entries] = [
        [
            e.number,
            phrases.when(e.time),
            e.study,
            words.outcome(e.kind),
            _event(context, e),
            cells.sha256(e.hash, whole=False),
        ]
        for e in evidence.ledger.entries
        if e.study in studies
    ]
    if rows:
        share = f"{len(rows):,} of {len(evidence.ledger.entries):,}"
        caption = f"The entries of this study and those it uses: {share}. Each names its parents' hashes."
        yield Table(
            "The ledger", caption, Basis(), ("Entry", "Time (UTC)", "Study", "Kind", "Event", "Hash"), rows
        )


def _event(context: ReportContext, entry: Event) -> str:
    text = in_words(entry, context.evidence.ledger)
    return text if entry.kind == "amended" else words.span(text)


def _hashes(context: ReportContext) -> Iterator[tuple[str, str]]:
    evidence = context.evidence
    yield from ((f"Spec {spec.name}", spec.sha256) for spec in context.record.specs)
    yield from ((f"Declaration {result.name}", result.closing.digest) for result in evidence.results)
    yield from (
        (
            f"Checkpoint {run}" + (f", fold {run.fold}" if run.fold else ""),
            model.summary(ModelSummary).best.sha256,
        )
        for run, model in evidence.models.items()
    )
    plugged_in = {m.manifest.data: run.name for run, m in evidence.models.items() if m.manifest.is_model}
    yield from (
        (f"Model source of {name}, in code/", sha256) for sha256, name in plugged_in.items() if sha256
    )
    for name, store in context.record.stores.items():
        for part, pin in sorted(store.artifacts.items()):
            artifact = evidence.workspace.pinned(pin)
            if part in _CONTENTS:
                yield f"Store {name}, {_CONTENTS[part]}", artifact.content
            if part != "fit":
                yield f"Store {name}, {part} source", str(artifact.manifest.data)
    codes = (artifact.manifest.provenance.code for artifact in _artifacts(context))
    yield from (("Code of studyspec", code) for code in dict.fromkeys(codes))


def _artifacts(context: ReportContext) -> list[Artifact]:
    return [*context.evidence.models.values(), *(one.artifact for one in context.evidence.scores)]


def _provenance(context: ReportContext, artifacts: list[Artifact]) -> dict[str, str]:
    made, models = [artifact.manifest.provenance for artifact in artifacts], context.evidence.models
    software = [f"studyspec {m.studyspec}, Python {m.python}, {m.platform}" for m in made]
    libraries = [f"{name} {version}" for m in made for name, version in m.libraries.items()]
    devices = [f"{m.device} with {words.counted(m.threads, 'thread')}" for m in made if m.threads] or ["cpu"]
    seconds: dict[str, float] = {}
    for run, model in models.items():
        if model.manifest.kind not in ("outside", "ensemble"):
            seconds[run.name] = seconds.get(run.name, 0) + model.manifest.provenance.seconds
    times = [f"`{name}` {total:,.0f} s" for name, total in seconds.items() if total >= 0.5]
    leaked = [str(run) for run, model in models.items() if model.manifest.test_data_read]
    clean = "By no training in this workspace" if context.record.splits.test else ""
    facts = {
        "Software": "; ".join(dict.fromkeys(software)),
        "Libraries": ", ".join(dict.fromkeys(libraries)),
        "Device": "; ".join(dict.fromkeys(devices)),
        "Training time": ", ".join(times),
        "Test data read": f"By the training of {words.named(leaked)}" if leaked else clean,
    }
    return {name: f"{text}." for name, text in facts.items() if text}
