"""Reading a column of dates as people write them, without guessing between day and month."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date, datetime, timedelta

import polars as pl

from patent_atlas.errors import AtlasError

FIRST_YEAR = 1700
_MISSING = {"", "0", "-", "--", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "unknown", "n.d."}
_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(
    r"(?:t|,? |_)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt)? ?(?:[+-]\d\d(?::?\d\d)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/. ](\d\d?)(?:[-/. ](\d\d?))?|(\d\d)(\d\d))?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_EXCEL_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)


def read_dates(column: pl.Series, spelling: str | None, where: Callable[[int], str]) -> pl.Series:
    """Dates from a column of any type. `spelling` is a strptime format, and `where` describes a row by position.

    A time of day is dropped. Whether day or month comes first is settled by the whole column, or else refused.
    """
    if column.dtype.is_temporal():
        return column.dt.date()
    text = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    values = {value: _plain(value) for value in text.drop_nulls().unique(maintain_order=True)}

    def fault(value: str, problem: str, remedy: str) -> AtlasError:
        return AtlasError(f"{where(text.index_of(value) or 0)}: the {column.name} {value[:60]!r} {problem}. {remedy}")

    day_first = None if spelling else _day_first(values, fault)
    dates = {}
    for value, plain in values.items():
        try:
            dates[value] = None if plain in _MISSING else _read(value, plain, spelling, day_first)
        except (ValueError, OverflowError) as error:
            remedy = 'Write it as 2015-03-31, empty the cell, or set source.date_format, such as "%d/%m/%y".'
            raise fault(value, f"is not a date from {FIRST_YEAR} on, with its year in full", remedy) from error
    return text.replace_strict(list(dates), pl.Series(list(dates.values()), dtype=pl.Date), default=None).cast(pl.Date)


def _plain(value: str) -> str:
    words = " ".join(unicodedata.normalize("NFKC", value[:100]).lower().replace("–", "-").split())
    return re.sub(r"^(\d+)\.0$", r"\1", _WEEKDAY.sub("", _TIME.sub("", words)))


def _day_first(values: dict[str, str], fault: Callable[[str, str, str], AtlasError]) -> bool:
    found = {value: match for value, plain in values.items() if (match := _YEAR_LAST.fullmatch(plain))}
    by_day = [value for value, match in found.items() if 12 < int(match[1]) <= 31 and int(match[3]) <= 12]
    by_month = [value for value, match in found.items() if 12 < int(match[3]) <= 31 and int(match[1]) <= 12]
    if by_day and by_month:
        raise fault(by_month[0], f"has its month first, but {by_day[0]!r} its day", "Write them all as 2015-03-31.")
    if not by_day and not by_month:
        for value, match in found.items():
            # No country writes the month first with full stops.
            if match[2] != "." and int(match[1]) != int(match[3]):
                formats = (f'"%{first}{match[2]}%{second}{match[2]}%Y"' for first, second in ("dm", "md"))
                raise fault(
                    value, "could have its day or month first", f"Set source.date_format to {' or '.join(formats)}."
                )
    return not by_month


def _read(value: str, plain: str, spelling: str | None, day_first: bool | None) -> date:
    if spelling and not re.fullmatch(r"\d{4}-\d\d-\d\d", plain):
        day = datetime.strptime(value.strip() if "%H" in spelling or "%I" in spelling else plain, spelling).date()
        # strptime puts two-digit years as late as 2068.
        day = day.replace(year=day.year - 100) if "%y" in spelling and day.year > date.today().year else day
    elif match := _YEAR_FIRST.fullmatch(plain):
        day = date(int(match[1]), int(match[2] or match[4] or 1), int(match[3] or match[5] or 1))
    elif match := _YEAR_LAST.fullmatch(plain):
        day = date(int(match[4]), *(int(match[at]) for at in ((3, 1) if day_first else (1, 3))))
    elif match := re.fullmatch(r"(\d\d?)[-/](\d{4})", plain):
        day = date(int(match[2]), int(match[1]), 1)
    elif re.fullmatch(r"[1-5]\d{4}(\.\d+)?", plain):
        day = _EXCEL_EPOCH + timedelta(days=float(plain))
    elif match := re.fullmatch(r"(\d{9,10})(?:\d{3})?", plain):
        day = _UNIX_EPOCH + timedelta(seconds=int(match[1]))
    else:
        day = _with_month_name(plain)
    if day.year < FIRST_YEAR:
        raise ValueError(value)
    return day


def _with_month_name(plain: str) -> date:
    words = re.findall(r"[^\W\d]+|\d+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\bof\b", "", plain))
    (name,) = (word for word in words if not word.isdigit())
    (month,) = (place for place, full in enumerate(_MONTHS.split(), 1) if len(name) > 2 and full.startswith(name))
    (year,) = (word for word in words if word.isdigit() and len(word) == 4)
    (day,) = [word for word in words if word not in (name, year)] or ["1"]
    return date(int(year), month, int(day))
