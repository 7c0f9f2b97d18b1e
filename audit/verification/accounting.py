"""No artifact may have seen months that the ledger does not say it saw."""

from collections.abc import Iterator

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.ledger import Ledger
from studyspec.audit.verification.holdings import Holdings
from studyspec.audit.verification.lineage import needs_of, part_of, sealed_identity
from studyspec.audit.verification.tally import Tally
from studyspec.hashing import Json
from studyspec.months import Months


def check_accounts(holdings: Holdings, ledger: Ledger, tally: Tally) -> None:
    with tally.checking(ledger.path):
        permits = _Permits(holdings, ledger)
        for key, artifact in holdings.found.items():
            if key not in holdings.unsound:
                tally.collect(artifact.folder, permits.faults(artifact))


class _Permits:
    def __init__(self, holdings: Holdings, ledger: Ledger) -> None:
        self.holdings = holdings
        self.read = {month for entry in ledger.find("read") for month in entry.months}
        self.opened = {step for entry in ledger.find("scoring") for step in entry["steps"]}
        self.rehearsed = ledger.rehearsed
        self.declared = {
            step for entry in ledger.find("declared") for step in _evaluations(entry["declaration"])
        }
        closings = list(ledger.find("tested"))
        self.tested = {step for entry in closings for step in _evaluations(entry.fields)}
        self.tested_inputs = {identity for entry in closings for identity in entry["pins"]}
        unfinished = [
            entry["declaration"]
            for entry in ledger.find("frozen")
            if ledger.last("test_read", digest=entry["digest"])
            and not ledger.last("tested", digest=entry["digest"])
        ]
        self.testing = {step for protocol in unfinished for step in _evaluations(protocol)}
        self.test_months = {protocol["months"] for protocol in unfinished}

    def faults(self, artifact: Artifact) -> Iterator[str]:
        manifest = artifact.manifest
        if self.rehearsed and manifest["synthetic"]:
            return
        parts = set(map(part_of, [artifact, *needs_of(artifact, self.holdings)]))
        seen = [part for part in ("validation", "test") if part in parts]
        if not all(
            self._validates(artifact) if part == "validation" else self._tests(artifact) for part in seen
        ):
            yield f"`{manifest['label']}` read {' and '.join(seen)} months, unknown to the ledger"
        for months in manifest["observed_months"]["train"] if manifest["data"] else ():
            if not self.read.issuperset(Months.parse(months)):
                yield f"`{manifest['label']}` read {months}, and the ledger does not record it"

    def _validates(self, artifact: Artifact) -> bool:
        identity, scores = artifact.manifest["identity"], artifact.manifest["kind"] == "evaluate"
        return identity in self.opened and (identity in self.declared or not scores)

    def _tests(self, artifact: Artifact) -> bool:
        """A finished test pins all that it made. An unfinished one is known by its protocol."""
        identity = artifact.manifest["identity"]
        if part_of(artifact) == "test":
            return identity in self.tested_inputs or artifact.settings["months"] in self.test_months
        return identity in self.tested or sealed_identity(artifact, self.holdings) in self.testing


def _evaluations(holder: Json) -> Iterator[str]:
    return (step for run in holder["runs"].values() for step in run["evaluations"])
