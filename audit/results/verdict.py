"""What a study found, in plain words."""

from studyspec.audit.artifacts import Artifact
from studyspec.audit.governance.results import Row, Ruling
from studyspec.audit.results.evidence import Evidence, Result
from studyspec.language.schema.rules import Outcome

_SAYS: dict[Outcome, str] = {
    "adopted": "{candidate} is better than {reference}, and is adopted.",
    "too_small": "{candidate} is better than {reference}, but by too little to adopt.",
    "unresolved": "The evidence does not settle whether {candidate} should replace {reference}.",
    "guard_failed": "{candidate} fails a guard against {reference}, and is not adopted.",
    "worse": "{candidate} is worse than {reference}, and is not adopted.",
}


def verdict(evidence: Evidence) -> list[str]:
    """A line for each standing result, and one for what is still to come."""
    lines = [_consultation(result) for result in evidence.consultations if result.current]
    lines += [_test(result) for result in evidence.tests]
    if waiting := [name for name, c in evidence.record.consultations.items() if c.status == "next"]:
        lines.append(f"Not yet consulted: {', '.join(waiting)}.")
    lines = lines or ["This study has no consultation, so it has no verdict."]
    if evidence.record.rehearsal:
        lines.insert(0, "Rehearsal on synthetic data: none of these numbers is evidence.")
    elif synthetic := [name for name, store in evidence.record.stores.items() if store.synthetic]:
        lines.append(f"Synthetic data, from the built-in simulator: {', '.join(synthetic)}.")
    return lines


def headline(ruling: Ruling) -> str:
    return _SAYS[ruling.outcome].format(candidate=ruling.candidate, reference=ruling.reference)


def effect(row: Row, result: Result) -> str:
    """Such as `rmse differs by -0.012 (90% calibrated interval -0.031 to +0.008)`."""
    bootstrap = result.declaration.bootstrap
    if row.delta is None or row.low is None or row.high is None:
        return f"the difference in {row.metric} is undefined"
    interval = (
        f"{bootstrap.level * 100:g}% {bootstrap.interval} interval {_signed(row.low)} to {_signed(row.high)}"
    )
    return f"{row.metric} differs by {_signed(row.delta)} ({interval})"


def power_in_words(estimate: Artifact) -> str:
    design, found = estimate.settings, estimate.summary
    if found["false_adoption"] is None or found["detectable_effect"] is None:
        return "The train months give no interval for this metric, so its power cannot be estimated."
    metric, synthetic = design["thresholds"]["primary"]["metric"], estimate.manifest["synthetic"]
    return (
        f"With {design['windows']} windows, this design would adopt a candidate that is no better about "
        f"{found['false_adoption']:.0%} of the time. It detects a gain of {found['detectable_effect']:.3g} "
        f"in {metric} with 80% power, for runs as unlike as lim and persistence are on the "
        f"{'synthetic ' * synthetic}train months."
    )


def _consultation(result: Result) -> str:
    ruling = result.judgement.best
    found = effect(result.judgement.primary(ruling), result)
    return f"{_heading(result)} {ruling.outcome}. {headline(ruling)}\n  {found}. {ruling.reason}"


def _test(result: Result) -> str:
    rows = result.judgement.rows
    found = [f"Against {r.reference}, {effect(r, result)}: {r.verdict}." for r in rows if r.verdict]
    return "\n  ".join([f"{_heading(result)} {rows[0].candidate} was tested.", *found])


def _heading(result: Result) -> str:
    synthetic = any(scoring.artifact.manifest["synthetic"] for scoring in result.scorings.values())
    marks = [result.tier, *["synthetic"] * synthetic, *["exploratory"] * result.declaration.exploratory]
    return f"{result.name} ({', '.join(marks)}):"


def _signed(value: float) -> str:
    return f"{value:+.1e}" if 0 < abs(value) < 5e-4 else f"{value:+.4f}"
