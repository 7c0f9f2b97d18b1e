"""Weaknesses of a design that do not stop it from running. The report prints them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from studyspec.language.metrics import correlation, metrics_of
from studyspec.language.problems import Place, listed
from studyspec.language.study import (
    Comparison,
    Consultation,
    OutsideRun,
    Run,
    Store,
    Study,
    TrainedRun,
    trained_among,
)
from studyspec.language.sufficiency import enough_windows
from studyspec.language.windows import consultation_issues, selection_months
from studyspec.months import Months


@dataclass(frozen=True)
class Finding:
    rule: str
    message: str
    place: Place

    def __str__(self) -> str:
        return f"{self.place}: finding: {self.message}"


def findings(study: Study) -> list[Finding]:
    reached = study.reached_runs()
    runs = trained_among(reached)
    pairs = [(c, comparison) for c in study.consultations.values() for comparison in c.comparisons]
    found = [
        *(finding for pair in pairs for finding in _comparison(*pair)),
        *(finding for pair in pairs for finding in _few_windows(*pair, study)),
        *(finding for one in study.consultations.values() for finding in _weak_references(one)),
        *_later_years(study),
        *_months_between(study),
        *_selected_on_validation(runs),
        *(_unaudited(run) for run in reached if isinstance(run, OutsideRun)),
        *(finding for run in reached if isinstance(run, OutsideRun) for finding in _assumed_base(run)),
        *(finding for run in runs for finding in _run(run)),
        *_unscored_members(runs),
        *(finding for run in runs if run.stores for finding in _relatives(run.stores[0])),
        *_amendments(study),
    ]
    return list({finding.message: finding for finding in found}.values())


def _comparison(consultation: Consultation, comparison: Comparison) -> Iterator[Finding]:
    split = consultation.spec.split
    for run, reference in product(comparison.candidates, comparison.references):
        ours, theirs = _pretraining(run), _pretraining(reference)
        # Where one of them has none, pretraining is what the comparison asks about.
        if len(trained_among([run, reference])) == 2 and ours != theirs and ours and theirs:
            message = (
                f"`{run.name}` has {ours:,} pretraining steps and its reference `{reference.name}` has "
                f"{theirs:,}, so the comparison confounds the budget with whatever else differs."
            )
            yield Finding("unequal_pretraining", message, comparison.place)
        twinned = any(other.is_twin_of(run) for other in comparison.runs)
        if len(run.channels) > len(reference.channels) and run.role == "candidate" and not twinned:
            message = (
                f"`{run.name}` has an extra input and no twin, so the input's own effect is not measured."
            )
            yield Finding("no_twin", message, run.place)
    for zero in (run for run in comparison.runs if (run.role, run.name) == ("built_in", "zero")):
        known = metrics_of(zero.domain)
        for metric in (m for m in comparison.thresholds.metrics if known[m].formula is correlation):
            message = f"`zero` has no `{metric}`, so `{comparison.name}` can adopt no candidate."
            yield Finding("undefined_metric", message, comparison.place)
    for run in trained_among(comparison.runs):
        if split == "holdout" and run.selects_on == "holdout":
            message = (
                f"`{run.name}` is selected on the held-out members that also judge it, which flatters it."
            )
            yield Finding("selection_on_consulted_split", message, run.at("select"))


def _weak_references(consultation: Consultation) -> Iterator[Finding]:
    met: dict[Run, set[str]] = {}
    for comparison in consultation.comparisons if consultation.spends_budget else ():
        for run in comparison.candidates:
            met.setdefault(run, set()).update(reference.name for reference in comparison.references)
    if weak := [
        run.name
        for run, names in met.items()
        if names <= {"persistence", "zero"} and run.name != "seasonal_lim"
    ]:
        message = (
            f"`{consultation.name}` compares {listed(weak)} only with persistence or zero, which a simple "
            "linear model usually beats too. Add `seasonal_lim` to its `references`."
        )
        yield Finding("weak_reference", message, consultation.place)


def _few_windows(consultation: Consultation, comparison: Comparison, study: Study) -> Iterator[Finding]:
    issued = list(filter(comparison.thresholds.primary.counts, consultation_issues(consultation, study)))
    if not enough_windows(issued):
        message = (
            f"`{consultation.name}` has {len(issued)} windows, too few for its interval to hold its rate, "
            "so it can adopt no candidate. Judge more years, with `folds` if the record is short."
        )
        yield Finding("too_few_windows", message, consultation.place)


def _later_years(study: Study) -> Iterator[Finding]:
    if study.splits.folds and study.splits.folds.scheme == "blocked":
        message = "Blocked folds train on later years than they forecast, which no real forecast can."
        yield Finding("trained_on_later_years", message, study.scope.setter("splits").document.at("splits"))


def _months_between(study: Study) -> Iterator[Finding]:
    splits = study.splits
    if splits.folds and splits.train and splits.train.last + 1 < splits.validation.first:
        between = Months(splits.train.last + 1, splits.validation.first - 1)
        message = (
            f"The folds read months in {between}, between the splits, even under `--no-consult`. "
            "No study of the workspace can seal those afterwards."
        )
        yield Finding("months_between_splits", message, study.scope.setter("splits").document.at("splits"))


def _pretraining(run: Run) -> int:
    rungs = (ancestor for ancestor in trained_among(run.lineage()) if ancestor.role == "rung")
    return sum(rung.spec.steps for rung in rungs if not rung.is_estimator)


def _selected_on_validation(runs: list[TrainedRun]) -> Iterator[Finding]:
    by_reason: dict[str | None, list[TrainedRun]] = {}
    for run in (run for run in runs if run.selects_on == "validation"):
        by_reason.setdefault(run.spec.select.because, []).append(run)
    for because, alike in by_reason.items():
        message = (
            f"The steps of {listed(run.name for run in alike)} are selected on the validation months that "
            f"also judge them, which flatters the scores. Declared reason: {because}"
        )
        yield Finding("selection_on_consulted_split", message, alike[0].at("select"))


def _unaudited(run: OutsideRun) -> Finding:
    message = f"`{run.name}` is an outside forecast: its training could not be audited."
    return Finding("unknown_lineage", message, run.place)


def _assumed_base(run: OutsideRun) -> Iterator[Finding]:
    if run.spec.values == "anomalies" and not (run.spec.base or run.spec.debias):
        message = (
            f"`{run.name}` gives no `base`, so its anomalies are taken to have the same climatology and "
            "trend removed as the truth's."
        )
        yield Finding("assumed_base", message, run.place)


def _unscored_members(runs: list[TrainedRun]) -> Iterator[Finding]:
    """Masked and pooled runs hold members out for the sake of the runs that will start from them."""
    scoring = [run for run in runs if run.selects_on == "holdout" or run.forecasts]
    scored = {member for run in scoring for member in run.holdout}
    for run in runs:
        if unscored := [member for member in run.holdout if member not in scored]:
            message = f"No run of this study is scored on the held-out {listed(unscored)}."
            yield Finding("unscored_holdout", message, run.place)


def _run(run: TrainedRun) -> Iterator[Finding]:
    if run.spec.weights:
        message = f"`{run.name}` starts from imported weights, whose training could not be audited."
        yield Finding("unknown_lineage", message, run.at("weights"))
    if run.selects_on == "train_tail" and run.spec.steps and not run.stores[0].spec.simulated:
        tail = selection_months(run, run.stores[0])
        for ancestor in reversed(trained_among(run.lineage())[:-1]):
            if tail and any(_trained_on(ancestor, store, tail.first) for store in ancestor.stores):
                message = f"`{run.name}` is selected on {tail}, which also trained `{ancestor.name}`."
                yield Finding("lineage_overlap", message, run.place)
                break


def _trained_on(run: TrainedRun, store: Store, month: int) -> bool:
    """Whether the run trained on observed months from `month` on."""
    kept_out = selection_months(run, store)
    return not store.spec.simulated and (kept_out.first - 1 if kept_out else store.train.last) >= month


def _relatives(store: Store) -> Iterator[Finding]:
    members = store.spec.members if isinstance(store.spec.members, dict) else {}
    for name in filter(members.__contains__, store.spec.holdout):
        institution = members[name].institution
        kin = [n for n, m in members.items() if m.institution == institution and n not in store.spec.holdout]
        if institution and kin:
            message = f"The held-out {name} comes from {institution}, whose {' and '.join(kin)} trains."
            yield Finding("related_holdout", message, store.at("holdout"))


def _amendments(study: Study) -> Iterator[Finding]:
    for index, amendment in enumerate(study.spec.amendments):
        declared = study.consultations[amendment.after].branches[amendment.outcome]
        message = (
            f"If `{amendment.after}` ends `{amendment.outcome}`, the declared branch is `{declared}`, "
            f"and an amendment takes `{amendment.take}` instead."
        )
        yield Finding("branch_amended", message, study.scope.document.at("amendments", index))
