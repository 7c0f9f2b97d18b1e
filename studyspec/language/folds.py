"""How a hindcast divides a split: each fold is fitted afresh, and then forecasts its own months of issue."""

from collections.abc import Iterator
from typing import Literal, get_args

from studyspec.language.schema.base import MonthRange, Section
from studyspec.language.schema.domain import Domain, Splits
from studyspec.months import Months, last_unbroken, spans, stretches

FoldedSplit = Literal["development", "validation", "test"]
FOLDED_SPLITS: tuple[FoldedSplit, ...] = get_args(FoldedSplit)
_FEWEST_DEVELOPMENT_WINDOWS = 24
_FEWEST_ERROR_WINDOWS = 24


class Fold(Section):
    split: FoldedSplit
    number: int
    """From 1, or 0 in a study without folds."""
    issued: MonthRange
    fitted: MonthRange
    without: tuple[MonthRange, ...] = ()
    """Months within `fitted` that are left out."""
    for_errors: bool = False
    """Whether it lies inside the fitted months of its namesake, to find a run's out-of-sample errors."""

    def __str__(self) -> str:
        kinds = {"development": "development fold", "validation": "fold"}
        name = f"{kinds[self.split]} {self.number}" if self.split in kinds else "final fit"
        if not self.for_errors:
            return name
        return f"{name}, for errors" if self.number else "for errors"

    @property
    def stretches(self) -> list[Months]:
        return stretches(self.fitted, self.without)

    def scored(self, domain: Domain) -> Months:
        """From its first context month to its last target."""
        return Months(self.issued.first - domain.context + 1, self.issued.last + domain.horizon)


def issue_months(splits: Splits, domain: Domain, split: FoldedSplit) -> range:
    """With folds, a window's targets lie in the split. Without them, its context does too."""
    if (months := judged_months(splits, domain, split)) is None:
        return range(0)
    reaches_back = splits.folds and (splits.train or split == "test")
    return range(months.first - 1 + (0 if reaches_back else domain.context), months.last - domain.horizon + 1)


def judged_months(splits: Splits, domain: Domain, split: FoldedSplit) -> Months | None:
    """Unless the spec says otherwise, development takes the whole years of the train split's last third."""
    if split != "development":
        return splits.validation if split == "validation" else splits.test
    if splits.development or not (splits.folds and splits.train):
        return splits.development
    length = len(splits.train) // 36 * 12
    return splits.train.tail(length) if length >= domain.horizon + _FEWEST_DEVELOPMENT_WINDOWS else None


def folds_of(splits: Splits, domain: Domain, split: FoldedSplit) -> tuple[Fold, ...]:
    """None in a study without folds."""
    return tuple(_folds(splits, domain, split)) if splits.folds else ()


def _folds(splits: Splits, domain: Domain, split: FoldedSplit) -> Iterator[Fold]:
    assert splits.folds
    everything, scheme = issue_months(splits, domain, split), splits.folds.scheme
    size = (split != "test" and splits.folds.months) or len(everything) or 1
    for number, first in enumerate(everything[::size], 1):
        issued = Months(first, min(first + size - 1, everything[-1]))
        if split != "validation" or scheme == "rolling":
            months = set(range(splits.earliest.first, first + 1))
        elif scheme == "fixed":
            months = set(splits.earliest)
        else:
            left_out = range(first + 1, issued.last + domain.horizon + splits.folds.gap + 1)
            months = {*splits.earliest, *splits.validation}.difference(left_out)
        if months:
            fitted = Months(min(months), max(months))
            without = tuple(spans(set(fitted) - months))
            yield Fold(split=split, number=number, issued=issued, fitted=fitted, without=without)


def error_fold(outer: Fold | None, splits: Splits, domain: Domain) -> Fold | None:
    """Forecasts the last third of the fitted months from a fit on the rest. None if they are too few."""
    known = outer.stretches if outer else [splits.earliest]
    held = last_unbroken(known, sum(map(len, known)) // 3)
    months = {month for stretch in known for month in stretch}.difference(held)
    if domain.windows(held) < _FEWEST_ERROR_WINDOWS:
        return None
    fitted = Months(min(months), max(months))
    return Fold(
        split=outer.split if outer else "development",
        number=outer.number if outer else 0,
        issued=Months(held.first + domain.context - 1, held.last - domain.horizon),
        fitted=fitted,
        without=tuple(spans(set(fitted) - months)),
        for_errors=True,
    )
