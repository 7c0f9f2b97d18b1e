"""Folds must be well formed, and leave each run enough months in every one of them."""

from collections.abc import Iterator

from studyspec.language.checks import Fault
from studyspec.language.folds import folds_of
from studyspec.language.problems import Place
from studyspec.language.schema.domain import Folds, Splits
from studyspec.language.study import Study, trained_among
from studyspec.language.windows import fits_in

MAX_FOLDS = 100
_FEWEST_FITTED_MONTHS = 24


def check_folds(study: Study) -> Iterator[Fault]:
    splits, place = study.splits, study.scope.setter("splits").document.at("splits")
    faults = [*_settings(splits, place), *(_scheme(splits.folds, place / "folds") if splits.folds else ())]
    yield from faults
    if splits.folds and not faults:
        yield from list(_sizes(study, place)) or _runs(study)
        yield from () if splits.train else _without_train(study)


def _settings(splits: Splits, place: Place) -> Iterator[Fault]:
    if splits.train is None and not (splits.folds and splits.folds.scheme == "blocked"):
        yield place, "`train` is missing", "Add it. Only `blocked` folds can do without."
    if splits.development and not splits.folds:
        yield place / "development", "`development` would have no effect without `folds`", "Add `folds`."
    elif splits.development and not (splits.train and splits.train.covers(splits.development)):
        yield place / "development", "`development` is not inside `train`", "Name its later years."


def _scheme(folds: Folds, place: Place) -> Iterator[Fault]:
    if folds.scheme == "fixed" and folds.months:
        yield place / "months", "`months` would have no effect: `fixed` has one fold", "Remove it."
    if folds.scheme != "fixed" and not folds.months:
        yield place, "`months` is missing", "Say how many months of issue a fold has, such as `months: 24`."
    if folds.scheme != "blocked" and "gap" in folds.given():
        yield place / "gap", "`gap` would have no effect: only `blocked` folds have one", "Remove it."


def _sizes(study: Study, place: Place) -> Iterator[Fault]:
    folds = folds_of(study.splits, study.domain, "validation")
    if len(folds) > MAX_FOLDS:
        yield place / "folds", f"there are {len(folds)} folds, past {MAX_FOLDS}", "Raise `months`."
    if development := study.splits.development:
        if development.first == study.splits.earliest.first or len(development) <= study.domain.horizon:
            yield place / "development", "`development` leaves nothing to fit or to score", "Move its start."
        folds += folds_of(study.splits, study.domain, "development")
    for fold in folds:
        fitted = [month for stretch in fold.stretches for month in stretch]
        if len(fitted) < _FEWEST_FITTED_MONTHS or len({month % 12 for month in fitted}) < 12:
            cause = f"{fold} would be fitted on only {len(fitted)} months"
            yield (
                place / "folds",
                cause,
                "Give it at least two years: shorten the folds, or add train months.",
            )
            return


def _runs(study: Study) -> Iterator[Fault]:
    folds = folds_of(study.splits, study.domain, "validation")
    folds += folds_of(study.splits, study.domain, "development") if study.splits.development else ()
    for run in trained_among(study.reached_runs()):
        if any(ancestor.damaged for ancestor in run.lineage()):
            continue
        if run.selects_on == "validation":
            cause = f"`{run.name}` selects on validation, and each fold must choose its own checkpoint"
            yield run.at("select"), cause, "Select on `train_tail`."
        elif short := next((fold for fold in folds if not fits_in(run, fold)), None):
            cause = f"{short} leaves `{run.name}` too few unbroken months to train and to select on"
            yield run.at("select"), cause, "Lower `select: {months: N}`, or give the fold more months."


def _without_train(study: Study) -> Iterator[Fault]:
    fix = "Add a `train` split before the validation months."
    conditions = [pair.diagnostic for c in study.consultations.values() for pair in c.comparisons]
    for diagnostic in [*study.diagnostics, *filter(None, conditions)]:
        yield diagnostic.place, "a diagnostic reads train months, and there are none", fix
