"""A trained network as the report reads it."""

from dataclasses import dataclass
from functools import cached_property

from studyspec.audit.artifacts import Artifact
from studyspec.audit.reports.subject import Subject
from studyspec.audit.results.evidence import tier_of
from studyspec.audit.results.record import RunRecord, StoreRecord
from studyspec.audit.results.training import curve

Curve = dict[int, float | None]


@dataclass(frozen=True)
class Trained:
    subject: Subject
    name: str
    artifact: Artifact
    run: RunRecord

    @property
    def selected_on(self) -> str:
        masked = self.artifact.settings["task"] == "masked"
        return "masked" if masked else str(self.artifact.summary["selection"]["split"])

    @property
    def stores(self) -> list[StoreRecord]:
        return [self.subject.record.stores[name] for name in self.run.inputs]

    @property
    def tier(self) -> str:
        return tier_of(self.selected_on, all(store.simulated for store in self.stores))

    @property
    def synthetic(self) -> bool:
        return all(store.synthetic for store in self.stores)

    def step(self, selector: str) -> int:
        return int(self.artifact.summary["checkpoints"][selector]["step"])

    @cached_property
    def curves(self) -> dict[tuple[str | None, str], Curve]:
        """By member, which is None for all of them pooled, and metric."""
        found: dict[tuple[str | None, str], Curve] = {}
        for row in curve(self.subject.evidence, self.name):
            found.setdefault((row["member"], row["metric"]), {})[row["step"]] = row["value"]
        return found


def trained_runs(subject: Subject) -> list[Trained]:
    """Every seed of every network that the spec still declares."""
    return [
        Trained(subject, name, artifact, run)
        for name, artifact in subject.evidence.models.items()
        if artifact.manifest["kind"] == "train" and (run := subject.record.runs.get(name.partition("#")[0]))
    ]
