"""The result of a consultation or a final test, as the ledger stores it."""

from collections.abc import Mapping
from math import inf
from typing import Literal, TypeVar

from studyspec.language.schema.base import MonthRange, Section
from studyspec.language.schema.rules import OUTCOMES, Measure, Outcome
from studyspec.months import Months, spans

Reason = Literal[
    "worse",
    "guard_failed",
    "undefined",
    "includes_zero",
    "too_few_windows",
    "ruled_out",
    "guard_undefined",
    "twin_not_beaten",
    "guard_in_doubt",
    "too_small",
    "better",
]


class Shared(Section):
    """The starts and leads that a difference rests on, where some run has gaps."""

    issued: tuple[MonthRange, ...]
    leads: tuple[int, ...]

    @property
    def months(self) -> list[int]:
        return [month for span in self.issued for month in span]

    def __str__(self) -> str:
        leads = ", ".join(
            f"{one.first}–{one.last}" if len(one) > 1 else str(one.first) for one in spans(self.leads)
        )
        period = Months(self.issued[0].first, self.issued[-1].last)
        return f"{len(self.months)} starts in {period}, at {'leads' if self.leads[1:] else 'lead'} {leads}"


class Row(Measure):
    """One metric's difference. `input` is candidate less twin, and `lineage` twin less reference."""

    comparison: str
    effect: Literal["candidate", "input", "lineage"]
    candidate: str
    reference: str
    role: Literal["primary", "guard", "diagnostic"]
    candidate_value: float | None
    reference_value: float | None
    delta: float | None
    low: float | None
    high: float | None
    verdict: str | None
    percentile_low: float | None
    percentile_high: float | None
    percentile_verdict: str | None
    calibrated_low: float | None
    calibrated_high: float | None
    calibrated_verdict: str | None
    added_afterwards: bool = False
    shared: Shared | None = None


class Ruling(Section):
    comparison: str
    candidate: str
    reference: str
    """Of several, the one against which it did worst."""
    outcome: Outcome
    reason: Reason
    guard: str | None = None
    """The guard that the reason is about."""
    outcome_by_rule: Outcome
    """What the thresholds alone give, before an exploratory look or a post hoc candidate is held back."""
    post_hoc: bool
    merit: float | None
    """The candidate's primary metric, signed so that higher is better."""


T = TypeVar("T", Row, Ruling)


class Judgement(Section):
    rows: tuple[Row, ...] = ()
    rulings: tuple[Ruling, ...] = ()

    def __add__(self, other: "Judgement") -> "Judgement":
        return Judgement(rows=self.rows + other.rows, rulings=self.rulings + other.rulings)

    @property
    def deciding(self) -> Ruling:
        """The ruling that gives the consultation its outcome, and names the run that it adopts.

        Of equal outcomes, the better primary wins. Different primaries are never ranked against each
        other: the one that was declared first goes first.
        """
        primaries = [row.key for row in self.rows if row.role == "primary"]

        def rank(ruling: Ruling) -> tuple[int, int, float]:
            merit = -inf if ruling.merit is None else ruling.merit
            return OUTCOMES.index(ruling.outcome), primaries.index(self.primary(ruling).key), -merit

        return min(self.rulings, key=rank)

    def rows_of(self, ruling: Ruling) -> list[Row]:
        return [row for row in self._against_references(ruling) if row.reference == ruling.reference]

    def primaries(self, ruling: Ruling) -> list[Row]:
        """One for each reference."""
        return [row for row in self._against_references(ruling) if row.role == "primary"]

    def _against_references(self, ruling: Ruling) -> list[Row]:
        wanted = ruling.comparison, ruling.candidate, "candidate"
        return [row for row in self.rows if (row.comparison, row.candidate, row.effect) == wanted]

    def primary(self, ruling: Ruling) -> Row:
        return next(row for row in self.rows_of(ruling) if row.role == "primary")

    def renamed(self, names: Mapping[str, str]) -> "Judgement":
        def rename(item: T) -> T:
            return item.model_copy(
                update={"candidate": names[item.candidate], "reference": names[item.reference]}
            )

        return Judgement(rows=tuple(map(rename, self.rows)), rulings=tuple(map(rename, self.rulings)))
