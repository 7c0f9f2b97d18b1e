"""Comparisons must be fair, and nothing in them may have trained on the months that judge them."""

from collections.abc import Iterator

from studyspec.language.checks import Fault
from studyspec.language.checks.metrics import check_metric
from studyspec.language.checks.runs import factors
from studyspec.language.folds import issue_months
from studyspec.language.metrics import metrics_of
from studyspec.language.problems import Place, listed, suggest
from studyspec.language.schema.rules import Measure
from studyspec.language.study import (
    Comparison,
    Consultation,
    Diagnostic,
    OutsideRun,
    Run,
    Study,
    TrainedRun,
    trained_among,
)
from studyspec.language.windows import consultation_issues

_FEWEST = 3


def check_consultations(study: Study) -> Iterator[Fault]:
    yield from _thresholds(study)
    for consultation in study.consultations.values():
        for index, metric in enumerate(consultation.spec.diagnostics):
            yield from check_metric(metric, consultation.place / "diagnostics" / index, study, decides=False)
        yield from _conditions(consultation)
        for comparison in consultation.comparisons:
            if not any(ancestor.damaged for run in comparison.runs for ancestor in run.lineage()):
                yield from _fairness(comparison, consultation, study)
            elif not study.target and not study.scope.lost("store"):
                yield from _no_truth(comparison.place, study)
    for diagnostic in study.diagnostics:
        yield from () if diagnostic.damaged else _diagnostic(diagnostic, study)
    yield from _final_test(study)
    yield from _leaks(study)
    yield from _unconsulted_selection(study)


def _no_truth(place: Place, study: Study) -> Iterator[Fault]:
    if study.stores and not any(store.damaged or store.observed for store in study.stores):
        yield (
            place,
            "no store is observed, so there is no truth to compare with",
            "Add `allowed_use: observed`.",
        )


def _thresholds(study: Study) -> Iterator[Fault]:
    used = [pair.thresholds for c in study.consultations.values() for pair in c.comparisons]
    for scope in study.scope.family.values():
        for definition in scope.own("thresholds"):
            rule, place = definition.value, definition.place
            if scope is study.scope or any(rule is other for other in used):
                yield from _measure(rule.primary, place / "primary", study)
                for index, guard in enumerate(rule.guards):
                    yield from _measure(guard, place / "guards" / index, study)
                    if guard.key in [other.key for other in (rule.primary, *rule.guards[:index])]:
                        yield place / "guards" / index, f"`{guard.key}` is in this rule twice", "Keep one."


def _measure(measure: Measure, place: Place, study: Study) -> Iterator[Fault]:
    yield from check_metric(measure.metric, place / "metric", study)
    if measure.leads and not measure.leads[0] <= measure.leads[1] <= study.domain.horizon:
        fix = f"Write [first, last], up to the horizon of {study.domain.horizon}."
        yield place / "leads", "these leads are out of order, or are not forecast", fix


def _conditions(consultation: Consultation) -> Iterator[Fault]:
    earlier: list[str] = []
    for index, spec in enumerate(consultation.spec.comparisons):
        place = consultation.place / "comparisons" / index
        name = spec.name or f"{consultation.name}_{index + 1}"
        if name in earlier:
            yield place / "name", f"two comparisons are named `{name}`", "Rename one."
        if when := spec.when:
            given = {key for key, value in when if value is not None}
            if given not in ({"comparison", "outcome"}, {"diagnostic", "above"}):
                fix = "Write {comparison: NAME, outcome: OUTCOME} or {diagnostic: NAME, above: NUMBER}."
                yield place / "when", "this condition is incomplete", fix
            elif when.comparison and when.comparison not in earlier:
                fix = suggest(when.comparison, earlier, "Put it after the comparison that it depends on.")
                yield (
                    place / "when" / "comparison",
                    f"no earlier comparison is named `{when.comparison}`",
                    fix,
                )
            elif when.comparison and consultation.spec.exploratory:
                yield place / "when", "an exploratory consultation cannot branch", "Remove `when`."
        earlier.append(name)
    if consultation.spec.comparisons and all(spec.when for spec in consultation.spec.comparisons):
        yield consultation.place / "comparisons", "every comparison has a `when`", "Let one run always."


