"""All that a workspace knows of one study, under the study's present names. The database and the report
are both made from it.

A result that the spec has moved away from is kept, and its name gains `@` and its ledger entry's number.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.history import History, declaration_in
from studyspec.audit.governance.ledger import Entry, Ledger
from studyspec.audit.governance.results import Judgement
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.workspace import Workspace
from studyspec.language.checks.branches import FINAL_TEST
from studyspec.language.schema.domain import Domain
from studyspec.plan.declaration import Declaration, DeclaredRun
from studyspec.plan.plan import replicate_name

Tier = Literal["E1-TRAIN", "E2-SIM", "E3-VAL", "E4a-TEST", "E4b-TEST"]


def tier_of(split: str, simulated: bool, second_read: bool = False) -> Tier:
    """A number's tier follows from the data behind it."""
    if simulated:
        return "E2-SIM"
    if split == "test":
        return "E4b-TEST" if second_read else "E4a-TEST"
    return "E3-VAL" if split == "validation" else "E1-TRAIN"


@dataclass(frozen=True)
class Scoring:
    """One run's per-window records on one split."""

    run: str
    split: str
    tier: Tier
    artifact: Artifact

    @cached_property
    def stats(self) -> WindowStats:
        return WindowStats.read(self.artifact.path("window_stats.parquet"))

    @cached_property
    def domain(self) -> Domain:
        return Domain.model_validate(self.artifact.settings["domain"])


@dataclass(frozen=True)
class Result:
    """A concluded consultation, or a final test."""

    name: str
    current: bool
    """False once the spec no longer declares it."""
    tier: Tier
    declared: Entry
    closing: Entry
    declaration: Declaration
    names: dict[str, str]
    """The present name of each run that was scored, by its name in the declaration."""
    judgement: Judgement
    scorings: dict[str, Scoring]


class Evidence:
    def __init__(self, workspace: Workspace, ledger: Ledger, record: StudyRecord) -> None:
        self.workspace, self.ledger, self.record = workspace, ledger, record
        self.history = History(ledger, record.study)
        self._scorings: dict[tuple[str, str], Scoring] = {}
        self.models = {
            replicate_name(name, position): workspace.artifact(key)
            for name, run in record.runs.items()
            for position, key in enumerate(run.artifacts)
        }
        for score in record.scores:
            tier = tier_of(score.split, record.stores[score.store].simulated)
            self._scoring(score.run, score.store, score.split, tier, score.artifact)
        self.consultations = sorted(self._consultations(), key=lambda result: result.closing.seq)
        self.tests = [self._result(FINAL_TEST, entry, current=True) for entry in self.history.find("tested")]

    @property
    def scorings(self) -> list[Scoring]:
        return list(self._scorings.values())

    @property
    def results(self) -> list[Result]:
        return [*self.consultations, *self.tests]

    @property
    def amendments(self) -> list[Entry]:
        return list(self.history.find("amended"))

    def _consultations(self) -> Iterator[Result]:
        """Current ones first, so that they keep the plain names."""
        current = {consultation.digest: name for name, consultation in self.record.consultations.items()}
        for digest, name in current.items():
            if entry := self.ledger.last("concluded", digest=digest):
                yield self._result(name, entry, current=True)
        for entry in self.history.find("concluded"):
            if (
                entry["digest"] not in current
                and self._declared(entry)["declaration"]["split"] == "validation"
            ):
                yield self._result(f"{entry['consultation']}@{entry.seq}", entry, current=False)

    def _declared(self, closing: Entry) -> Entry:
        return next(self.ledger.find("declared", "frozen", digest=closing["digest"]))

    def _result(self, name: str, closing: Entry, *, current: bool) -> Result:
        declared, read = self._declared(closing), self.ledger.last("test_read", digest=closing["digest"])
        declaration = declaration_in(declared)
        tier = tier_of(declaration.split, declaration.simulated, bool(read and read["second"]))
        if name == FINAL_TEST and closing.seq != next(self.history.find("tested")).seq:
            name = f"{name}@{closing.seq}"
        names: dict[str, str] = {}
        scorings: dict[str, Scoring] = {}
        for then, keys in closing["evaluations"].items():
            run = DeclaredRun.model_validate(closing["runs"][then])
            now = self._present_name(then, run, closing.seq)
            for position, key in enumerate(keys):
                scoring = self._scoring(
                    replicate_name(now, position), closing.seq, declaration.split, tier, key
                )
                names.setdefault(then, scoring.run)
                scorings[scoring.run] = scoring
            for position, identity in enumerate(run.models):
                pinned = self.ledger.pins[identity]["key"]
                self.models.setdefault(replicate_name(names[then], position), self.workspace.artifact(pinned))
        judgement = _renamed(Judgement.model_validate(closing["judgement"]), names)
        return Result(name, current, tier, declared, closing, declaration, names, judgement, scorings)

    def _present_name(self, then: str, run: DeclaredRun, seq: int) -> str:
        if run.role == "built_in":
            return then
        same = [name for name, now in self.record.runs.items() if now.identities[0] == run.models[0]]
        if same:
            return then if then in same else same[0]
        return f"{then}@{seq}" if then in self.record.runs else then

    def _scoring(self, run: str, mark: object, split: str, tier: Tier, key: str) -> Scoring:
        """A name means one evaluation on each split; a further one gains `mark`."""
        taken = self._scorings.get((run, split))
        if taken and (taken.artifact.key, taken.tier) != (key, tier):
            marked = (s for s in self._scorings.values() if s.run.startswith(f"{run}@") and s.tier == tier)
            run = next((s.run for s in marked if s.artifact.key == key), f"{run}@{mark}")
        if (run, split) not in self._scorings:
            self._scorings[run, split] = Scoring(run, split, tier, self.workspace.artifact(key))
        return self._scorings[run, split]


def _renamed(judgement: Judgement, names: dict[str, str]) -> Judgement:
    fields = judgement.model_dump()
    for item in (*fields["rows"], *fields["rulings"]):
        item.update(candidate=names[item["candidate"]], reference=names[item["reference"]])
    return Judgement.model_validate(fields)
