"""What a study found, in plain words."""

from collections.abc import Callable, Iterable, Iterator
from statistics import fmean

from studyspec.audit.ledger.results import Reason, Row, Ruling
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.result import Result
from studyspec.audit.statistics.scores import scores
from studyspec.audit.storage.artifacts import Artifact
from studyspec.language.schema.rules import Outcome, Thresholds
from studyspec.plan.settings import PowerSettings
from studyspec.plan.summaries import PowerSummary

Label = Callable[[str], str]
"""How to write a metric's name."""

_SAYS: dict[Outcome, str] = {
    "adopted": "{candidate} is better than {reference}, and is adopted.",
    "too_small": "{candidate} is better than {reference}, but by too little to adopt.",
    "unresolved": "The evidence does not settle whether {candidate} should replace {reference}.",
    "ruled_out": "{candidate} has no gain over {reference} that would matter, and is not adopted.",
    "guard_failed": "{candidate} fails a guard against {reference}, and is not adopted.",
    "worse": "{candidate} is worse than {reference}, and is not adopted.",
}
_GAIN = "{metric} is better by {size:.3g}"
_BREACH = "The guard {guard} is worse by {loss:.3g} against a limit of {limit:g}"
_REASONS: dict[Reason, str] = {
    "worse": "{metric} is worse by {size:.3g}, and its interval excludes zero.",
    "guard_failed": _BREACH + ", and its interval excludes zero.",
    "undefined": "{metric} or its interval is undefined.",
    "includes_zero": "The interval for {metric} includes zero.",
    "too_few_windows": "There are too few windows for the interval of {metric} to be trusted.",
    "ruled_out": "The interval for {metric} rules out a gain as large as the minimum effect of {least:g}.",
    "guard_undefined": _GAIN + ", but the guard {guard} is undefined.",
    "twin_not_beaten": _GAIN + ", but the candidate is not resolvably better than its twin.",
    "guard_in_doubt": f"{_BREACH}, although {_GAIN}.",
    "too_small": _GAIN + ", short of the minimum effect of {least:g}.",
    "better": _GAIN + ", its interval excludes zero, and no guard failed.",
}
_UNLOOKED = {
    "development": "Development folds inside the train months",
    "train_tail": "The last train months, which also choose the checkpoints",
}
_EXPLORATORY = "But an exploratory look cannot adopt."
_POST_HOC = (
    "But it is post hoc: it, or a run with nearly the same forecasts, was scored on these months before."
)


def verdict(evidence: Evidence) -> list[str]:
    """A line for each comparison that the study ever made, and for what is still to come."""
    lines = [
        _ruling(result, ruling) for result in evidence.consultations for ruling in result.judgement.rulings
    ]
    lines += [_test(result) for result in evidence.tests]
    lines += _development(evidence)
    if waiting := evidence.tree.waiting:
        lines.append(f"Not yet consulted: {', '.join(waiting)}.")
    lines = (lines or ["This study has no consultation, so it has no verdict."]) + list(evidence.merge_faults)
    if evidence.record.rehearsal:
        lines.insert(0, "Rehearsal on synthetic data: none of these numbers is evidence.")
    elif synthetic := [name for name, store in evidence.record.stores.items() if store.synthetic]:
        lines.append(f"Synthetic data, from the built-in simulator: {', '.join(synthetic)}.")
    return lines


def _headline(ruling: Ruling, result: Result) -> str:
    """An adoption names every reference. Any other outcome names the one that stood in its way."""
    everyone = [row.reference for row in result.judgement.primaries(ruling)]
    *others, last = everyone if ruling.outcome == "adopted" else [ruling.reference]
    references = f"{', '.join(others)} and {last}" if others else last
    return _SAYS[ruling.outcome].format(candidate=ruling.candidate, reference=references)


def thresholds_of(result: Result, comparison: str) -> Thresholds | None:
    return next(pair.thresholds for pair in result.declaration.comparisons if pair.name == comparison)


def reason(ruling: Ruling, result: Result, label: Label = str) -> str:
    rule = thresholds_of(result, ruling.comparison)
    deltas = {r.key: r.delta for r in result.judgement.rows_of(ruling)}
    assert rule
    guard = next((guard for guard in rule.guards if guard.key == ruling.guard), None)
    sentence = _REASONS[ruling.reason].format(
        metric=label(rule.primary.metric) + rule.primary.scope,
        size=abs(deltas[rule.primary.key] or 0),
        least=rule.primary.min_effect,
        guard=guard and label(guard.metric) + guard.scope,
        loss=abs(deltas.get(ruling.guard or "") or 0),
        limit=guard and guard.max_regression,
    )
    if ruling.outcome == ruling.outcome_by_rule:
        return sentence
    return f"{sentence} {_EXPLORATORY if result.declaration.exploratory else _POST_HOC}"


