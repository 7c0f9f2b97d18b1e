"""Comparisons must be fair, and nothing in them may have trained on the months that judge them."""

from collections.abc import Iterator

from studyspec.language.checks import IN_EIGHTS, Fault
from studyspec.language.checks.metrics import check_forecast_of, check_metric
from studyspec.language.checks.runs import factors
from studyspec.language.folds import folds_of, issue_months
from studyspec.language.metrics import metrics_of
from studyspec.language.problems import Place, suggest
from studyspec.language.schema.rules import Measure
from studyspec.language.study import (
    Comparison,
    Consultation,
    Diagnostic,
    EnsembleRun,
    OutsideRun,
    Run,
    Study,
    TrainedRun,
    trained_among,
)
from studyspec.language.windows import can_dress, consultation_issues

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
    yield from _ensembles(study)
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
    metric, last = metrics_of(study.domain).get(measure.metric), study.domain.horizon
    last = study.domain.scored_indices()[metric.index].last_lead(last) if metric and metric.index else last
    if measure.leads and not measure.leads[0] <= measure.leads[1] <= last:
        fix = f"Write [first, last], up to the horizon of {study.domain.horizon}"
        fix += "." if last == study.domain.horizon else ", less the month that a centred mean needs."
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
        yield from check_forecast_of(run, comparison.thresholds.metrics, comparison.place, study.domain)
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


def _enough_windows(windows: int, split: str, place: Place, study: Study) -> Iterator[Fault]:
    if 0 < windows <= max(_FEWEST, study.bootstrap.block):
        cause = f"{split} has {windows} windows, too few for intervals with blocks of {study.bootstrap.block}"
        yield place, cause, "Lengthen the split, or shorten `bootstrap.block`."


def _recipe(run: Run) -> object:
    if isinstance(run, EnsembleRun):
        return [_recipe(member) for member in run.members], run.dress
    if not isinstance(run, TrainedRun):
        return run.spec if isinstance(run, OutsideRun) else run.name
    start = (run.parent and _recipe(run.parent), run.parent_selector, run.spec.weights)
    return factors(run), run.spec.steps, run.zero_inputs, run.zero_series, start


def _scorable(run: Run, place: Place, study: Study, holdout_of: Run | None = None) -> Iterator[Fault]:
    """Whether the run forecasts the target or, given `holdout_of`, that run's held-out members."""
    truth = holdout_of.stores[0] if holdout_of else study.target
    if isinstance(run, TrainedRun) and not run.forecasts:
        yield place, f"`{run.name}` does not forecast one store", "Compare a candidate that starts `from` it."
    elif holdout_of and not run.holdout:
        yield place, f"`{run.name}` has no held-out members", "Compare rungs whose store has a `holdout`."
    elif truth is None:
        yield from _no_truth(place, study)
    elif not run.stores[0].same_truth(truth) and (holdout_of or not run.can_forecast(truth)):
        cause = f"`{run.name}` forecasts `{run.stores[0].name}` as fitted on {run.stores[0].train}"
        fix = f"Compared runs share their truth, here `{truth.name}` as fitted on {truth.train}, on one grid."
        fix += "" if holdout_of else " Put it first in `inputs`, or predict indices that both stores have."
        yield place, cause, fix
    elif (run.domain.context, run.domain.horizon) != (study.domain.context, study.domain.horizon):
        yield place, f"`{run.name}` has another context or horizon", "Compared runs share their windows."
    elif not holdout_of and run.role == "rung" and not all(store.observed for store in run.stores):
        yield place, f"`{run.name}` reads a pretraining store", "Compare a candidate that starts `from` it."


def _ensembles(study: Study) -> Iterator[Fault]:
    for run in (run for run in study.runs if isinstance(run, EnsembleRun)):
        if any(ancestor.damaged for ancestor in run.lineage()):
            continue
        for index, member in enumerate(run.members):
            yield from _scorable(member, run.at("of") / index, study)
            if isinstance(member, EnsembleRun):
                yield run.at("of") / index, f"`{member.name}` is an ensemble itself", "List its runs here."
        if any(member.indices for member in run.members) and not run.indices:
            yield run.at("of"), "these runs forecast no index in common", "Leave one out."
        yield from _dressing(run, study) if run.dress else ()


def _dressing(run: EnsembleRun, study: Study) -> Iterator[Fault]:
    for outer in folds_of(study.splits, study.domain, "validation") or [None]:
        if not can_dress(run, outer, study):
            cause = (
                f"{outer or 'train'} has too few months to fit `{run.name}` on two thirds and find its errors"
            )
            yield run.at("dress"), cause, "Give it more months, or lower `select: {months: N}`."
            return
    for member in (one for one in trained_among(run.lineage()) if one.selects_on == "validation"):
        yield run.at("dress"), f"`{member.name}` selects on validation", "Select on `train_tail`."


def _diagnostic(diagnostic: Diagnostic, study: Study) -> Iterator[Fault]:
    place, runs = diagnostic.place, diagnostic.runs
    if "nino34" not in study.domain.scored_indices():
        yield place, "this diagnostic needs the Niño-3.4 box, which is not in the domain", "Remove it."
    seen = (
        diagnostic.stores or [store for run in runs for store in run.stores] or filter(None, [study.target])
    )
    if not all(store.domain.in_eights for store in seen):
        yield place, "this diagnostic needs the wavelets of gridded stores", IN_EIGHTS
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
    is_wavelet = isinstance(run, TrainedRun) and run.forecasts and run.uses_wavelets
    return is_wavelet and len(run.stores) == 1 and not run.indices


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
    for index, metric in enumerate(study.final_metrics):
        yield from check_metric(metric, place / "metrics" / index, study, decides=False)
    if study.final_model and not study.final_model.damaged and final.model != "adopted":
        yield from _scorable(study.final_model, place / "model", study)
    for run in (run for run in study.final_references if not run.damaged):
        yield from _scorable(run, place / "references", study)


def _leaks(study: Study) -> Iterator[Fault]:
    """An inherited run was fitted under its own study's splits, which may differ from these."""
    seen = [(run, store) for run in trained_among(study.reached_runs()) for store in run.all_stores]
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
