"""Choosing checkpoints from the scores of the selection data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from studyspec.errors import InputError
from studyspec.language.metrics import error_metric, metrics_of
from studyspec.plan.settings import ModelSettings

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Validation:
    step: int
    pooled: Scores
    groups: dict[str, Scores]
    """By member, or by a pooled store's position."""


@dataclass(frozen=True)
class Rule:
    split: str
    primary: str
    rmse: str
    """The metric behind the selector `rmse`."""
    directions: Mapping[str, int]
    guards: Scores = field(default_factory=dict)
    """Metrics, and the values that they must be no worse than."""

    @classmethod
    def of(cls, settings: ModelSettings, persistence: Scores) -> "Rule":
        select = settings.protocol.select
        ranked = {
            name: m.direction
            for name, m in metrics_of(settings.domain).items()
            if m.direction and not m.probabilistic
        }
        for name in (select.primary, *select.guards):
            if name not in ranked:
                raise InputError(
                    f"`select` cannot use {name} on this domain. Choose from {', '.join(ranked)}."
                )
        guards, rmse = (
            {name: persistence[name] for name in select.guards},
            error_metric(settings.domain, settings.model.indices),
        )
        return cls(select.split, select.primary, rmse, {"loss": -1, **ranked}, guards)

    def winner(self, options: Sequence[Scores]) -> int:
        """The position of a sweep's best option, which is chosen as a step is."""
        return self.choose([Validation(n, {"loss": None} | scores, {}) for n, scores in enumerate(options)])[
            "best"
        ]

    def choose(self, validations: Sequence[Validation]) -> dict[str, int]:
        """Each selector's step. A tie goes to the earlier one."""
        rmse = self._best(validations, self.rmse)
        eligible = [validation for validation in validations if self.admits(validation)]
        return {
            "best": self._best(eligible, self.primary) if eligible else rmse,
            "last": validations[-1].step,
            "loss": self._best(validations, "loss"),
            "rmse": rmse,
        }

    def admits(self, validation: Validation) -> bool:
        """Whether it has a primary and passes the guards. An undefined guard is a failed one."""
        scores = validation.pooled
        return scores[self.primary] is not None and all(
            bound is not None and self._merit(scores, name) >= self.directions[name] * bound
            for name, bound in self.guards.items()
        )

    def _best(self, validations: Sequence[Validation], metric: str) -> int:
        return max(validations, key=lambda validation: self._merit(validation.pooled, metric)).step

    def _merit(self, scores: Scores, metric: str) -> float:
        value = scores[metric]
        return float("-inf") if value is None else self.directions[metric] * value
