"""One open snapshot of the term outputs, and the part of the corpus that a query looks at."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.arrays import offsets_of
from patent_atlas.corpus.view import Corpus, Filters, Mask
from patent_atlas.errors import AtlasError
from patent_atlas.settings.terms import TermSettings
from patent_atlas.store.output import ALL_YEARS, Output
from patent_atlas.terms.documents import UNDATED, first_of_families
from patent_atlas.terms.matrix import TermMatrix
from patent_atlas.terms.periods import first_day, last_day, month_of


class TooFewPeriodsError(AtlasError):
    """The dated documents do not span enough time for what was asked."""


@dataclass(frozen=True)
class Span:
    """`count` whole periods of `step` months, from the month `first`."""

    first: int
    count: int
    step: int

    @property
    def end(self) -> int:
        """The month after the last."""
        return self.first + self.count * self.step

    def head(self, count: int) -> "Span":
        return Span(self.first, min(count, self.count), self.step)

    def tail(self, count: int) -> "Span":
        return Span(self.end - min(count, self.count) * self.step, min(count, self.count), self.step)

    def starts(self, extra: int = 0) -> list[date]:
        """The first day of each period, and of `extra` more."""
        return [first_day(self.first + index * self.step) for index in range(self.count + extra)]

    def __str__(self) -> str:
        return f"{first_day(self.first)} to {last_day(self.end - 1)}"


class TermIndex:
    """The term outputs of one build. `pinned` gives an asset's outputs by partition, as `Output.pinned` does.

    `stored` is the `term_trends` output, if its lists were made with these settings.
    """

    def __init__(
        self, pinned: Callable[[str], Mapping[str, Output]], settings: TermSettings, stored: Output | None = None
    ) -> None:
        self.pinned, self.settings, self.stored = pinned, settings, stored
        self.matrix = TermMatrix(pinned("tfidf_matrix")[ALL_YEARS])
        self.features, self.series = pinned("reduced_features")[ALL_YEARS], pinned("term_series")[ALL_YEARS]
        self.months: NDArray[np.int32] = self.features.array("months")
        self.firms: NDArray[np.int32] = self.series.array("firms")
        self.first_month: int = self.features.meta["first_month"]

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.pinned)

    @property
    def everything(self) -> "Selection":
        # Not cached: a cycle of references would keep this build's files on disk after the query.
        return Selection(self, self.features.array("counted"), filtered=False)

    def select(self, filters: Filters, patent_ids: Collection[str] | None = None) -> "Selection":
        """The families that pass the CPC and assignee filters and, if ids are given, have one of them."""
        mask = self.corpus.mask(Filters(cpc=filters.cpc, assignee=filters.assignee)) if _narrows(filters) else None
        if patent_ids is not None:
            ids = pl.Series(list(patent_ids), dtype=pl.String).implode()
            members = self.corpus.where("patents", pl.col("patent_id").is_in(ids))
            mask = members if mask is None else mask & members
        if mask is None:
            return self.everything
        family = self.pinned("families")[ALL_YEARS].array("family")
        counted = first_of_families(mask & self.features.array("has_text"), family, self.months)
        if not counted.any():
            raise AtlasError("No patent with text and of a type in corpus.types matches the filter. Widen it.")
        return Selection(self, counted, filtered=True, by_assignee=bool(filters.assignee))

    def term_id(self, phrase: str) -> int:
        """The id of a term that a user typed."""
        found = self.matrix.find(phrase)
        if found is None:
            fewest = self.matrix.output.meta["min_documents"]
            raise AtlasError(
                f"{phrase!r} is not a term of this corpus. A term has at most {self.matrix.max_words} words, is in at "
                f"least {fewest} documents and is on no stop list. Try a shorter phrase; for one with a stop word "
                "inside, add it to terms.keep_phrases and build again."
            )
        return found


def _narrows(filters: Filters) -> bool:
    return bool(filters.cpc or filters.assignee)


class Selection:
    """Some families, each at its earliest grant. It keeps what it has counted, so it serves many calls."""

    def __init__(self, index: TermIndex, counted: Mask, *, filtered: bool, by_assignee: bool = False) -> None:
        self.index, self.counted, self.filtered, self.by_assignee = index, counted, filtered, by_assignee

    def span(self, start: date | None, end: date | None, step: int, fewest: int = 1) -> Span:
        """The finished periods from `start`, or the selection's first family, up to `end`."""
        meta, active = self.index.features.meta, np.flatnonzero(self._monthly_totals)
        if not len(active):
            raise TooFewPeriodsError("No selected document has a date. Trends need a date column; see the source.")
        newest = month_of(date.fromisoformat(meta["last_date"]))
        cut = min(date.fromisoformat(meta["covered_until"]), last_day(newest // step * step + step - 1))
        cut = min(cut, end or cut)
        stop = (month_of(cut) + (cut == last_day(month_of(cut)))) // step
        first = (self.index.first_month + int(active[0])) // step
        if start:
            first = max(first, -(-(month_of(start) + (start.day > 1)) // step))
        if stop - first < fewest:
            raise TooFewPeriodsError(
                f"This needs {fewest} whole periods and the range has {max(stop - first, 0)}: the selected documents "
                f"run from {first_day(self.index.first_month + int(active[0])):%Y-%m} to "
                f"{first_day(self.index.first_month + int(active[-1])):%Y-%m}. Widen the dates or shorten the period."
            )
        return Span(first * step, stop - first, step)

    def within(self, span: Span) -> Mask:
        """The families of a span."""
        return self.counted & (self.index.months >= span.first) & (self.index.months < span.end)

    def between(self, start: date | None, end: date | None) -> Mask:
        """The families first granted between two days. Undated ones are included only if both ends are open."""
        if not (start or end):
            return self.counted
        mask: Mask = self.counted & self.index.corpus.mask(Filters(start, end))  # type: ignore[operator]
        if not mask.any():
            raise AtlasError(f"No selected patent matches the filter ({Filters(start, end)}). Widen it.")
        return mask

    def totals(self, span: Span) -> NDArray[np.int64]:
        """The families in each period."""
        months = np.arange(span.first, span.end) - self.index.first_month
        known = (months >= 0) & (months < len(self._monthly_totals))
        totals = np.where(known, self._monthly_totals.take(months, mode="clip"), 0)
        return np.asarray(totals.reshape(span.count, span.step).sum(axis=1))

    def counts(self, span: Span) -> NDArray[np.int32]:
        """By term id, the families of a span that use each feature."""
        offsets, terms, counts = self._monthly
        found = np.zeros(len(self.index.matrix.keys), np.int32)
        first, end = np.clip(np.array([span.first, span.end]) - self.index.first_month, 0, len(offsets) - 1)
        for month in range(first, end):
            cells = slice(offsets[month], offsets[month + 1])
            np.add.at(found, terms[cells], counts[cells].astype(np.int32))
        return found

    def feature_series(self, term_ids: NDArray[Any], span: Span) -> NDArray[np.int32]:
        """Periods by terms, from the monthly counts. For many features."""
        starts = range(span.first, span.end, span.step)
        return np.array([self.counts(Span(first, 1, span.step))[term_ids] for first in starts])

    def series(self, term_ids: NDArray[Any], span: Span) -> NDArray[np.int64]:
        """Periods by terms, from the postings. For a few terms, features or not."""
        owner, cells = self.index.matrix.gather(term_ids, self.within(span))
        periods = (self.index.months[cells["position"]] - span.first) // span.step
        counts = np.bincount(periods * len(term_ids) + owner, minlength=span.count * len(term_ids))
        return counts.reshape(span.count, len(term_ids))

    def labels(self, term_ids: NDArray[Any], mask: Mask) -> list[str]:
        """How the patents of `mask` spell these terms; later ones have no say. Empty for a term they lack."""
        patents = [self.index.matrix.postings(term)[0] for term in term_ids]
        return self.index.matrix.spell(term_ids, [each[mask[each]] for each in patents])

    @cached_property
    def _monthly_totals(self) -> NDArray[np.int64]:
        if not self.filtered:
            return self.index.series.table(columns=["families"]).to_series().to_numpy()
        months = self.index.months[self.counted]
        return np.bincount(months[months != UNDATED] - self.index.first_month)

    @cached_property
    def _monthly(self) -> tuple[NDArray[Any], ...]:
        """Where each month's cells start, and each cell's term and count."""
        if not self.filtered:
            return tuple(map(self.index.series.array, ("offsets", "term_ids", "counts")))
        months, kept = self.index.months, self.index.features.array("kept")
        blocks = [np.zeros(0, np.int64)]
        for terms, cells in self.index.matrix.scan(self.counted & (months != UNDATED)):
            steps = months[cells["position"]].astype(np.int64) - self.index.first_month
            blocks.append((steps << 32 | terms)[kept[terms]])
        found, counts = np.unique(np.concatenate(blocks), return_counts=True)
        return offsets_of(np.bincount(found >> 32)), found.astype(np.int32), counts.astype(np.int32)
