"""The order of training windows: an endless sequence that depends on the seed and not on a run's length."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial

import torch
from torch import Tensor

from studyspec.language.schema.runs import Weighted
from studyspec.runtime.models.determinism import RandomStream, generator
from studyspec.runtime.stores.series import check_shares


class Sampler:
    """Draws in rounds of about one epoch, in which each group gets its quota, spread evenly.

    A group goes through all of its windows, shuffled, before it repeats one.
    """

    def __init__(
        self, series: Sequence[tuple[str, int]], sampling: str | Weighted, seed: int, device: str
    ) -> None:
        """`series` gives each one's group and its number of windows."""
        picks: dict[str, list[Tensor]] = {}
        for number, (group, windows) in enumerate(series):
            picks.setdefault(group, []).append(
                torch.cartesian_prod(torch.tensor([number]), torch.arange(windows))
            )
        self.picks = [torch.cat(pieces) for pieces in picks.values()]
        self.quotas = quotas({group: len(p) for group, p in zip(picks, self.picks, strict=True)}, sampling)
        self.length, self.seed, self.device = sum(self.quotas.values()), seed, device
        self._round = lru_cache(maxsize=1)(self._draw_round)

    def draws(self, first: int, count: int) -> Tensor:
        """(draw, 2) on the device: the series, and the window's first month in it."""
        return _stretch(self._round, self.length, first, count)

    def counts(self, first: int, end: int) -> dict[str, int]:
        """How many of the draws from `first` up to `end` each group gets."""
        return dict(zip(self.quotas, (self._drawn(end) - self._drawn(first)).tolist(), strict=True))

    def _drawn(self, end: int) -> Tensor:
        rounds, rest = divmod(end, self.length)
        shares = torch.tensor(list(self.quotas.values()))
        groups = torch.repeat_interleave(shares)[self._order(rounds)]
        return rounds * shares + groups[:rest].bincount(minlength=len(shares))

    def _draw_round(self, number: int) -> Tensor:
        pieces = [
            _stretch(partial(self._shuffled, group), len(self.picks[group]), number * quota, quota)
            for group, quota in enumerate(self.quotas.values())
            if quota
        ]
        return torch.cat(pieces)[self._order(number)].to(self.device)

    def _shuffled(self, group: int, cycle: int) -> Tensor:
        random = generator(self.seed, RandomStream.WINDOW_ORDER, group, cycle)
        return self.picks[group][torch.randperm(len(self.picks[group]), generator=random)]

    def _order(self, number: int) -> Tensor:
        """Interleave the groups: the k-th of a group's q draws falls at random in the round's k-th q-th."""
        random = generator(self.seed, RandomStream.GROUP_ORDER, number)
        times = [
            (torch.arange(quota) + torch.rand(quota, generator=random, dtype=torch.float64)) / quota
            for quota in self.quotas.values()
        ]
        return torch.cat(times).argsort(stable=True)


def quotas(windows: Mapping[str, int], sampling: str | Weighted) -> dict[str, int]:
    """Each group's draws in a round."""
    total = sum(windows.values())
    if isinstance(sampling, Weighted):
        check_shares(sampling, windows)
        return _largest_remainder({group: Fraction(sampling.weighted[group]) for group in windows}, total)
    return dict.fromkeys(windows, -(-total // len(windows))) if sampling == "balanced" else dict(windows)


def _largest_remainder(weights: Mapping[str, Fraction], total: int) -> dict[str, int]:
    whole = sum(weights.values())
    exact = {group: total * weight / whole for group, weight in weights.items()}
    spare = total - sum(int(share) for share in exact.values())
    rounded_up = sorted(exact, key=lambda group: -(exact[group] % 1))[:spare]
    return {group: int(share) + (group in rounded_up) for group, share in exact.items()}


def _stretch(piece: Callable[[int], Tensor], length: int, first: int, count: int) -> Tensor:
    """`count` rows from `first` on, of the endless sequence piece(0), piece(1), ... of `length` rows each."""
    numbers = range(first // length, (first + count - 1) // length + 1)
    return torch.cat([piece(n)[max(0, first - n * length) : first + count - n * length] for n in numbers])
