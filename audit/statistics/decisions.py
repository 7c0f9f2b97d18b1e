"""The rule that turns a candidate's differences from the reference into an outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from studyspec.audit.statistics.intervals import Difference
from studyspec.language.metrics import directions
from studyspec.language.schema.domain import Domain
from studyspec.language.schema.rules import Outcome, Thresholds


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    reason: str  # one plain sentence


def decide(
    primary: Difference,
    guards: Sequence[Difference],
    thresholds: Thresholds,
    interval: str,
    domain: Domain,
    against_twins: Sequence[Difference] = (),
) -> Decision:
    """The first outcome that applies. `against_twins` holds the primary's difference from each twin."""
    name, least = primary.metric, thresholds.primary.min_effect
    size = abs(primary.delta or 0.0)
    if primary.verdict == "worse":
        return Decision("worse", f"{name} is worse by {size:.3g}, and its interval excludes zero.")
    breaches = list(_breaches(guards, thresholds, domain))
    for guard, breach in breaches:
        if guard.verdict == "worse":
            return Decision("guard_failed", f"{breach}, and its interval excludes zero.")
    if primary.verdict is None:
        return Decision("unresolved", f"{name} or its interval is undefined.")
    if primary.verdict != "better":
        return Decision("unresolved", f"The interval for {name} includes zero.")
    gain = f"{name} is better by {size:.3g}"
    if doubt := _undefined_guard(guards, thresholds) or _twin_doubt(against_twins, thresholds):
        return Decision("unresolved", f"{gain}, but {doubt}.")
    if breaches and interval == "calibrated":  # a wide interval must not excuse harm
        return Decision("unresolved", f"{breaches[0][1]}, although {gain}.")
    if size < least:
        return Decision("too_small", f"{gain}, short of the minimum effect of {least:g}.")
    return Decision("adopted", f"{gain}, its interval excludes zero, and no guard failed.")


def _breaches(
    guards: Sequence[Difference], thresholds: Thresholds, domain: Domain
) -> Iterator[tuple[Difference, str]]:
    """The guards whose delta alone reaches their limit. No change is no harm, even at a limit of 0."""
    found, ways = {guard.metric: guard for guard in guards}, directions(domain)
    for rule in thresholds.guards:
        if (guard := found.get(rule.metric)) and guard.delta is not None:
            loss, limit = -ways[rule.metric] * guard.delta, rule.max_regression
            if loss > 0 and loss >= limit:
                yield guard, f"The guard {rule.metric} is worse by {loss:.3g} against a limit of {limit:g}"


def _undefined_guard(guards: Sequence[Difference], thresholds: Thresholds) -> str | None:
    judged = {guard.metric for guard in guards if guard.verdict is not None}
    missing = [rule.metric for rule in thresholds.guards if rule.metric not in judged]
    return f"the guard {missing[0]} is undefined" if missing else None


def _twin_doubt(against_twins: Sequence[Difference], thresholds: Thresholds) -> str | None:
    if not thresholds.must_beat_twin:
        return None
    if not against_twins:
        return "the rule requires beating a twin and the candidate has none"
    if any(twin.verdict != "better" for twin in against_twins):
        return "the candidate is not resolvably better than its twin"
    return None
