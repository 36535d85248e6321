"""Ranked lists as users ask for them: checked options, stored answers where they exist, and notes."""

from contextlib import suppress
from datetime import date
from typing import Any

import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.terms.likeness import Likeness
from patent_atlas.terms.periods import first_day, last_day, months_in
from patent_atlas.terms.ranking import INDICES, KINDS, USUAL_TOP, Comparison, popular
from patent_atlas.terms.selection import Selection, TooFewPeriodsError


def ranked_terms(
    selection: Selection,
    kind: str,
    *,
    start: date | None = None,
    end: date | None = None,
    index: str = "share",
    period: str | None = None,
    top: int = 20,
    min_words: int | None = None,
    like: Likeness | None = None,
) -> pl.DataFrame:
    """The popular, emerging or declining terms of a selection. Raises `TooFewPeriodsError` if it is too short."""
    if kind not in KINDS:
        raise AtlasError(f"There is no list named {kind!r}. Choose {', '.join(KINDS)}.")
    if index not in INDICES:
        raise AtlasError(f"There is no index named {index!r}. Choose {', '.join(INDICES)}.")
    if top < 1 or (min_words is not None and min_words < 1):
        raise AtlasError("top and min_words must be at least 1.")
    if period:
        months_in(period)
    stored, name = selection.index.stored, kind if kind == "popular" else f"{kind}_{index}"
    usual = not (selection.filtered or start or end or period or like) and top <= USUAL_TOP and not min_words
    if usual and stored and stored.has(f"{name}.parquet"):
        rows, windows = stored.table(name).head(top), stored.meta["windows"].get(index)
    elif kind == "popular":
        rows = popular(selection, start, end, top, min_words, like)
    else:
        comparison = Comparison(selection, index, start, end, period)
        rows, windows = comparison.ranked(kind, top, min_words, like), str(comparison)
    if kind != "popular":
        log.info("Compared %s.", windows)
        if rows.height and not rows["significant"].any():
            log.info("None of these changes is larger than chance would give among so many terms.")
    if not rows.height:
        remedy = (
            "Try other words or a lower --likeness."
            if like
            else "Among few documents, a lower terms.caution shows weaker signs."
        )
        log.info("No %s term matches. %s", kind, remedy)
    return rows


def ranked_each_period(
    selection: Selection, kind: str, *, start: date | None, end: date | None, period: str, **options: Any
) -> pl.DataFrame:
    """A list for each finished period: its own popular terms, or the trends as they looked when it ended."""
    span, lists = selection.span(start, end, months_in(period)), []
    for month, total in zip(range(span.first, span.end, span.step), selection.totals(span), strict=True):
        first, last = first_day(month), last_day(month + span.step - 1)
        if total:
            with suppress(TooFewPeriodsError):  # The earliest periods have no past to be compared with.
                since = first if kind == "popular" else None
                rows = ranked_terms(selection, kind, start=since, end=last, period=period, **options)
                lists.append(rows.select(pl.lit(first).alias("period"), pl.all()))
    if not lists:
        raise TooFewPeriodsError(f"No period of {span} has documents and enough of a past. Widen the dates.")
    return pl.concat(lists)
