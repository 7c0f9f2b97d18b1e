"""Each artifact against its inputs and the ledger: its addresses, its summary, its code and what it read."""

from collections.abc import Iterator

from studyspec.audit.governance.permits import is_open, readers
from studyspec.audit.ledger.events import Pinning
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.statistics.power import estimate
from studyspec.audit.storage.artifacts import Artifact
from studyspec.audit.storage.code import read_code
from studyspec.audit.verification.index import ArtifactIndex
from studyspec.audit.verification.report import VerificationReport, disagreements, place_of
from studyspec.hashing import digest
from studyspec.plan.keys import identity_of, key_of
from studyspec.plan.settings import PartSettings, PowerSettings
from studyspec.plan.summaries import ModelSummary

Faults = Iterator[str]


def check_lineage(index: ArtifactIndex, ledger: Ledger, report: VerificationReport) -> None:
    for artifact in index.all():
        report.collect(artifact.folder, _address_faults(artifact, index))
        report.collect(artifact.folder, _summary_faults(artifact, index))
        if not (report.rehearsed and artifact.manifest.synthetic):
            report.collect(artifact.folder, _reading_faults(artifact, index, ledger))
    for entry in ledger.entries:
        for identity, pin in entry.pins.items() if isinstance(entry, Pinning) else ():
            with report.checking(place_of(entry)):
                if index.pinned(pin).manifest.identity != identity:
                    report.fault(f"{place_of(entry)}: artifacts/{pin.key} is not the step that it pins")
    _check_code(index, ledger, report)


def _check_code(index: ArtifactIndex, ledger: Ledger, report: VerificationReport) -> None:
    for folder in sorted(index.code.glob("[!.]*")):
        with report.checking(folder):
            report.checked["plugged-in models"] += 1
            if digest(read_code(folder)) != folder.name:
                report.fault(f"{folder} was altered: it is not the source that its hash names")
    used = {one.manifest.data for one in index.all() if one.manifest.is_model}
    for address in sorted(address for address in used if address and not (index.code / address).is_dir()):
        if report.rehearsed or any(entry.format == 1 for entry in ledger.entries):  # format 1 kept no source
            report.note(f"The source of a plugged-in model, code/{address}, is not kept here.")
        else:
            report.fault(f"{index.code / address} is missing: it is the source of a plugged-in model")


def _address_faults(artifact: Artifact, index: ArtifactIndex) -> Faults:
    manifest, inputs = artifact.manifest, index.inputs(artifact)
    identities = {role: [need.manifest.identity for need in needs] for role, needs in inputs.items()}
    if manifest.identity != identity_of(manifest.settings, identities, manifest.data):
        yield "its identity does not follow from its settings, inputs and data"
    keys = {role: [need.key for need in needs] for role, needs in inputs.items()}
    if artifact.key != key_of(manifest.identity, manifest.version, keys):
        yield "its key does not follow from its identity, version and inputs"
    for need in (need for needs in manifest.inputs.values() for need in needs):
        if index.input(need).content != need.content:
            yield f"it was built from other files than artifacts/{need.key} now holds"


def _summary_faults(artifact: Artifact, index: ArtifactIndex) -> Faults:
    manifest, settings = artifact.manifest, artifact.manifest.settings
    inherited = any(need.manifest.test_data_read for need in index.needs(artifact))
    if manifest.test_data_read != (
        inherited or (isinstance(settings, PartSettings) and settings.part == "test")
    ):
        yield "`test_data_read` does not follow from its inputs"
    if inherited and manifest.kind not in ("evaluate", "wavelets", "anomalies"):
        yield "it was built from test months, which only a final test's evaluations may read"
    for selector, checkpoint in (
        manifest.summary.checkpoints.items() if isinstance(manifest.summary, ModelSummary) else ()
    ):
        if manifest.files.get(checkpoint.file) != checkpoint.sha256:
            yield f"the hash of its `{selector}` checkpoint is not that of a file in it"
    if isinstance(settings, PowerSettings) and manifest.version == settings.version:
        pilots = index.inputs(artifact)["pilot"]
        if all(all(map(pilot.has, pilot.manifest.files)) for pilot in pilots):
            yield from disagreements(manifest.summary.model_dump(), estimate(settings, pilots).model_dump())


def _reading_faults(artifact: Artifact, index: ArtifactIndex, ledger: Ledger) -> Faults:
    """No artifact may have seen months that the ledger does not say it saw."""
    manifest = artifact.manifest
    models = (model.manifest.identity for model in index.inputs(artifact).get("model", ()))
    seen_by = readers(manifest.settings, manifest.identity, models)
    for one in index.sources(artifact):
        part = one.manifest.settings
        if isinstance(part, PartSettings) and not is_open(ledger, part, one.manifest.identity, seen_by):
            yield f"`{manifest.label}` read {part.part} months, unknown to the ledger"
    for months in manifest.observed_months["train"] if manifest.data else ():
        if not {month for read in ledger.touching(months, "read") for month in read.months or ()}.issuperset(
            months
        ):
            yield f"`{manifest.label}` read {months}, and the ledger does not record it"