def _fairness(comparison: Comparison, consultation: Consultation, study: Study) -> Iterator[Fault]:
    place = comparison.place / "candidates"
    for index, run in enumerate(comparison.candidates):
        if _recipe(run) in map(_recipe, comparison.references):
            yield (
                place / index,
                f"`{run.name}` is compared with itself",
                "Name a reference that differs from it.",
            )
        if run.role == "twin":
            yield (
                place / index,
                f"`{run.name}` is a twin, which is never adopted",
                "Name its candidate instead.",
            )
        twinned = any(other.is_twin_of(run) for other in comparison.runs)
        if comparison.thresholds.must_beat_twin and not twinned:
            yield place / index, f"`{run.name}` must beat its twin, and has none", "Add one under `twins`."
    holdout = consultation.spec.split == "holdout"
    first = consultation.comparisons[0].references[0]
    for run in (*comparison.references, *comparison.candidates):
        yield from _index_only(run, comparison.thresholds.metrics, comparison.place)
        yield from _scorable(run, comparison.place, study, first if holdout else None)
    issued, split = consultation_issues(consultation, study), consultation.spec.split
    yield from _enough_windows(len(issued), split, consultation.place, study)
    for measure in comparison.thresholds.measures:
        if (
            measure.months
            and len(issued) > _FEWEST
            and (count := sum(map(measure.counts, issued))) <= _FEWEST
        ):
            cause = f"`{measure.key}` has {count} windows, too few for an interval"
            yield comparison.place, cause, "Name more months, or lengthen the split."


def _index_only(run: Run, metrics: tuple[str, ...], place: Place) -> Iterator[Fault]:
    if isinstance(run, OutsideRun) and not run.spec.gridded:
        own = [name for name, metric in metrics_of(run.domain).items() if metric.index == run.spec.index]
        for metric in (metric for metric in metrics if metric not in own):
            cause = f"`{run.name}` forecasts one index, so it has no `{metric}`"
            yield place, cause, f"Judge it by {listed(own[:3])}."


def _enough_windows(windows: int, split: str, place: Place, study: Study) -> Iterator[Fault]:
    if 0 < windows <= max(_FEWEST, study.bootstrap.block):
        cause = f"{split} has {windows} windows, too few for intervals with blocks of {study.bootstrap.block}"
        yield place, cause, "Lengthen the split, or shorten `bootstrap.block`."


def _recipe(run: Run) -> object:
    if not isinstance(run, TrainedRun):
        return run.spec if isinstance(run, OutsideRun) else run.name
    start = (run.parent and _recipe(run.parent), run.parent_selector, run.spec.weights)
    return factors(run), run.spec.steps, run.zero_inputs, start


def _scorable(run: Run, place: Place, study: Study, holdout_of: Run | None = None) -> Iterator[Fault]:
    """Whether the run forecasts the target or, given `holdout_of`, that run's held-out members."""
    truth = holdout_of.stores[0] if holdout_of else study.target
    if isinstance(run, TrainedRun) and (run.spec.task == "masked" or run.pooled):
        yield place, f"`{run.name}` does not forecast one store", "Compare a candidate that starts `from` it."
    elif holdout_of and not run.holdout:
        yield place, f"`{run.name}` has no held-out members", "Compare rungs whose store has a `holdout`."
    elif truth is None:
        yield from _no_truth(place, study)
    elif not run.stores[0].same_truth(truth):
        cause = f"`{run.name}` forecasts `{run.stores[0].name}` as fitted on {run.stores[0].train}"
        fix = f"Compared runs share their truth, here `{truth.name}` as fitted on {truth.train}, on one grid."
        yield place, cause, fix
    elif (run.domain.context, run.domain.horizon) != (study.domain.context, study.domain.horizon):
        yield place, f"`{run.name}` has another context or horizon", "Compared runs share their windows."
    elif not holdout_of and run.role == "rung" and not all(store.observed for store in run.stores):
        yield place, f"`{run.name}` reads a pretraining store", "Compare a candidate that starts `from` it."


