"""Judging each consultation and final test again, from its declaration and the per-window records."""

from collections.abc import Iterator
from functools import cached_property

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.history import declaration_in
from studyspec.audit.governance.judgement import Scored, judge
from studyspec.audit.governance.ledger import Entry, Ledger
from studyspec.audit.governance.looks import post_hoc, weights_of
from studyspec.audit.governance.results import Judgement
from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.verification.chain import place_of
from studyspec.audit.verification.holdings import Holdings
from studyspec.audit.verification.lineage import sealed_identity, settings_of
from studyspec.audit.verification.tally import Tally, disagreements
from studyspec.errors import StudyError
from studyspec.hashing import Json
from studyspec.language.schema.runs import BUILT_IN_RUNS
from studyspec.plan.declaration import DeclaredComparison
from studyspec.plan.settings import EvaluateSettings

Faults = Iterator[str]


def check_conclusions(holdings: Holdings, ledger: Ledger, tally: Tally) -> None:
    for closing in ledger.find("concluded", "tested"):
        if declared := next(ledger.find("declared", "frozen", digest=closing.get("digest")), None):
            with tally.checking(place_of(closing)):
                tally.collect(place_of(closing), _Retrial(holdings, ledger, declared, closing).faults(tally))


class _Retrial:
    """Runs may have been renamed between the two entries, so they are matched by identity."""

    def __init__(self, holdings: Holdings, ledger: Ledger, declared: Entry, closing: Entry) -> None:
        self.holdings, self.ledger, self.declared, self.closing = holdings, ledger, declared, closing
        self.declaration = declaration_in(declared)
        self.evaluations = {
            name: list(map(holdings.artifact, keys)) for name, keys in closing["evaluations"].items()
        }
        self.identities = {
            name: tuple(map(self._identity, found)) for name, found in self.evaluations.items()
        }
        by_identity = {identities: name for name, identities in self.identities.items()}
        self.names = {
            then: then if self.identities.get(then) == run.evaluations else by_identity[run.evaluations]
            for then, run in self.declaration.runs.items()
            if run.evaluations in by_identity
        }
        """The closing entry's name for each declared run that it scored."""

    def faults(self, tally: Tally) -> Faults:
        declared = {self.identities[now]: then for then, now in self.names.items()}
        for name, identities in self.identities.items():
            if identities in declared:
                yield from (f"`{name}` {fault}" for fault in self._run_faults(name, declared[identities]))
            else:
                yield f"`{name}` was scored, but entry {self.declared.seq} does not declare it"
        stated = Judgement.model_validate(self.closing["judgement"])
        derived = judge(self.declaration, self._score, self._measure)
        yield from _differences(_claims(stated, {}), _claims(derived, self.names))
        if self.closing.kind == "concluded" and self.closing["outcome"] != derived.best.outcome:
            yield f"its outcome is {self.closing['outcome']}, but the evidence gives {derived.best.outcome}"
        for reason in sorted({r.reason for r in derived.rulings} - {r.reason for r in stated.rulings}):
            tally.note(f"{place_of(self.closing)} words a reason otherwise. Recomputed, it reads: {reason}")
        tally.checked.update(intervals=len(derived.rows), outcomes=len(derived.rulings))

    def _identity(self, evaluation: Artifact) -> str:
        tested = self.closing.kind == "tested"
        return sealed_identity(evaluation, self.holdings) if tested else evaluation.manifest["identity"]

    def _models(self, name: str) -> list[Artifact]:
        return [m for found in self.evaluations[name] for m in self.holdings.inputs(found).get("model", [])]

    def _checkpoints(self, name: str) -> list[str]:
        return [sha256 for model in self._models(name) for sha256 in weights_of(model)]

    def _run_faults(self, name: str, then: str) -> Faults:
        evaluations, run, stated = (
            self.evaluations[name],
            self.declaration.runs[then],
            self.closing["runs"][name],
        )
        identities = [found.manifest["identity"] for found in evaluations]
        pinned = [self.closing["pins"].get(identity, {}).get("key") for identity in identities]
        if stated["evaluations"] != identities or pinned != [found.key for found in evaluations]:
            yield "was judged on other evaluations than the entry pins"
        if not list(run.models) == stated["models"] == [m.manifest["identity"] for m in self._models(name)]:
            yield "was scored with another model than was declared"
        if self.closing["checkpoints"].get(name, []) != self._checkpoints(name):
            yield "was scored with another checkpoint than the entry names"
        if then in self.declaration.checkpoints and [self.declaration.checkpoints[then]] != self._checkpoints(
            name
        ):
            yield "was tested with another checkpoint than was frozen"
        if not all(self._is_as_declared(found, run.role == "built_in") for found in evaluations):
            yield "was scored in another role, or on other months, than was declared"

    def _is_as_declared(self, evaluation: Artifact, built_in: bool) -> bool:
        settings, declared = settings_of(evaluation), self.declaration
        assert isinstance(settings, EvaluateSettings)
        truth = self.holdings.inputs(evaluation)["scored"][0].settings
        found = (settings.domain, truth["months"], truth["simulated"])
        same_data = found == (declared.domain, str(declared.months), declared.simulated)
        same_role = settings.split == declared.split and (
            settings.forecaster in BUILT_IN_RUNS or not built_in
        )
        return same_role and (same_data or declared.split not in ("validation", "test"))

    @cached_property
    def _post_hoc(self) -> set[str]:
        checkpoints = {then: self._checkpoints(now) for then, now in self.names.items()}
        return post_hoc(self.ledger, self.declared.seq, self.declaration, checkpoints)

    def _score(self, comparison: DeclaredComparison) -> Scored:
        twins = (twin for twins in comparison.twins.values() for twin in twins)
        names = {comparison.reference, *comparison.candidates, *twins}
        if unscored := names.difference(self.names):
            raise StudyError(
                f"`{comparison.name}` was reached, but `{min(unscored)}` was not scored as declared"
            )
        stats = {
            name: [
                WindowStats.read(e.path("window_stats.parquet")) for e in self.evaluations[self.names[name]]
            ]
            for name in names
        }
        return Scored(stats, self._post_hoc)

    def _measure(self, identity: str) -> float:
        return float(self.holdings.artifact(self.ledger.pins[identity]["key"]).summary["value"])


def _claims(judgement: Judgement, names: dict[str, str]) -> dict[str, list[Json]]:
    """Each row and ruling under a title. Comparisons go by their order, which renaming keeps."""
    order = {name: at for at, name in enumerate(dict.fromkeys(row.comparison for row in judgement.rows), 1)}
    claims: dict[str, list[Json]] = {}
    for item in (*judgement.rows, *judgement.rulings):
        fields = item.model_dump(exclude={"reason"})
        ours, theirs = (names.get(name, name) for name in (fields.pop("candidate"), fields.pop("reference")))
        subject = f"{fields['metric']} ({fields['effect']} effect)" if "metric" in fields else "the ruling"
        title = f"{subject} of {ours} against {theirs} in comparison {order[fields.pop('comparison')]}"
        claims.setdefault(title, []).append(fields)
    return claims


def _differences(stated: dict[str, list[Json]], derived: dict[str, list[Json]]) -> Faults:
    for title in stated | derived:
        ours, theirs = stated.get(title, []), derived.get(title, [])
        if len(ours) != len(theirs):
            yield f"{title} is stated {len(ours)} times, and the declaration gives it {len(theirs)}"
        for pair in zip(ours, theirs, strict=False):
            yield from (f"{title}: {fault}" for fault in disagreements(*pair))