def power_in_words(estimate: Artifact, label: Label = str) -> str:
    design, found = estimate.settings(PowerSettings), estimate.summary(PowerSummary)
    if found.false_adoption is None:
        return "The train months give no interval for this metric, so its power cannot be estimated."
    rule, windows = design.thresholds.primary, design.counted or design.windows
    months = "synthetic train months" if estimate.manifest.synthetic else "train months"
    runs = f"for runs as unlike as lim and persistence are on the {months}"
    text, caveat = f"With {windows} windows, this design has too few to adopt any candidate.", f", {runs}"
    if found.detectable_effect is not None:
        caveat = ""
        text = (
            f"With {windows} windows, this design would adopt a candidate that is no better about "
            f"{found.false_adoption:.0%} of the time. It detects a gain of {found.detectable_effect:.3g} in "
            f"{label(rule.metric)}{rule.scope} with 80% power, {runs}."
        )
    if (years := found.years_needed) is None:
        return text
    length = f"about {float(f'{years:.2g}'):.0f}" if years <= 1000 else "over 1,000"
    return (
        f"{text} Telling the minimum effect of {rule.min_effect:g} from no gain, four times in five, takes "
        f"{length} years of forecasts{caveat}."
    )


def marks(result: Result) -> list[str]:
    applies = {"exploratory": result.declaration.exploratory, "superseded": not result.current}
    return [mark for mark in applies if applies[mark]]


def _ruling(result: Result, ruling: Ruling) -> str:
    rows, why = result.judgement.primaries(ruling), reason(ruling, result)
    found = [f"{_effect(rows[0], result)}. {why}"] if len(rows) == 1 else [*_against(rows, result)]
    found += [why] if len(rows) > 1 and _needs_a_reason(ruling) else []
    which = ruling.comparison if len(result.declaration.comparisons) > 1 else None
    return "\n  ".join([f"{_heading(result, which)} {ruling.outcome}. {_headline(ruling, result)}", *found])


def _needs_a_reason(ruling: Ruling) -> bool:
    """False where the intervals say it all."""
    return ruling.outcome != ruling.outcome_by_rule or ruling.reason not in (
        "better",
        "worse",
        "includes_zero",
    )


def _against(rows: Iterable[Row], result: Result) -> Iterator[str]:
    return (f"Against {r.reference}, {_effect(r, result)}: {r.verdict}." for r in rows if r.verdict)


def _development(evidence: Evidence) -> Iterator[str]:
    """Until a look is taken, these are the scores to go by."""
    if evidence.consultations and not evidence.tree.waiting:
        return
    split = "development" if evidence.record.splits.folds else "train_tail"
    groups: dict[str, dict[str, list[dict[str, float | None]]]] = {}
    for one in (one for one in evidence.scores if one.split == split):
        heading = f"{_UNLOOKED[split]} ({one.tier}, {len(one.stats.issued)} windows):"
        groups.setdefault(heading, {}).setdefault(one.run.name, []).append(scores(one.stats, one.domain))
    indices = [*evidence.record.domain.scored_indices()][:3]
    for heading, runs in groups.items():
        yield heading
        for name, seeds in runs.items():
            yield f"  {name}: {', '.join(_means(seeds, ['rmse', 'acc', *(f'{i}_corr' for i in indices)]))}"


def _means(seeds: list[dict[str, float | None]], metrics: list[str]) -> Iterator[str]:
    for metric in metrics:
        if len(values := [value for seed in seeds if (value := seed.get(metric)) is not None]) == len(seeds):
            yield f"{metric} {fmean(values):.4f}"


def _test(result: Result) -> str:
    rows = result.judgement.rows
    return "\n  ".join([f"{_heading(result)} {rows[0].candidate} was tested.", *_against(rows, result)])


def _effect(row: Row, result: Result) -> str:
    """Such as `rmse differs by -0.012 (90% calibrated interval -0.031 to +0.008)`."""
    bootstrap = result.declaration.bootstrap
    if row.delta is None or row.low is None or row.high is None:
        return f"the difference in {row.key} is undefined"
    level = f"{result.level(row) * 100:.4g}%"
    interval = f"{level} {bootstrap.interval} interval {_signed(row.low)} to {_signed(row.high)}"
    shared = f" on {row.shared}" if result.shared(row) else ""
    return f"{row.key} differs by {_signed(row.delta)} ({interval}){shared}"


def _heading(result: Result, comparison: str | None = None) -> str:
    synthetic = (
        ["synthetic"] if any(one.artifact.manifest.synthetic for one in result.scores.values()) else []
    )
    name = f"{result.name}, {comparison}" if comparison else result.name
    return f"{name} ({', '.join([result.tier, *synthetic, *marks(result)])}):"


def _signed(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:+.4g}"
    return f"{value:+.1e}" if 0 < abs(value) < 5e-4 else f"{value:+.4f}"
