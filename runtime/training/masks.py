"""The masks of the masked task, as functions of uniform noise with static shapes."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from studyspec.language.schema.runs import Mask
from studyspec.runtime.representations.base import Representation

HIDDEN_SHARE = 0.25
GAP_MONTHS = 2


def hide(masks: Sequence[Mask], choice: Tensor, noise: Tensor, representation: Representation) -> Tensor:
    """Which values are hidden. `choice` picks each window's mask; `noise` is (window, month, value)."""
    hidden = torch.zeros_like(noise, dtype=torch.bool)
    for number, mask in enumerate(masks):
        hidden |= _MASKS[mask](noise, representation) & (choice == number)[:, None, None]
    return hidden


def _element(noise: Tensor, representation: Representation) -> Tensor:
    return noise < HIDDEN_SHARE


def _month(noise: Tensor, representation: Representation) -> Tensor:
    ranks = noise[..., :1].argsort(dim=1, stable=True)
    return ranks < max(1, int(HIDDEN_SHARE * noise.shape[1]))


def _block(noise: Tensor, representation: Representation) -> Tensor:
    axes = (
        (_months(noise), noise.shape[1]),
        (representation.row, representation.rows),
        (representation.column, representation.columns),
    )
    months, rows, columns = (
        _run(places, length, max(1, length // 2), noise[:, :1, axis, None])
        for axis, (places, length) in enumerate(axes)
    )
    return months & rows & columns


def _middle_gap(noise: Tensor, representation: Representation) -> Tensor:
    interior = noise.shape[1] - 2
    return _run(_months(noise) - 1, interior, min(GAP_MONTHS, interior), noise[:, :1, :1])


def _future_gap(noise: Tensor, representation: Representation) -> Tensor:
    return _months(noise) >= noise.shape[1] - GAP_MONTHS


def _months(noise: Tensor) -> Tensor:
    return torch.arange(noise.shape[1], device=noise.device)[:, None]


def _run(places: Tensor, length: int, span: int, uniform: Tensor) -> Tensor:
    """The places in `span` consecutive ones, out of 0 to `length`, with every start equally likely."""
    start = (uniform * (length - span + 1)).floor()
    return (start <= places) & (places < start + span)


_MASKS: dict[Mask, Callable[[Tensor, Representation], Tensor]] = {
    "element": _element,
    "month": _month,
    "block": _block,
    "middle_gap": _middle_gap,
    "future_gap": _future_gap,
}
