"""Each artifact against its inputs and the ledger: its addresses, its summary and its pins."""

from collections.abc import Iterator
from dataclasses import asdict

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.statistics.power import power
from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.verification.chain import place_of
from studyspec.audit.verification.holdings import Holdings
from studyspec.audit.verification.tally import Tally, disagreements
from studyspec.hashing import digest
from studyspec.plan.keys import SEALED
from studyspec.plan.settings import PowerSettings, Settings

_SETTINGS = {kind.kind: kind for kind in Settings.__subclasses__()}


def check_lineage(holdings: Holdings, ledger: Ledger, tally: Tally) -> None:
    for key, artifact in holdings.found.items():
        if key not in holdings.unsound:
            tally.collect(artifact.folder, _address_faults(artifact, holdings))
            tally.collect(artifact.folder, _summary_faults(artifact, holdings))
    for entry in ledger.entries:
        for identity, pin in (entry.get("pins") or {}).items():
            found = holdings.found.get(pin["key"])
            if not found or (found.manifest.get("identity"), found.sha256) != (identity, pin["sha256"]):
                state = "is not the one that it pins" if found else "is missing or damaged"
                tally.fault(f"{place_of(entry)}: the artifact artifacts/{pin['key']} {state}")
            if pin != ledger.pins[identity]:
                tally.fault(f"{place_of(entry)}: it pins another artifact for a step that was pinned before")


def settings_of(artifact: Artifact) -> Settings:
    """Settings that a later release added take their defaults, which no identity holds."""
    return _SETTINGS[artifact.manifest["kind"]].model_validate(artifact.settings)


def sealed_identity(artifact: Artifact, holdings: Holdings) -> str:
    """The identity that a test evaluation had in its protocol, before the test values could be hashed."""
    if part_of(artifact) == "test":
        return _identity(artifact, _addresses(artifact, holdings, "identity"), SEALED)
    inputs = {
        role: [
            sealed_identity(need, holdings) if part_of(need) == "test" else need.manifest["identity"]
            for need in needs
        ]
        for role, needs in holdings.inputs(artifact).items()
    }
    return _identity(artifact, inputs, artifact.manifest["data"])


def _identity(artifact: Artifact, inputs: dict[str, list[str]], data: str | None) -> str:
    settings = settings_of(artifact).model_dump(mode="json", exclude_defaults=True)
    return digest([artifact.manifest["kind"], settings, inputs, data])


def _addresses(artifact: Artifact, holdings: Holdings, name: str) -> dict[str, list[str]]:
    return {
        role: [need.manifest[name] for need in needs] for role, needs in holdings.inputs(artifact).items()
    }


def part_of(artifact: Artifact) -> str | None:
    return artifact.settings.get("part")


def needs_of(artifact: Artifact, holdings: Holdings) -> list[Artifact]:
    return [need for needs in holdings.inputs(artifact).values() for need in needs]


def _address_faults(artifact: Artifact, holdings: Holdings) -> Iterator[str]:
    manifest = artifact.manifest
    if manifest["identity"] != _identity(
        artifact, _addresses(artifact, holdings, "identity"), manifest["data"]
    ):
        yield "its identity does not follow from its settings, inputs and data"
    key = digest([manifest["identity"], manifest["version"], _addresses(artifact, holdings, "key")])
    if not key == artifact.key == artifact.folder.name:
        yield "its key does not follow from its identity, version and inputs"
    for need in (need for needs in manifest["inputs"].values() for need in needs):
        if holdings.artifact(need["key"]).content != need["content"]:
            yield f"it was built from other files than artifacts/{need['key']} now holds"


def _summary_faults(artifact: Artifact, holdings: Holdings) -> Iterator[str]:
    manifest, settings = artifact.manifest, settings_of(artifact)
    inherited = any(need.manifest["test_data_read"] for need in needs_of(artifact, holdings))
    if manifest["test_data_read"] != (inherited or part_of(artifact) == "test"):
        yield "`test_data_read` does not follow from its inputs"
    if inherited and manifest["kind"] != "evaluate":
        yield "it was built from test months, which only a final test's evaluations may read"
    for selector, checkpoint in artifact.summary.get("checkpoints", {}).items():
        if manifest["files"].get(checkpoint["file"]) != checkpoint["sha256"]:
            yield f"the hash of its `{selector}` checkpoint is not that of a file in it"
    if isinstance(settings, PowerSettings) and manifest["version"] == settings.version:
        pilot, other = (
            WindowStats.read(a.path("window_stats.parquet")) for a in holdings.inputs(artifact)["pilot"]
        )
        design = (
            settings.windows,
            settings.candidates,
            settings.thresholds,
            settings.bootstrap,
            settings.domain,
        )
        yield from disagreements(artifact.summary, asdict(power(pilot, other, *design)))
