"""How many windows a run has, worked out from the spec alone."""

from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS
from studyspec.language.schema.stores import StoreSpec
from studyspec.language.study import NetworkRun, Store
from studyspec.months import Months

_UNKNOWN_MEMBERS = 12


def member_count(spec: StoreSpec) -> int:
    """A glob's members are guessed."""
    return len(spec.member_names() or range(_UNKNOWN_MEMBERS))


def selection_months(run: NetworkRun, store: Store) -> Months | None:
    """The end of the store's train months that the run selects on, and so does not train on."""
    if run.spec.task == "masked":
        return store.train.tail(run.domain.masked_tail(store.train))
    return store.train.tail(TRAIN_TAIL_MONTHS) if run.selects_on == "train_tail" else None


def training_windows(run: NetworkRun, store: Store) -> int:
    """The training windows of each member of one of the run's stores."""
    return len(store.train) - len(selection_months(run, store) or ()) - _length(run) + 1


def selection_windows(run: NetworkRun, store: Store) -> int:
    """The windows of each member that it selects on."""
    whole = store.splits.validation if run.selects_on == "validation" else store.train
    return len(selection_months(run, store) or whole) - _length(run) + 1


def _length(run: NetworkRun) -> int:
    return run.domain.context + (0 if run.spec.task == "masked" else run.domain.horizon)
