"""One loss for both tasks. The inverse transform is linear, so every term depends on the error alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from studyspec.errors import InputError
from studyspec.language.schema.domain import EQUATOR, Domain
from studyspec.language.schema.runs import BANDS, Loss
from studyspec.runtime.representations.base import Representation
from studyspec.runtime.stores.regions import EQUATORIAL, FIELD, nino34_region


@dataclass
class Errors:
    """A batch's errors in normalized coefficients. Each method gives one mean square for each window."""

    values: Tensor  # window, month, value; zero where the network saw the truth
    scale: Tensor  # window, value
    weights: Tensor  # window, region, cell
    representation: Representation
    hidden: Tensor | None = None
    """Which values were hidden. None for a forecast, where all are, and the month before them is known."""

    @cached_property
    def field(self) -> Tensor:
        return self.representation.synthesize(self.values * self.scale[:, None])

    @cached_property
    def months(self) -> Tensor:
        """(window, month): 1 where the month counts."""
        return torch.ones_like(self.values[..., 0]) if self.hidden is None else self.hidden.any(-1).float()

    @cached_property
    def changes(self) -> Tensor:
        """(window, month): 1 where the change from the month before counts."""
        return self.months if self.hidden is None else torch.nn.functional.pad(self.months[:, 1:], (1, 0))

    def coefficients(self, weights: Tensor) -> Tensor:
        counted = weights.expand_as(self.values) if self.hidden is None else self.hidden * weights
        return weighted_mean(self.values.square(), counted)

    def cells(self, region: int) -> Tensor:
        return weighted_mean(self.average(self.field.square(), region), self.months)

    def index(self, region: int) -> Tensor:
        return weighted_mean(self.average(self.field, region).square(), self.months)

    def tendency(self, region: int) -> Tensor:
        return weighted_mean(monthly_change(self.average(self.field, region)).square(), self.changes)

    def average(self, cells: Tensor, region: int) -> Tensor:
        """(window, month, cell) to (window, month)."""
        return (cells * self.weights[:, region, None].float()).sum(-1)


class Objective:
    def __init__(self, loss: Loss, domain: Domain, representation: Representation) -> None:
        bands = torch.tensor([getattr(loss.bands, band) for band in BANDS], device=representation.band.device)
        if loss.coefficients and not bands.any():
            raise InputError("The loss weighs every band by 0. Give one of `bands` a positive weight.")
        if loss.equator and not domain.cells(EQUATOR)[0]:
            raise InputError("The loss term `equator` needs cells in 5°S–5°N, and the grid has none.")
        self.loss, self.value_weights = loss, bands[representation.band]
        self.nino34 = nino34_region(domain, "The loss") if loss.nino34 or loss.tendency else FIELD

    def __call__(self, errors: Errors) -> Tensor:
        """Each window's loss."""
        terms: tuple[tuple[float, Callable[[], Tensor]], ...] = (
            (self.loss.coefficients, lambda: errors.coefficients(self.value_weights)),
            (self.loss.field, lambda: errors.cells(FIELD)),
            (self.loss.nino34, lambda: errors.index(self.nino34)),
            (self.loss.equator, lambda: errors.index(EQUATORIAL)),
            (self.loss.tendency, lambda: errors.tendency(self.nino34)),
        )
        return torch.stack([weight * term() for weight, term in terms if weight]).sum(0)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Over all but the first axis; 0 where nothing counts."""
    total = weights.flatten(1).sum(1)
    return (values * weights).flatten(1).sum(1) / total.where(total > 0, 1)


def monthly_change(index: Tensor) -> Tensor:
    """(window, month), taking the month before the first as 0."""
    return index.diff(dim=1, prepend=torch.zeros_like(index[:, :1]))
