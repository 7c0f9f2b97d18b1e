"""Numbers as they are printed, each beside the exact value that an export keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

Datum = str | int | float | None

UNDEFINED = "—"
_LONG_WORD, _SENTENCE, _SHORT_HASH = 20, 18, 12


@dataclass(frozen=True)
class Cell:
    text: str
    style: str
    """Its CSS classes."""
    data: tuple[Datum, ...]
    """One value, or an interval's two ends."""


Entries = Sequence[Cell | Datum]


def number(value: float | None, sign: str = "") -> str:
    """Four decimals, or two figures where those would hide or swamp the value."""
    if value is None or not isfinite(value):
        return UNDEFINED
    if value == 0:
        return "0.0000"
    form = ".4f" if 1e-4 <= abs(value) < 1e4 else ".1e"
    return format(value, sign + form).replace("e-0", "e-").replace("-", "−")


def rounded(value: float | None, sign: str = "") -> str:
    """For prose: three decimals, or as many as `number` where those would hide the value."""
    if value is None or not 0.01 <= abs(value) < 1e4:
        return number(value, sign)
    return format(value, sign + ".3f").replace("-", "−")


def signed(value: float | None) -> str:
    return number(value, "+")


def plain(value: float) -> str:
    """A setting, as its author would write it."""
    return f"{value:g}".replace("e-0", "e-").replace("-", "−")


def cell(value: Cell | Datum) -> Cell:
    if isinstance(value, Cell):
        return value
    if isinstance(value, str):
        return Cell(text := value.replace("`", ""), _text_style(text), (value,))
    if isinstance(value, int):
        return Cell(f"{value:,}", "number", (value,))
    return Cell(number(value), "number", (value if value is None or isfinite(value) else None,))


def delta(value: float | None) -> Cell:
    return Cell(signed(value), "number", (value,))


def interval(low: float | None, high: float | None) -> Cell:
    text = UNDEFINED if low is None or high is None else f"[{signed(low)}, {signed(high)}]"
    return Cell(text, "number", (low, high))


def percent(share: float | None) -> Cell:
    return Cell(UNDEFINED if share is None else f"{share:.2%}", "number", (share,))


def out_of(count: int, total: int) -> Cell:
    """A spreadsheet would read `3 / 12` as a date, so the export says `3 of 12`."""
    return Cell(f"{count} / {total}", "number", (f"{count} of {total}",))


def change(before: float | None, after: float | None) -> Cell:
    return Cell(
        UNDEFINED if before is after is None else f"{number(before)} → {number(after)}",
        "number",
        (before, after),
    )


def sha256(digest: str, *, whole: bool = True) -> Cell:
    return Cell(digest if whole else digest[:_SHORT_HASH], "hash whole" if whole else "hash", (digest,))


def styled(text: str, style: str) -> Cell:
    return Cell(text, f"{_text_style(text)} {style}", (text,))


def _text_style(text: str) -> str:
    """Only a long word may break in the middle, and only a long text may wrap."""
    if any(len(word) > _LONG_WORD for word in text.split()):
        return "text long"
    return "text" if len(text) > _SENTENCE else "word"
