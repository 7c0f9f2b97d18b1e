"""A declaration applied to per-window records. `execute` and `verify` both decide through this."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import asdict, dataclass

from studyspec.audit.governance.results import Judgement, Row, Ruling
from studyspec.audit.statistics.decisions import Decision, decide
from studyspec.audit.statistics.intervals import Difference, differences
from studyspec.audit.statistics.records import WindowStats
from studyspec.language.metrics import directions
from studyspec.language.schema.rules import OUTCOMES
from studyspec.plan.declaration import Declaration, DeclaredComparison

Stats = Mapping[str, Sequence[WindowStats]]


@dataclass(frozen=True)
class Scored:
    """Each run's records, one for each seed, and the runs that cannot be adopted."""

    stats: Stats
    post_hoc: Set[str]


def judge(
    declaration: Declaration, score: Callable[[DeclaredComparison], Scored], measure: Callable[[str], float]
) -> Judgement:
    """Walk the comparisons in order. `score` and `measure` are asked only for those that are reached."""
    judgement = Judgement()
    for comparison in declaration.comparisons:
        if _applies(comparison, judgement, measure) or declaration.rehearsal:
            scored = score(comparison)
            for candidate in comparison.candidates:
                judgement = _Contest(declaration, comparison, candidate, scored).added_to(judgement)
    return judgement


def _applies(comparison: DeclaredComparison, so_far: Judgement, measure: Callable[[str], float]) -> bool:
    if (when := comparison.when) is None:
        return True
    if when.diagnostic and when.above is not None:
        return measure(when.diagnostic) > when.above
    outcomes = [ruling.outcome for ruling in so_far.rulings if ruling.comparison == when.comparison]
    return min(outcomes, key=OUTCOMES.index, default=None) == when.outcome


@dataclass(frozen=True)
class _Contest:
    """One candidate against the reference, and against its twins."""

    declaration: Declaration
    comparison: DeclaredComparison
    candidate: str
    scored: Scored

    def added_to(self, judgement: Judgement) -> Judgement:
        rivals = sum(len(comparison.candidates) for comparison in self.declaration.comparisons)
        reference, twins = self.comparison.reference, self.comparison.twins.get(self.candidate, ())
        main = self._compare(self.candidate, reference, rivals)
        inputs = {twin: self._compare(self.candidate, twin) for twin in twins}
        rows = list(self._rows("candidate", self.candidate, reference, main))
        for twin in (twin for twin in twins if twin != reference):
            rows += self._rows("input", self.candidate, twin, inputs[twin])
            rows += self._rows("lineage", twin, reference, self._compare(twin, reference))
        rulings = self._rulings(main, list(inputs.values()))
        return Judgement(rows=(*judgement.rows, *rows), rulings=(*judgement.rulings, *rulings))

    @property
    def roles(self) -> dict[str, str]:
        rule = self.comparison.thresholds
        ruled = (
            {rule.primary.metric: "primary"} | {guard.metric: "guard" for guard in rule.guards}
            if rule
            else {}
        )
        return ruled | {
            metric: "diagnostic" for metric in self.declaration.diagnostics if metric not in ruled
        }

    def _compare(self, ours: str, theirs: str, rivals: int = 1) -> dict[str, Difference]:
        stats, declared = self.scored.stats, self.declaration
        adjusted = {metric: rivals for metric, role in self.roles.items() if role == "primary"}
        return differences(
            stats[ours], stats[theirs], list(self.roles), declared.domain, declared.bootstrap, adjusted
        )

    def _rows(self, effect: str, ours: str, theirs: str, found: dict[str, Difference]) -> Iterator[Row]:
        names = {"comparison": self.comparison.name, "effect": effect, "candidate": ours, "reference": theirs}
        for metric, role in self.roles.items():
            yield Row.model_validate(names | {"role": role} | asdict(found[metric]))

    def _rulings(self, main: dict[str, Difference], inputs: list[dict[str, Difference]]) -> Iterator[Ruling]:
        if (rule := self.comparison.thresholds) is None:
            return
        declared, primary = self.declaration, main[rule.primary.metric]
        guards, twins = [main[g.metric] for g in rule.guards], [found[primary.metric] for found in inputs]
        by_rule = decide(primary, guards, rule, declared.bootstrap.interval, declared.domain, twins)
        decision = self._capped(by_rule)
        way = directions(declared.domain)[primary.metric]
        yield Ruling(
            comparison=self.comparison.name,
            candidate=self.candidate,
            reference=self.comparison.reference,
            outcome=decision.outcome,
            reason=decision.reason,
            outcome_by_rule=by_rule.outcome,
            post_hoc=self.candidate in self.scored.post_hoc,
            merit=None if primary.candidate_value is None else way * primary.candidate_value,
        )

    def _capped(self, decision: Decision) -> Decision:
        if decision.outcome not in ("adopted", "too_small"):
            return decision
        if self.declaration.exploratory:
            return Decision("unresolved", f"{decision.reason} But an exploratory look cannot adopt.")
        if self.candidate in self.scored.post_hoc:
            seen = "But it is post hoc: it was scored on these months before this declaration."
            return Decision("unresolved", f"{decision.reason} {seen}")
        return decision
