"""Calendar months, counted as integers from January of year 0, and inclusive ranges of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

_END = r"(\d{4})(?:-(\d{1,2}))?"
_RANGE = re.compile(rf"\s*{_END}\s*\.\.\s*{_END}\s*")


def month_number(year: int, month: int) -> int:
    if not 1 <= month <= 12:
        raise ValueError(f"there is no month {month}")
    return year * 12 + month - 1


@cache
def parse_month(text: str) -> int:
    """The number of a month written as `2015-12`."""
    match = re.fullmatch(r"(\d{4})-(\d{1,2})", text)
    if not match:
        raise ValueError(f"expected a month such as 2015-12, not {text!r}")
    return month_number(int(match[1]), int(match[2]))


def month_name(number: int) -> str:
    return f"{number // 12:04d}-{number % 12 + 1:02d}"


@dataclass(frozen=True, order=True)
class Months:
    """The months from `first` to `last`, both included."""

    first: int
    last: int

    @classmethod
    def parse(cls, text: str) -> "Months":
        """Read `1981-01..2010-12`, or `1981..2010` for whole years."""
        match = _RANGE.fullmatch(text)
        if not match:
            raise ValueError(f"expected months such as 1981-01..2010-12, not {text!r}")
        first = month_number(int(match[1]), int(match[2] or 1))
        last = month_number(int(match[3]), int(match[4] or 12))
        if last < first:
            raise ValueError(f"the months {text} end before they start")
        return cls(first, last)

    @classmethod
    def parse_either(cls, text: str) -> "Months":
        """Read a range, or one month."""
        return cls.parse(text) if ".." in text else cls(parse_month(text), parse_month(text))

    def __str__(self) -> str:
        return f"{month_name(self.first)}..{month_name(self.last)}"

    def __len__(self) -> int:
        return self.last - self.first + 1

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.first, self.last + 1))

    def covers(self, other: "Months") -> bool:
        return self.first <= other.first and other.last <= self.last

    def overlap(self, other: "Months") -> "Months | None":
        first, last = max(self.first, other.first), min(self.last, other.last)
        return Months(first, last) if first <= last else None

    def hull(self, other: "Months") -> "Months":
        return Months(min(self.first, other.first), max(self.last, other.last))

    def tail(self, count: int) -> "Months":
        return Months(max(self.first, self.last - count + 1), self.last)

    def within(self, outer: "Months") -> slice:
        """Where these months lie in an array that holds `outer`."""
        return slice(self.first - outer.first, self.last - outer.first + 1)


def spans(months: Iterable[int]) -> list[Months]:
    """Scattered months as the fewest ranges."""
    runs = (list(run) for _, run in groupby(enumerate(sorted(months)), key=lambda pair: pair[1] - pair[0]))
    return [Months(run[0][1], run[-1][1]) for run in runs]


def stretches(months: Months, without: Iterable[Months]) -> list[Months]:
    """The unbroken stretches that are left."""
    left, first = [], months.first
    for gap in sorted(filter(None, map(months.overlap, without))):
        left.append(Months(first, gap.first - 1))
        first = max(first, gap.last + 1)
    return [one for one in [*left, Months(first, months.last)] if one.first <= one.last]


def last_unbroken(months: Sequence[Months], count: int) -> Months:
    """The latest `count` months in a row, or else the longest stretch."""
    return max(reversed(months), key=lambda stretch: min(len(stretch), count)).tail(count)
