"""A declaration applied to per-window records. `execute` and `verify` both decide through this."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from studyspec.audit.ledger.results import Judgement, Row, Ruling
from studyspec.audit.statistics.decisions import decide, refine
from studyspec.audit.statistics.intervals import Difference, differences
from studyspec.audit.statistics.methods import Method
from studyspec.audit.statistics.records import WindowStats
from studyspec.language.metrics import metrics_of
from studyspec.language.schema.rules import OUTCOMES, Condition, Measure
from studyspec.months import parse_month
from studyspec.plan.declaration import Declaration
from studyspec.plan.plan import PlannedComparison

Roles = Mapping[Measure, str]
Differences = dict[str, Difference]
"""By the key of a measure."""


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
            if self.declaration.rehearsal or self._applies(comparison, judgement, measure):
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

    def _contest(self, comparison: PlannedComparison, candidate: str, roles: Roles) -> Judgement:
        """One candidate against each reference, and against its twins."""

        def rows(effect: str, ours: str, theirs: str, found: Differences) -> Iterator[Row]:
            names = {"comparison": comparison.name, "effect": effect, "candidate": ours, "reference": theirs}
            for measure, role in roles.items():
                which = measure.model_dump(include=set(Measure.model_fields))
                yield Row.model_validate(names | {"role": role} | vars(found[measure.key]) | which)

        count = rivals(self.declaration, self.method)
        main = {
            name: self._compare(comparison, candidate, name, roles, count) for name in comparison.references
        }
        inputs = {
            twin: self._compare(comparison, candidate, twin, roles)
            for twin in comparison.twins.get(candidate, ())
        }
        found = [row for name in main for row in rows("candidate", candidate, name, main[name])]
        for twin in (twin for twin in inputs if twin not in main):
            found += rows("input", candidate, twin, inputs[twin])
            found += rows(
                "lineage",
                twin,
                comparison.reference,
                self._compare(comparison, twin, comparison.reference, roles),
            )
        rulings = [
            self._ruling(comparison, candidate, *pair, inputs)
            for pair in main.items()
            if comparison.thresholds
        ]
        worst = sorted(rulings, key=lambda ruling: -OUTCOMES.index(ruling.outcome_by_rule))[:1]
        return Judgement(rows=tuple(found), rulings=tuple(worst))

    def _compare(
        self, comparison: PlannedComparison, ours: str, theirs: str, roles: Roles, rivals: int = 1
    ) -> Differences:
        """Metrics of the same forecasts share their resamples."""
        found: Differences = {}
        design = self.declaration.domain, self.declaration.bootstrap
        for scope, first in {measure.scope: measure for measure in roles}.items():
            own = {measure.metric: role for measure, role in roles.items() if measure.scope == scope}
            adjusted = {metric: rivals for metric, role in own.items() if role == "primary"}
            candidate, reference = (
                [seed.where(first.counts) for seed in self.stats[run]] for run in (ours, theirs)
            )
            others = [
                self.stats[run][0].where(first.counts) for run in comparison.runs if run not in (ours, theirs)
            ]
            alike = differences(
                candidate, reference, list(own), *design, adjusted, self.method, first.leads, others
            )
            found |= {metric + scope: replace(one, metric=metric + scope) for metric, one in alike.items()}
        return found

    def _ruling(
        self,
        comparison: PlannedComparison,
        candidate: str,
        reference: str,
        main: Differences,
        inputs: Mapping[str, Differences],
    ) -> Ruling:
        declared, rule = self.declaration, comparison.thresholds
        assert rule
        primary, direction = (
            main[rule.primary.key],
            metrics_of(declared.domain)[rule.primary.metric].direction,
        )
        guards, twins = [main[g.key] for g in rule.guards], [one[primary.metric] for one in inputs.values()]
        decision = decide(primary, guards, rule, declared.bootstrap.interval, declared.domain, twins)
        if self.method.rules_out:
            issued = list(filter(rule.primary.counts, map(parse_month, self.stats[candidate][0].issued)))
            decision = refine(
                decision,
                primary,
                rule.primary,
                direction,
                primary.shared.months if primary.shared else issued,
            )
        post_hoc = candidate in self.post_hoc
        held_back = decision.outcome in ("adopted", "too_small") and (post_hoc or declared.exploratory)
        return Ruling(
            comparison=comparison.name,
            candidate=candidate,
            reference=reference,
            outcome="unresolved" if held_back else decision.outcome,
            reason=decision.reason,
            guard=decision.guard,
            outcome_by_rule=decision.outcome,
            post_hoc=post_hoc,
            merit=None if primary.candidate_value is None else direction * primary.candidate_value,
        )

    def _applies(
        self, comparison: PlannedComparison, so_far: Judgement, measure: Callable[[str], float]
    ) -> bool:
        """`ruled_out` counts as `unresolved`, unless a condition names it."""
        if (when := comparison.when) is None:
            return True
        if when.diagnostic and when.above is not None:
            return measure(when.diagnostic) > when.above
        outcomes = [ruling.outcome for ruling in so_far.rulings if ruling.comparison == when.comparison]
        best, named = (
            min(outcomes, key=OUTCOMES.index, default=None),
            [c.when for c in self.declaration.comparisons],
        )
        if best == "ruled_out" and Condition(comparison=when.comparison, outcome=best) not in named:
            best = "unresolved"
        return best == when.outcome


def rivals(declared: Declaration, method: Method) -> int:
    """How many candidates the calibrated interval of a primary is widened for."""
    candidates = [name for comparison in declared.comparisons for name in comparison.candidates]
    return len(set(candidates) if method.rivals_are_distinct else candidates)


def _roles(comparison: PlannedComparison, diagnostics: Sequence[str]) -> dict[Measure, str]:
    measures = comparison.thresholds.measures if comparison.thresholds else ()
    ruled = {measure: "guard" if position else "primary" for position, measure in enumerate(measures)}
    keys = [measure.key for measure in measures]
    return ruled | {Measure(metric=metric): "diagnostic" for metric in diagnostics if metric not in keys}
