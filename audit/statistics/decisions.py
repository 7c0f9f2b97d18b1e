"""The rule that turns a candidate's differences from the reference into an outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from studyspec.audit.ledger.results import Reason
from studyspec.audit.statistics.intervals import Difference
from studyspec.language.metrics import metrics_of
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Outcome, Primary, Thresholds
from studyspec.language.sufficiency import enough_windows

_OUTCOMES: dict[Reason, Outcome] = {
    "worse": "worse",
    "guard_failed": "guard_failed",
    "too_small": "too_small",
    "better": "adopted",
    "ruled_out": "ruled_out",
}


@dataclass(frozen=True)
class Decision:
    reason: Reason
    guard: str | None = None
    """The guard that the reason is about."""

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES.get(self.reason, "unresolved")


def decide(
    primary: Difference,
    guards: Sequence[Difference],
    thresholds: Thresholds,
    interval: str,
    domain: Domain,
    against_twins: Sequence[Difference] = (),
) -> Decision:
    """The first reason that applies. `against_twins` holds the primary's difference from each twin."""
    if primary.verdict == "worse":
        return Decision("worse")
    breaches = list(_breaches(guards, thresholds, domain))
    if failed := [guard for guard in breaches if guard.verdict == "worse"]:
        return Decision("guard_failed", failed[0].metric)
    if primary.verdict != "better":
        return Decision("undefined" if primary.verdict is None else "includes_zero")
    judged = {guard.metric for guard in guards if guard.verdict is not None}
    if undefined := [rule.key for rule in thresholds.guards if rule.key not in judged]:
        return Decision("guard_undefined", undefined[0])
    if thresholds.must_beat_twin and {twin.verdict for twin in against_twins} != {"better"}:
        return Decision("twin_not_beaten")
    if breaches and interval == "calibrated":  # a wide interval must not excuse harm
        return Decision("guard_in_doubt", breaches[0].metric)
    return Decision("too_small" if abs(primary.delta or 0.0) < thresholds.primary.min_effect else "better")


def refine(
    decision: Decision, primary: Difference, rule: Primary, direction: int, issued: Sequence[int]
) -> Decision:
    """What the interval's width and the number of windows add to a decision."""
    gains = [direction * end for end in (primary.low, primary.high) if end is not None]
    excluded = decision.reason == "includes_zero" and max(gains) < rule.min_effect
    if not enough_windows(issued):
        return (
            Decision("too_few_windows")
            if excluded or decision.reason in ("better", "too_small")
            else decision
        )
    return Decision("ruled_out") if excluded and rule.min_effect else decision


def _breaches(guards: Sequence[Difference], thresholds: Thresholds, domain: Domain) -> Iterator[Difference]:
    """The guards whose delta alone reaches their limit. No change is no harm, even at a limit of 0."""
    found, metrics = {guard.metric: guard for guard in guards}, metrics_of(domain)
    for rule in thresholds.guards:
        if (guard := found.get(rule.key)) and guard.delta is not None:
            loss = -metrics[rule.metric].direction * guard.delta
            if loss > 0 and loss >= rule.max_regression:
                yield guard