def _diagnostic(diagnostic: Diagnostic, study: Study) -> Iterator[Fault]:
    place, runs = diagnostic.place, diagnostic.runs
    if "nino34" not in study.domain.scored_indices():
        yield place, "this diagnostic needs the Niño-3.4 box, which is not in the domain", "Remove it."
    if diagnostic.type == "distribution_shift":
        spec = study.spec.diagnostics[diagnostic.name]
        if (len(spec.simulated), len(spec.observed), len(runs)) != (2, 2, 0):
            fix = "Write `simulated: [TARGET, EXTRA]` and `observed: [TARGET, EXTRA]`."
            yield place, "a distribution shift compares two pairs of stores", fix
    elif diagnostic.stores or not all(map(_has_bands, runs)):
        yield place, "a band audit takes wavelet forecast networks with one input", "List those under `runs`."
    elif not all(run.stores[0].same_truth(runs[0].stores[0]) for run in runs) or not (runs or study.target):
        yield place, "a band audit needs one store", "List runs that share their input."
    elif any(
        ancestor.selects_on == "validation"
        for run in runs
        for ancestor in trained_among(run.lineage())
        if ancestor in study.runs
    ):
        yield place, "a diagnostic is training-only, and this run selects on validation", "Audit another run."


def _has_bands(run: Run) -> bool:
    return isinstance(run, TrainedRun) and bool(run.selects_on) and len(run.stores) == 1 and run.uses_wavelets


def _final_test(study: Study) -> Iterator[Fault]:
    if (final := study.spec.final_test) is None:
        return
    place = study.scope.document.at("final_test")
    if study.splits.test:
        yield from _enough_windows(
            len(issue_months(study.splits, study.domain, "test")), "test", place, study
        )
    elif not study.scope.setter("splits").document.is_damaged("splits"):
        yield place, "there is no test split", "Add `test` to `splits`."
    for index, metric in enumerate(final.metrics):
        yield from check_metric(metric, place / "metrics" / index, study, decides=False)
    if study.final_model and not study.final_model.damaged and final.model != "adopted":
        yield from _scorable(study.final_model, place / "model", study)
    for run in (run for run in study.final_references if not run.damaged):
        yield from _scorable(run, place / "references", study)


def _leaks(study: Study) -> Iterator[Fault]:
    """An inherited run was fitted under its own study's splits, which may differ from these."""
    seen = [(run, store) for run in trained_among(study.reached_runs()) for store in run.stores]
    for run, store in seen:
        if store.splits == study.splits or store.spec.simulated or (study.splits.folds and store.observed):
            continue
        fitted = store.train.hull(store.climatology)
        selected = store.splits.validation if run.selects_on == "validation" else None
        for verb, months, name in [
            ("trained", fitted, "validation"),
            ("trained", fitted, "test"),
            ("was selected", selected, "test"),
        ]:
            judging = getattr(study.splits, name)
            if months and judging and (shared := months.overlap(judging)):
                cause = f"`{run.id}` {verb} on {shared}, which is in this study's {name} split"
                yield study.scope.document.at("splits", name), cause, "Move the split, or drop that run."


def _unconsulted_selection(study: Study) -> Iterator[Fault]:
    """Only a consultation opens validation months, so a run that selects there must be in one."""
    if study.scope.problems or study.scope.lost("run"):
        return
    looking = [c for c in study.consultations.values() if c.spec.split == "validation"]
    consulted = {a for c in looking for pair in c.comparisons for run in pair.runs for a in run.lineage()}
    for run in trained_among(study.runs):
        if run.selects_on == "validation" and run not in consulted:
            cause = f"`{run.name}` selects on validation, and no consultation of this study includes it"
            yield run.place, cause, "Add it to a consultation, or select on `train_tail`."
