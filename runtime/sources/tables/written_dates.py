"""Dates as people write them."""

import calendar
import math
import re
from collections.abc import Callable, Sequence

from studyspec.errors import InputError
from studyspec.months import month_number
from studyspec.runtime.sources.dates import Date

_ENGLISH = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_ENGLISH.split(), 1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02d}", f"{number}.0")
}
_MID_MONTH = 15
_TIME = r"(?:[t ](?P<hour>\d\d?)?.*)?"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<year>\d{{4}})[-/. m](?P<month>\d\d?|[a-z]+)(?:[-/. ](?P<day>\d\d?){_TIME})?",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)?(?:\.0+)?",
        r"(?P<month>\d\d?|[a-z]+)[-/., ]+(?P<year>\d{4})",
        rf"(?P<day>\d\d?)[-/. ]*(?P<month>[a-z]+)[-/., ]*(?P<year>\d{{4}}){_TIME}",
        rf"(?P<month>[a-z]+)[-/. ]+(?P<day>\d\d?)[-/., ]+(?P<year>\d{{4}}){_TIME}",
    )
]
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})( .*)?")
_ROUNDING = 0.15
"""In months. A decimal year that marks a month's first day may fall this far short of its twelfth."""


def written_dates(texts: Sequence[str], where: Callable[[int], str]) -> list[Date]:
    """The dates of one column. `where` introduces an entry, given its position, in a refusal."""
    distinct = list(dict.fromkeys(texts))
    dates = _decimal_years(distinct) or dict(zip(distinct, map(_date, _year_first(distinct)), strict=True))
    for text in (text for text, date in dates.items() if date is None):
        match = _YEAR_LAST.fullmatch(text)
        cause = " beyond doubt: the day or the month may come first" if match else ""
        raise InputError(
            f"{where(texts.index(text))} {text!r} is not a month{cause}. Write the year first, as in 2011-12."
        )
    return [date for text in texts if (date := dates[text])]


def _decimal_years(texts: list[str]) -> dict[str, Date | None]:
    """Empty unless the column holds them. In a column of nothing but 2011.01 to 2011.12, those are months."""
    if not all(re.fullmatch(r"\d{4}([.,]\d+)?", text) for text in texts):
        return {}
    if all(text.isdigit() or _date(text) for text in texts):
        return {}
    months = {text: math.floor(float(text.replace(",", ".")) * 12 + _ROUNDING) for text in texts}
    return {text: (month, _MID_MONTH - 1, 30) for text, month in months.items()}


def _year_first(texts: list[str]) -> list[str]:
    """Dates such as 15/12/2011 turned round, if some day past the 12th shows their order."""
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    day_first, day_second = (any(int(match[field]) > 12 for match in matches) for field in (1, 2))
    if day_first == day_second:
        return texts
    order = r"\3-\2-\1\4" if day_first else r"\3-\1-\2\4"
    return [match.expand(order) if (match := _YEAR_LAST.fullmatch(text)) else text for text in texts]


def _date(text: str) -> Date | None:
    matches = (form.fullmatch(text.lower().lstrip("'")) for form in _FORMS)
    parts = next((match.groupdict() for match in matches if match), None)
    if not parts or parts["month"] not in MONTH_NUMBERS:
        return None
    year, month = int(parts["year"]), MONTH_NUMBERS[parts["month"]]
    day = int(parts.get("day") or _MID_MONTH) - 1 + int(parts.get("hour") or 0) / 24
    return month_number(year, month), day, calendar.monthrange(year, month)[1]
