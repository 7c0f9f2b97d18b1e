"""Reading stores: which member's months go with which. Nothing is loaded until it is asked for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.language.schema.runs import Weighted
from studyspec.months import Months, stretches
from studyspec.plan.settings import EvaluateSettings, FitSettings, ModelSettings
from studyspec.plan.summaries import StoreSummary
from studyspec.runtime.stores.arrays import Array, read_array
from studyspec.runtime.stores.fitted import Fitted
from studyspec.runtime.stores.regions import region_weights

Inputs = Mapping[str, tuple[Artifact, ...]]


@dataclass(frozen=True)
class StoredPart:
    fit: Artifact
    part: Artifact
    wavelets: Artifact | None

    _fits: dict[str, Fitted] = field(default_factory=dict, compare=False)

    def fitted(self, member: str) -> Fitted:
        if member not in self._fits:
            self._fits[member] = Fitted.read(self.fit, member)
        return self._fits[member]

    @property
    def members(self) -> list[str]:
        return sorted(self.part.summary(StoreSummary).members)

    @property
    def months(self) -> Months:
        return self.part.summary(StoreSummary).months


@dataclass(frozen=True)
class Series:
    """Consecutive months of one member, in stores that lie side by side. The first is the target."""

    stores: tuple[StoredPart, ...]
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

    @property
    def has_wavelets(self) -> bool:
        return bool(self.stores and self.stores[0].wavelets)

    def fitted(self, side: int = 0) -> Fitted:
        return self.stores[side].fitted(self.member)

    def anomalies(self, side: int = 0) -> Array:
        return self._read("anomalies", self.stores[side].part)

    def coefficients(self, side: int = 0) -> Array:
        return self._read("coefficients", self.wavelets(side))

    def wavelets(self, side: int = 0) -> Artifact:
        artifact = self.stores[side].wavelets
        assert artifact, "the plan gives wavelets to every step that uses them"
        return artifact

    def windows(self, length: int) -> int:
        return max(0, len(self.months) - length + 1)

    def tail(self, count: int) -> "Series":
        return replace(self, months=self.months.tail(count))

    @property
    def stretches(self) -> list[Months]:
        """Its months, less those that a fold leaves out."""
        return stretches(self.months, self.stores[0].part.summary(StoreSummary).without)

    def unbroken(self, *, apart_from: Months | None = None) -> list["Series"]:
        found = [left for one in self.stretches for left in stretches(one, filter(None, [apart_from]))]
        return [replace(self, months=months) for months in found]

    def _read(self, name: str, artifact: Artifact) -> Array:
        return read_array(artifact, self.member, name)[
            self.months.within(artifact.summary(StoreSummary).months)
        ]


def open_stores(inputs: Inputs, part: str) -> list[StoredPart]:
    wavelets = iter(inputs.get(f"{part}_wavelets", ()))
    return [
        StoredPart(fit, own, None if fit.settings(FitSettings).grid.series else next(wavelets, None))
        for fit, own in zip(inputs["fit"], inputs[part], strict=True)
    ]


def under(inputs: Inputs, prefix: object) -> Inputs:
    """Those whose roles start with the prefix and a dot."""
    return {
        role.removeprefix(f"{prefix}."): found
        for role, found in inputs.items()
        if role.startswith(f"{prefix}.")
    }


def side_by_side(stores: Sequence[StoredPart]) -> list[Series]:
    """Join stores by member, over the months that they share."""
    members, months = stores[0].members, stores[0].months
    _check_pairing([store.members for store in stores])
    for store in stores[1:]:
        if (shared := months.overlap(store.months)) is None:
            raise InputError(f"Inputs are joined by month, but {months} and {store.months} share none.")
        months = shared
    return [Series(tuple(stores), member, months) for member in members]


def pooled(stores: Sequence[StoredPart]) -> list[Series]:
    """Every member of every store, each over its own store's months."""
    return [
        Series((store,), member, store.months, position)
        for position, store in enumerate(stores)
        for member in store.members
    ]


def of_split(series: Sequence[Series], split: str, holdout: Sequence[str]) -> list[Series]:
    """The members that a split means: held-out members belong to `holdout` alone."""
    check_holdout(holdout, [one.member for one in series])
    chosen = [one for one in series if (one.member in holdout) == (split == "holdout")]
    if not chosen:
        raise InputError("The split `holdout` is empty. List some members under the store's `holdout`.")
    return chosen


def check_fits(fits: Sequence[Artifact], settings: ModelSettings | EvaluateSettings) -> None:
    """What only the data can tell: whether its members and its ocean suit the step."""
    members, pooled = [fit.summary(StoreSummary).members for fit in fits], getattr(settings, "pooled", False)
    everyone = [member for names in members[: None if pooled else 1] for member in names]
    check_holdout(settings.holdout, everyone)
    if not pooled and isinstance(settings, ModelSettings):
        _check_pairing(members)
        check_shares(settings.protocol.sampling, [name for name in everyone if name not in settings.holdout])
    for fit, names in zip(fits[: None if pooled else 1], members, strict=False):
        for member in names:
            region_weights(settings.domain, Fitted.read(fit, member).ocean)


def check_shares(sampling: str | Weighted, groups: Collection[str]) -> None:
    if isinstance(sampling, Weighted) and set(sampling.weighted) != set(groups):
        raise InputError(
            f"`sampling` weighs {', '.join(sampling.weighted) or 'nothing'}, but the windows come from "
            f"{', '.join(groups)}. Give one weight to each of those."
        )


def _check_pairing(members: Sequence[Sequence[str]]) -> None:
    for number, others in enumerate(members[1:], start=2):
        if unpaired := sorted(set(members[0]) ^ set(others)):
            raise InputError(
                f"Inputs are joined by member, but only one of inputs 1 and {number} has "
                f"{', '.join(unpaired)}. Give both stores the same members."
            )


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
