"""Calendar periods. A month is numbered year * 12 + month - 1, and a period of n months by month // n."""

from datetime import date, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patent_atlas.errors import AtlasError

MONTHS = {"month": 1, "quarter": 3, "year": 12}


def months_in(period: str) -> int:
    if period not in MONTHS:
        raise AtlasError(f"There is no period named {period!r}. Choose month, quarter or year.")
    return MONTHS[period]


def month_of(day: date) -> int:
    return day.year * 12 + day.month - 1


def first_day(month: int) -> date:
    return date(month // 12, month % 12 + 1, 1)


def last_day(month: int) -> date:
    return first_day(month + 1) - timedelta(days=1)


def covered_until(days: NDArray[Any]) -> date:
    """The last day that a corpus speaks for, given its distinct dates in order: the day before the next is due.

    Grants come weekly, and some tables are dated by month or year, so a period can be whole before its last day.
    """
    gaps = np.diff(days[-101:]).astype(np.int64)
    usual = int(np.quantile(gaps, 0.98, method="lower")) if len(gaps) else 0
    last: date = days[-1].item()
    return last + timedelta(days=min(max(usual, 7) - 1, (date.max - last).days))
