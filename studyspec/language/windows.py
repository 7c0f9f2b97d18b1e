"""How many windows a run has, worked out from the spec alone."""

from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS
from studyspec.language.study import Run, Store
from studyspec.months import Months


def selection_months(run: Run, store: Store) -> Months | None:
    """The end of the store's train months that the run selects on, and so does not train on."""
    if run.spec.task == "masked":
        return store.train.tail(run.domain.masked_tail(store.train))
    return store.train.tail(TRAIN_TAIL_MONTHS) if run.selects_on == "train_tail" else None


def training_windows(run: Run, store: Store) -> int:
    """The training windows of each member of one of the run's stores."""
    length = run.domain.context + (0 if run.spec.task == "masked" else run.domain.horizon)
    return len(store.train) - len(selection_months(run, store) or ()) - length + 1
