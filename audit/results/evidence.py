"""All that a workspace knows of one study, under its present names. The database and the report come from it.

A result that the spec has moved away from is kept, and its name gains `@` and its ledger entry's number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from studyspec.audit.governance.history import History
from studyspec.audit.governance.merges import merge_faults
from studyspec.audit.ledger import events
from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.ledger.results import Judgement
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.results.result import Result, RunScores, Tier, tier_of
from studyspec.audit.storage.artifacts import Artifact, Pin
from studyspec.audit.storage.workspace import Workspace
from studyspec.hashing import digest
from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS
from studyspec.language.study import FINAL_TEST
from studyspec.plan.settings import EvaluateSettings, ModelSettings
from studyspec.plan.steps import RunRef
from studyspec.plan.summaries import StoreSummary


class Evidence:
    def __init__(self, workspace: Workspace, ledger: Ledger, record: StudyRecord) -> None:
        self.workspace, self.ledger, self.record = workspace, ledger, record
        self.history, self.tree = History(ledger, record.study), record.tree(ledger)
        self._scores: dict[tuple[RunRef, str], dict[RunRef, RunScores]] = {}
        self.models = {
            RunRef(name, model.replicate, fold=model.fold): workspace.pinned(model.pin)
            for name, run in record.runs.items()
            for model in run.models
        }
        for score in record.scores:
            tier, folds = (
                tier_of(score.split, record.stores[score.store].simulated),
                self._artifacts(score.pins),
            )
            scores = RunScores(
                RunRef(score.run, score.replicate),
                score.split,
                tier,
                score.store,
                folds,
                folded=score.split == "development",
            )
            tail = folds[0].settings(EvaluateSettings).tail
            self._named(scores, score.store + ("" if tail == TRAIN_TAIL_MONTHS else f"-{tail}"))
        self.consultations = sorted(self._consultations(), key=lambda result: result.closing.number)
        self.tests = [
            self._result(f"{FINAL_TEST}@{entry.number}" if position else FINAL_TEST, entry, current=True)
            for position, entry in enumerate(self.history.find(events.Tested))
        ]

    @property
    def scores(self) -> list[RunScores]:
        return [one for namesakes in self._scores.values() for one in namesakes.values() if one.has_records]

    @property
    def results(self) -> list[Result]:
        return [*self.consultations, *self.tests]

    @property
    def amendments(self) -> list[events.Amended]:
        """A seal belongs to the study that wrote the splits, and binds those that use it."""
        used = {spec.study for spec in self.record.specs}
        found = self.ledger.find(events.Amended)
        return [e for e in found if e.study in self.history.names or (e.scope == "seal" and e.study in used)]

    @property
    def merge_faults(self) -> list[str]:
        return list(merge_faults(self.history, self.record.splits.test))

    def units(self, name: str, index: str | None = None) -> str:
        """Of a store's values, or of one of its series. Empty if its files state none."""
        store = self.record.stores[name]
        if (store.quantity == "sst" and not store.series) or store.synthetic:
            return "degC"
        summaries = (self.workspace.pinned(pin).summary(StoreSummary) for pin in store.artifacts.values())
        stated = (summary.series_units.get(index or "", summary.units) for summary in summaries)
        return next(filter(None, stated), "")

    def seed(self, run: RunRef) -> int | None:
        return self._seeds.get(replace(run, fold=None))

    @cached_property
    def _seeds(self) -> dict[RunRef, int]:
        found = {replace(ref, fold=None): model.manifest.settings for ref, model in self.models.items()}
        return {run: settings.seed for run, settings in found.items() if isinstance(settings, ModelSettings)}

    def stamp(self, *, prose: bool) -> str:
        """A hash of all that the database, or with `prose` the report, is made from."""
        indexed = {"study", "stores", "runs", "scores", "diagnostics", "case_studies"}
        record = self.record.model_dump(
            mode="json", exclude={"ledger_head"}, include=None if prose else indexed
        )
        names, withheld = [r.name for r in self.results], len(self.ledger.find(events.Withheld))
        return digest([record, self.ledger.head, withheld, names, len(self.scores)])

    def _consultations(self) -> Iterator[Result]:
        """Those that stand come first, so that they keep the plain names."""
        names = {digest: node.name for digest, node in self.history.registered.items() if node.binding}
        for name, node in self.tree.consultations.items():
            if node.split != "validation" or node.digest in names:
                names[node.digest] = name
        standing = [ended for digest in names if (ended := self.ledger.first(events.Concluded, digest))]
        yield from (self._result(names[ended.digest], ended, current=True) for ended in standing)
        for ended in self.history.find(events.Concluded):
            then = self.ledger.registrations[ended.digest][1]
            if then.binding and ended.hash not in (one.hash for one in standing):
                yield self._result(
                    f"{names.get(ended.digest, then.name)}@{ended.number}", ended, current=False
                )

    def _result(self, name: str, closing: events.Judged, *, current: bool) -> Result:
        declared, frozen = closing.declaration, self.ledger.first(events.Frozen, closing.digest)
        tier = tier_of(declared.split, declared.simulated, frozen is not None and self._is_second(closing))
        descriptions = self.ledger.stages(events.Described, closing.digest)
        runs: dict[tuple[str, ...], RunRef] = {}
        scores: dict[RunRef, RunScores] = {}
        for entry in (closing, *descriptions):
            for then in entry.evaluations:
                if (identities := entry.declaration.identities(then)) not in runs:
                    found = list(
                        self._replicates(entry, then, tier, descriptions, added=entry is not closing)
                    )
                    runs[identities] = found[0].run
                    scores |= {one.run: one for one in found}

        def renamed(entry: events.Judged) -> Judgement:
            return entry.judgement.renamed(
                {n: str(runs[entry.declaration.identities(n)]) for n in entry.evaluations}
            )

        judgement = renamed(closing)
        rows = [row for one in (judgement, *map(renamed, descriptions)) for row in one.rows]
        latest = {(r.comparison, r.effect, r.candidate, r.reference, r.key): r for r in rows}
        judgement = judgement.model_copy(update={"rows": tuple(latest.values())})
        registered = frozen or self.ledger.registrations[closing.digest][0]
        names = {then: runs[declared.identities(then)] for then in closing.evaluations}
        return Result(name, current, tier, registered, closing, descriptions, names, judgement, scores)

    def _is_second(self, tested: events.Judged) -> bool:
        """A merge can put another read of the same months before it."""
        read = self.ledger.first(events.TestRead, tested.digest)
        others = self.ledger.touching(tested.months, "tested", "read", "look") if tested.months else []
        return bool(read and read.second) or any(
            self.ledger.concurrent(e, tested) and e.number < tested.number for e in others
        )

    def _replicates(
        self,
        entry: events.Judged,
        then: str,
        tier: Tier,
        descriptions: Sequence[events.Described],
        *,
        added: bool,
    ) -> Iterator[RunScores]:
        declared, run = entry.declaration, self._present(entry, then)
        again = [
            other.evaluations[name]
            for other in descriptions
            if other is not entry
            and (name := other.declaration.name_of(declared.identities(then))) in other.evaluations
        ]
        for replicate, pins in enumerate(entry.evaluations[then]):
            folds, *later = (self._artifacts(one) for one in (pins, *(seeds[replicate] for seeds in again)))
            scores = RunScores(
                replace(run, replicate=replicate),
                declared.split,
                tier,
                self._store(folds[0]),
                folds,
                later,
                added,
                bool(declared.folds),
            )
            scores = self._named(scores, str(entry.number))
            by_key = {pin.key: pin for pin in entry.pins.values()}
            for number, evaluation in enumerate(folds, 1):
                for need in evaluation.manifest.inputs.get("model", ()):
                    model = self.workspace.pinned(by_key[need.key])
                    refitted = (
                        declared.folds and declared.split != "test" and model.manifest.kind != "outside"
                    )
                    self.models.setdefault(replace(scores.run, fold=number if refitted else None), model)
            yield scores

    def _present(self, entry: events.Judged, then: str) -> RunRef:
        run, known = entry.declaration.runs[then], self.record.runs
        same = [name for name, now in known.items() if now.identities[:1] == run.models[:1]]
        is_refit = entry.declaration.split == "test" and entry.declaration.folds
        if run.role == "built_in" or then in same or is_refit:
            return RunRef(then)
        return RunRef(same[0]) if same else RunRef(then, mark=str(entry.number) if then in known else None)

    def _named(self, scores: RunScores, mark: str) -> RunScores:
        """A name means one evaluation on each split. A further one is marked."""
        namesakes = self._scores.setdefault((replace(scores.run, mark=None), scores.split), {})
        same = (one for one in namesakes.values() if (one.tier, one.content) == (scores.tier, scores.content))
        if known := next(same, None):
            scores = known if len(known.later) >= len(scores.later) else replace(scores, run=known.run)
        elif scores.run in namesakes:
            scores = replace(scores, run=replace(scores.run, mark=mark))
        namesakes[scores.run] = scores
        return scores

    def _artifacts(self, pins: Sequence[Pin]) -> list[Artifact]:
        return list(map(self.workspace.pinned, pins))

    def _store(self, evaluation: Artifact) -> str | None:
        fit = evaluation.manifest.inputs["fit"][0].key
        names = (
            name
            for name, store in self.record.stores.items()
            if fit in (p.key for p in store.artifacts.values())
        )
        return next(names, self.record.target)
