"""Reading stores: which member's months go with which. Nothing is loaded until it is asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from studyspec.audit.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.language.schema.domain import TRAIN_TAIL_MONTHS
from studyspec.months import Months
from studyspec.runtime.stores.arrays import Array, read_array, read_member
from studyspec.runtime.stores.fitted import Fitted


@dataclass(frozen=True)
class Store:
    fit: Artifact
    part: Artifact

    @property
    def members(self) -> list[str]:
        return sorted(self.part.summary["members"])

    @property
    def months(self) -> Months:
        return Months.parse(self.part.summary["months"])


@dataclass(frozen=True)
class Series:
    """Consecutive months of one member, in stores that lie side by side. The first is the target."""

    stores: tuple[Store, ...]
    member: str
    months: Months
    position: int | None = None
    """Its store's place in a pool."""

    @property
    def group(self) -> str:
        """What it is sampled and reported under."""
        return self.member if self.position is None else str(self.position)

    @property
    def sides(self) -> int:
        return len(self.stores)

    def fitted(self, side: int = 0) -> Fitted:
        return Fitted(**read_member(self.stores[side].fit, self.member))

    def anomalies(self, side: int = 0) -> Array:
        return self._read("anomalies", self.stores[side])

    def coefficients(self, side: int = 0) -> Array:
        return self._read("coefficients", self.stores[side])

    def windows(self, length: int) -> int:
        return max(0, len(self.months) - length + 1)

    def tail(self, count: int) -> "Series":
        return replace(self, months=self.months.tail(count))

    def before_tail(self, count: int) -> "Series":
        return replace(self, months=Months(self.months.first, self.months.tail(count).first - 1))

    def _read(self, name: str, store: Store) -> Array:
        return read_array(store.part, self.member, name)[self.months.within(store.months)]


def open_stores(inputs: Mapping[str, tuple[Artifact, ...]], part: str) -> list[Store]:
    return [Store(*pair) for pair in zip(inputs["fit"], inputs[part], strict=True)]


def side_by_side(stores: Sequence[Store]) -> list[Series]:
    """Join stores by member, over the months that they share."""
    members, months = stores[0].members, stores[0].months
    for number, store in enumerate(stores[1:], start=2):
        if unpaired := sorted(set(members) ^ set(store.members)):
            raise InputError(
                f"Inputs are joined by member, but only one of inputs 1 and {number} has "
                f"{', '.join(unpaired)}. Give both stores the same members."
            )
        if (shared := months.overlap(store.months)) is None:
            raise InputError(f"Inputs are joined by month, but {months} and {store.months} share none.")
        months = shared
    return [Series(tuple(stores), member, months) for member in members]


def pooled(stores: Sequence[Store]) -> list[Series]:
    """Every member of every store, each over its own store's months."""
    return [
        Series((store,), member, store.months, position)
        for position, store in enumerate(stores)
        for member in store.members
    ]


def of_split(series: Sequence[Series], split: str, holdout: Sequence[str]) -> list[Series]:
    """The members and months that a split means: held-out members belong to `holdout` alone."""
    check_holdout(holdout, [one.member for one in series])
    chosen = [one for one in series if (one.member in holdout) == (split == "holdout")]
    if not chosen:
        raise InputError("The split `holdout` is empty. List some members under the store's `holdout`.")
    return [one.tail(TRAIN_TAIL_MONTHS) for one in chosen] if split == "train_tail" else chosen


def check_holdout(holdout: Sequence[str], members: Sequence[str]) -> None:
    if absent := [name for name in holdout if name not in members]:
        raise InputError(
            f"The data lack the held-out {', '.join(absent)}. Their members are {', '.join(members)}. "
            "Correct `holdout`, or add the files."
        )
    if set(members) <= set(holdout):
        raise InputError("Every member is held out, so none can train. Shorten `holdout`.")


def check_windows(series: Sequence[Series], length: int, purpose: str) -> None:
    for one in series:
        if not one.windows(length):
            raise InputError(
                f"Member {one.member} has {len(one.months)} months {purpose}, and one window needs {length}. "
                "Give the store more months, or shorten `context` and `horizon`."
            )
