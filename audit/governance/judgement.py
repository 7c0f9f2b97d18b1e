"""A declaration applied to per-window records. `execute` and `verify` both decide through this."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import asdict, dataclass

from studyspec.audit.ledger.results import Judgement, Row, Ruling
from studyspec.audit.statistics.decisions import decide
from studyspec.audit.statistics.intervals import Difference, differences
from studyspec.audit.statistics.methods import Method
from studyspec.audit.statistics.records import WindowStats
from studyspec.language.metrics import metrics_of
from studyspec.language.schema.rules import OUTCOMES
from studyspec.plan.declaration import Declaration
from studyspec.plan.plan import PlannedComparison


@dataclass(frozen=True)
class Judge:
    declaration: Declaration
    method: Method
    stats: Mapping[str, Sequence[WindowStats]]
    """For each run that has been scored, one record for each seed."""
    post_hoc: Set[str] = frozenset()

    def walk(self, measure: Callable[[str], float]) -> Judgement | PlannedComparison:
        """The judgement, or else the first comparison that is reached and has not been scored.

        `measure` gives a diagnostic's value by its identity.
        """
        judgement = Judgement()
        for comparison in self.declaration.comparisons:
            if self.declaration.rehearsal or _applies(comparison, judgement, measure):
                if not self.stats.keys() >= set(comparison.runs):
                    return comparison
                for candidate in comparison.candidates:
                    judgement += self._contest(
                        comparison, candidate, _roles(comparison, self.declaration.diagnostics)
                    )
        return judgement

    def describe(self, metrics: Sequence[str]) -> Judgement:
        """Further metrics of the comparisons that were scored, with no ruling."""
        rows: list[Row] = []
        for comparison in (c for c in self.declaration.comparisons if self.stats.keys() >= set(c.runs)):
            roles = {m: role for m, role in _roles(comparison, metrics).items() if role == "diagnostic"}
            unruled = comparison.model_copy(update={"thresholds": None})
            for candidate in comparison.candidates if roles else ():
                rows += self._contest(unruled, candidate, roles).rows
        return Judgement(rows=tuple(row.model_copy(update={"added_afterwards": True}) for row in rows))

    def _contest(self, comparison: PlannedComparison, candidate: str, roles: Mapping[str, str]) -> Judgement:
        """One candidate against the reference, and against its twins."""

        def compare(ours: str, theirs: str, rivals: int = 1) -> dict[str, Difference]:
            adjusted = {metric: rivals for metric, role in roles.items() if role == "primary"}
            design = self.declaration.domain, self.declaration.bootstrap
            return differences(
                self.stats[ours], self.stats[theirs], list(roles), *design, adjusted, self.method
            )

        def rows(effect: str, ours: str, theirs: str, found: dict[str, Difference]) -> Iterator[Row]:
            names = {"comparison": comparison.name, "effect": effect, "candidate": ours, "reference": theirs}
            return (
                Row.model_validate(names | {"role": role} | asdict(found[m])) for m, role in roles.items()
            )

        reference, rivals = comparison.reference, sum(len(c.candidates) for c in self.declaration.comparisons)
        main = compare(candidate, reference, rivals)
        inputs = {twin: compare(candidate, twin) for twin in comparison.twins.get(candidate, ())}
        found = list(rows("candidate", candidate, reference, main))
        for twin in (twin for twin in inputs if twin != reference):
            found += rows("input", candidate, twin, inputs[twin])
            found += rows("lineage", twin, reference, compare(twin, reference))
        return Judgement(rows=tuple(found), rulings=tuple(self._rulings(comparison, candidate, main, inputs)))

    def _rulings(
        self,
        comparison: PlannedComparison,
        candidate: str,
        main: dict[str, Difference],
        inputs: dict[str, dict[str, Difference]],
    ) -> Iterator[Ruling]:
        if (rule := comparison.thresholds) is None:
            return
        declared, primary = self.declaration, main[rule.primary.metric]
        guards = [main[g.metric] for g in rule.guards]
        twins = [found[primary.metric] for found in inputs.values()]
        decision = decide(primary, guards, rule, declared.bootstrap.interval, declared.domain, twins)
        post_hoc = candidate in self.post_hoc
        direction = metrics_of(declared.domain)[primary.metric].direction
        held_back = decision.outcome in ("adopted", "too_small") and (post_hoc or declared.exploratory)
        yield Ruling(
            comparison=comparison.name,
            candidate=candidate,
            reference=comparison.reference,
            outcome="unresolved" if held_back else decision.outcome,
            reason=decision.reason,
            guard=decision.guard,
            outcome_by_rule=decision.outcome,
            post_hoc=post_hoc,
            merit=None if primary.candidate_value is None else direction * primary.candidate_value,
        )


def _roles(comparison: PlannedComparison, diagnostics: Sequence[str]) -> dict[str, str]:
    rule = comparison.thresholds
    ruled = (
        {rule.primary.metric: "primary"} | {guard.metric: "guard" for guard in rule.guards} if rule else {}
    )
    return ruled | {metric: "diagnostic" for metric in diagnostics if metric not in ruled}


def _applies(comparison: PlannedComparison, so_far: Judgement, measure: Callable[[str], float]) -> bool:
    if (when := comparison.when) is None:
        return True
    if when.diagnostic and when.above is not None:
        return measure(when.diagnostic) > when.above
    outcomes = [ruling.outcome for ruling in so_far.rulings if ruling.comparison == when.comparison]
    return min(outcomes, key=OUTCOMES.index, default=None) == when.outcome
