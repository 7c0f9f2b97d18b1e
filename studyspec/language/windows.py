"""How many windows a run has, worked out from the spec alone."""

from studyspec.language.folds import Fold, error_fold, issue_months
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.study import Consultation, Run, Store, Study, TrainedRun, trained_among
from studyspec.months import Months, last_unbroken, stretches

_UNKNOWN_MEMBERS = 12


def member_count(spec: StoreSpec) -> int:
    """A glob's members are guessed."""
    return len(spec.member_names() or range(_UNKNOWN_MEMBERS))


def selection_months(run: TrainedRun, store: Store) -> Months | None:
    """The end of the store's train months that the run selects on, and so does not train on."""
    if run.spec.task == "masked":
        return last_unbroken(store.stretches, run.domain.masked_tail(store.train))
    return last_unbroken(store.stretches, run.spec.select.months) if run.selects_on == "train_tail" else None


def training_windows(run: TrainedRun, store: Store) -> int:
    """The training windows of each member of one of the run's stores."""
    left = stretches(store.train, [*store.without, *filter(None, [selection_months(run, store)])])
    return sum(max(0, len(stretch) - _length(run) + 1) for stretch in left)


def selection_windows(run: TrainedRun, store: Store) -> int:
    """The windows of each member that it selects on."""
    if run.selects_on == "validation":
        return len(issue_months(store.splits, run.domain, "validation"))
    return len(selection_months(run, store) or store.train) - _length(run) + 1


def consultation_issues(consultation: Consultation, study: Study) -> range:
    """The months of issue that it judges."""
    if consultation.spec.split == "validation":
        return issue_months(study.splits, study.domain, "validation")
    months, domain = consultation.comparisons[0].references[0].stores[0].train, study.domain
    return range(months.first + domain.context - 1, months.last - domain.horizon + 1)


def fits_in(run: Run, fold: Fold) -> bool:
    """Whether the fold leaves the run and its ancestors something to train and to select on."""
    cut = [(one, store.in_fold(fold)) for one in trained_among(run.lineage()) for store in one.stores]
    return all(
        store.stretches and training_windows(one, store) and selection_windows(one, store) > 1
        for one, store in cut
        if store.fold
    )


def _length(run: TrainedRun) -> int:
    return run.domain.context + (0 if run.spec.task == "masked" else run.domain.horizon)


def can_dress(run: Run, fold: Fold | None, study: Study) -> bool:
    inner = error_fold(fold, study.splits, study.domain)
    return inner is not None and fits_in(run, inner)
