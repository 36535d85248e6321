"""Dates and year ranges as users type them in options."""

import calendar
import re
from datetime import date, datetime

from patent_atlas.errors import AtlasError

DateLike = date | str | int


def parse_date(value: DateLike, *, end: bool = False) -> date:
    """Read `2015-03-31`, `2015-03` or `2015`. A month or year stands for its first day, or its last if `end`."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    text = str(value).strip()
    match = re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?", text) or re.fullmatch(
        r"(\d{4})(\d\d)(\d\d)", text
    )
    if match is None:
        raise AtlasError(f"Cannot read the date {text!r}. Put the year first: 2015-03-31, 2015-03 or 2015.")
    try:
        year, month = int(match[1]), int(match[2] or (12 if end else 1))
        return date(year, month, int(match[3] or (calendar.monthrange(year, month)[1] if end else 1)))
    except ValueError as error:
        raise AtlasError(f"{text!r} is not a date: {error}.") from error


def parse_range(start: DateLike | None, end: DateLike | None) -> tuple[date | None, date | None]:
    """Read both ends of an inclusive range, either of which may be open. A reversed range is refused."""
    first = None if start is None else parse_date(start)
    last = None if end is None else parse_date(end, end=True)
    if first and last and first > last:
        raise AtlasError(f"The range is reversed: it starts on {first} and ends on {last}. Swap the two.")
    return first, last
