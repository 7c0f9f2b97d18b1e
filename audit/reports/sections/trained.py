"""A trained network as the report reads it."""

from dataclasses import dataclass, replace
from functools import cached_property

from studyspec.audit.reports.context import ReportContext
from studyspec.audit.results.record import RunRecord, StoreRecord
from studyspec.audit.results.result import Tier, tier_of
from studyspec.audit.results.training import curve
from studyspec.audit.storage.artifacts import Artifact
from studyspec.plan.settings import TrainSettings
from studyspec.plan.steps import RunRef
from studyspec.plan.summaries import TrainSummary

Curve = dict[int, float | None]


@dataclass(frozen=True)
class Trained:
    context: ReportContext
    ref: RunRef
    run: RunRecord
    settings: TrainSettings
    summary: TrainSummary

    @property
    def name(self) -> str:
        return f"{self.ref}, fold {self.ref.fold}" if self.ref.fold else str(self.ref)

    @property
    def selected_on(self) -> str:
        return "masked" if self.settings.task == "masked" else self.summary.selection.split

    @property
    def stores(self) -> list[StoreRecord]:
        return [self.context.record.stores[name] for name in self.run.inputs]

    @property
    def tier(self) -> Tier:
        saw_validation = self.context.evidence.models[self.ref].manifest.observed_months["validation"]
        split = "validation" if saw_validation and self.ref.fold else self.selected_on
        return tier_of(split, all(store.simulated for store in self.stores))

    @property
    def synthetic(self) -> bool:
        return all(store.synthetic for store in self.stores)

    def step(self, selector: str) -> int:
        return self.summary.checkpoints[selector].step

    @cached_property
    def curves(self) -> dict[tuple[str | None, str], Curve]:
        """By member, which is None for all of them pooled, and metric."""
        found: dict[tuple[str | None, str], Curve] = {}
        for point in curve(self.context.evidence, self.ref):
            found.setdefault((point.member, point.metric), {})[point.step] = point.value
        return found


def _as_chosen(network: Artifact) -> TrainSettings:
    return network.settings(TrainSettings).with_option(network.summary(TrainSummary).chosen)


def trained_runs(context: ReportContext) -> list[Trained]:
    """Every seed of every network that the spec still declares. Of a hindcast's folds, the last."""
    last = {
        replace(ref, fold=None): ref for ref in sorted(context.evidence.models, key=lambda ref: ref.fold or 0)
    }
    return [
        Trained(context, ref, run, _as_chosen(artifact), artifact.summary(TrainSummary))
        for ref, artifact in context.evidence.models.items()
        if artifact.manifest.kind == "train" and not ref.mark and (run := context.record.runs.get(ref.name))
        if ref == last[replace(ref, fold=None)]
    ]
