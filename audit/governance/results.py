"""The result of a consultation or a final test, as the ledger stores it."""

from math import inf
from typing import Literal

from studyspec.language.schema.base import Section
from studyspec.language.schema.rules import OUTCOMES, Outcome


class Row(Section):
    """One metric's difference. `input` is candidate less twin, and `lineage` twin less reference."""

    comparison: str
    effect: Literal["candidate", "input", "lineage"]
    candidate: str
    reference: str
    metric: str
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


class Ruling(Section):
    comparison: str
    candidate: str
    reference: str
    outcome: Outcome
    reason: str
    outcome_by_rule: Outcome
    """What the thresholds alone give, before an exploratory look or a post hoc candidate is held back."""
    post_hoc: bool
    merit: float | None
    """The candidate's primary metric, signed so that higher is better."""


class Judgement(Section):
    rows: tuple[Row, ...] = ()
    rulings: tuple[Ruling, ...] = ()

    @property
    def best(self) -> Ruling:
        """The ruling that gives the consultation its outcome. Ties go to the better primary."""
        return min(
            self.rulings, key=lambda r: (OUTCOMES.index(r.outcome), inf if r.merit is None else -r.merit)
        )

    def primary(self, ruling: Ruling) -> Row:
        wanted = (ruling.comparison, ruling.candidate, "candidate", "primary")
        return next(
            row for row in self.rows if (row.comparison, row.candidate, row.effect, row.role) == wanted
        )
